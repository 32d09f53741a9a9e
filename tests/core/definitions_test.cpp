#include "core/segment/definitions.hpp"

#include <gtest/gtest.h>

#include <array>
#include <string>
#include <vector>

namespace ptk {
namespace {

std::vector<std::byte> encoded(const DefinitionFields& fields, uint32_t id) {
    std::vector<std::byte> bytes(encoded_size(fields));
    encode_definition(fields, id, bytes.data());
    return bytes;
}

TEST(Definitions, ComeBackAsWrittenAndAreRefusedWhenCut) {
    const std::array<int64_t, 2> numbers{6, -1};
    const std::array<std::string_view, 3> texts{"build graph", "", "é\n"};
    const auto bytes = encoded({DefinitionType::site, numbers, texts}, 7);
    Definition definition;
    ASSERT_TRUE(Definition::parse(bytes, definition));
    EXPECT_EQ(definition.id(), 7U);
    EXPECT_EQ(definition.number(1), -1);
    EXPECT_EQ(definition.text(0), "build graph");
    EXPECT_EQ(definition.text(2), "é\n");
    EXPECT_EQ(definition.text(3), "");
    for (size_t size = 0; size < bytes.size(); ++size) {
        EXPECT_FALSE(Definition::parse(std::span{bytes}.first(size), definition)) << size;
    }
}

TEST(Definitions, ALongTextIsCutBetweenCharacters) {
    const std::string start(max_text_bytes - 1, 'a');
    EXPECT_EQ(truncated_text(start + "é"), start);
}

}  // namespace
}  // namespace ptk
