#include "ggml/graph/gguf_name.hpp"

#include <gtest/gtest.h>

#include <string>

namespace ptk::ggml {
namespace {

template <class Number>
std::string stored(Number number) {
    return {reinterpret_cast<const char*>(&number), sizeof number};
}
std::string stored(const char* text) { return stored(uint64_t{std::strlen(text)}) + text; }
std::string text_entry(const char* key, const char* value) { return stored(key) + stored(8U) + stored(value); }
std::string header(uint64_t keys) { return "GGUF" + stored(3U) + stored(uint64_t{0}) + stored(keys); }

std::string name_in(const std::string& file) {
    Text name;
    read_gguf_name(file, name);
    return std::string{name.view()};
}

TEST(GgufName, IsFoundBehindNumbersAndArraysAndNeverCutShort) {
    const std::string file = header(5) + text_entry("general.architecture", "llama") + stored("count") + stored(4U) +
                             stored(7U) + stored("tags") + stored(9U) + stored(8U) + stored(uint64_t{2}) + stored("a") +
                             stored("bc") + stored("sizes") + stored(9U) + stored(2U) + stored(uint64_t{2}) + "xxyy" +
                             text_entry("general.name", "Tiny One");
    EXPECT_EQ(name_in(file), "Tiny One");
    for (size_t size = 0; size < file.size(); ++size) {
        const std::string name = name_in(file.substr(0, size));
        EXPECT_TRUE(name.empty() || name == "llama") << name;
    }
}

TEST(GgufName, FallsBackOnTheArchitectureAndSize) {
    EXPECT_EQ(
        name_in(header(2) + text_entry("general.architecture", "gemma3") + text_entry("general.size_label", "1B")),
        "gemma3 1B");
}

TEST(GgufName, SizesThatCannotBeRightEndTheSearch) {
    EXPECT_EQ(name_in(header(UINT64_MAX) + stored("a") + stored(9U) + stored(10U) + stored(UINT64_MAX) +
                      text_entry("general.name", "x")),
              "");
}

}  // namespace
}  // namespace ptk::ggml
