#include "core/base/seen_text.hpp"

#include <gtest/gtest.h>

#include <initializer_list>
#include <utility>

namespace ptk {
namespace {

/// Each part is the tokens from its first number up to its second.
uint32_t repeated_in(SeenText& seen, std::initializer_list<std::pair<int32_t, int32_t>> parts) {
    TextCursor cursor = seen.begin();
    for (const auto& [first, end] : parts) {
        for (int32_t token = first; token < end; ++token) seen.read(cursor, token);
    }
    return cursor.repeated;
}

TEST(SeenText, CountsOnlyLongRunsOfAnotherReader) {
    SeenText seen;
    EXPECT_EQ(repeated_in(seen, {{0, 100}, {0, 100}}), 0U);
    EXPECT_EQ(repeated_in(seen, {{500, 510}, {20, 80}, {600, 610}}), 60U);
    EXPECT_EQ(repeated_in(seen, {{20, 35}, {700, 710}, {50, 65}}), 0U);
    EXPECT_EQ(repeated_in(seen, {{-40, 0}}) + repeated_in(seen, {{-40, 0}}), 0U);
    seen.release();
}

}  // namespace
}  // namespace ptk
