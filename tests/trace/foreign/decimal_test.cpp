#include "trace/foreign/json/decimal.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace ptk::foreign {
namespace {

TEST(Decimal, KeepsNanosecondsAtEpochSize) {
    EXPECT_EQ(parse_decimal("1712867402348256.789", 3), 1712867402348256789);
    EXPECT_EQ(parse_decimal("1.712867402348256789e15", 3), 1712867402348256789);
    EXPECT_EQ(parse_decimal("1712867402348256789000E-6", 3), 1712867402348256789);
}

TEST(Decimal, RoundsToTheNearest) {
    EXPECT_EQ(parse_decimal("0.0004999", 3), 0);
    EXPECT_EQ(parse_decimal("0.0005", 3), 1);
    EXPECT_EQ(parse_decimal("-2.9996", 3), -3000);
    EXPECT_EQ(parse_decimal("4203669603187.43899999999999999999", 3), 4203669603187439);
    EXPECT_EQ(parse_decimal("1712867402348256.7896", 3), 1712867402348256790);
    EXPECT_EQ(parse_decimal("9e-99999999999999999999"), 0);
    EXPECT_EQ(parse_decimal(" +007. "), 7);
}

TEST(Decimal, RefusesWhatIsNoNumberOrTooLarge) {
    for (const char* text : {"", "-", ".", "1e", "e5", "1,5", "1 2", "0x10", "nan", "Infinity", "1e400", "9e15",
                             "18446744073709551616", "--1"}) {
        EXPECT_EQ(parse_decimal(text, 3), std::nullopt) << text;
    }
}

TEST(Decimal, ReadsAnySpellingOfAnyTime) {
    EXPECT_TRUE(rc::check([] {
        const int64_t ns = *rc::gen::resize(100, rc::gen::inRange<int64_t>(0, max_decimal));
        std::string digits = fmt::format("{:020}000", ns);
        const int point = *rc::gen::inRange(0, 23);
        digits.insert(point, ".");
        RC_ASSERT(parse_decimal(fmt::format("{}e{}", digits, 17 - point), 3).value_or(-1) == ns);
    }));
}

}  // namespace
}  // namespace ptk::foreign
