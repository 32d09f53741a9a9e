#include "core/base/text.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <string>

namespace ptk {
namespace {

TEST(Text, WritesIntegersOnBothSidesOfEveryPowerOfTenAndTwo) {
    for (const uint64_t base : {2, 10}) {
        for (uint128 power = 1; power <= UINT64_MAX; power *= base) {
            for (const auto value : {static_cast<uint64_t>(power - 1), static_cast<uint64_t>(power)}) {
                EXPECT_EQ(Text{}.integer(value).view(), std::to_string(value));
            }
        }
    }
    EXPECT_EQ(Text{}.integer(~uint128{0}).view(), "340282366920938463463374607431768211455");
    EXPECT_EQ(Text{}.integer(uint128{10'000'000'000} * 10'000'000'000).view(), "100000000000000000000");
}

TEST(Text, WritesDecimalsExactly) {
    EXPECT_EQ(Text{}.decimal(0, 9).view(), "0");
    EXPECT_EQ(Text{}.decimal(3'000'000'000, 9).view(), "3");
    EXPECT_EQ(Text{}.decimal(1'020, 9).view(), "0.00000102");
    EXPECT_EQ(Text{}.decimal(UINT64_MAX, 9).view(), "18446744073.709551615");
}

TEST(Text, WritesCommonRealsShort) {
    EXPECT_EQ(Text{}.real(0.1).view(), "0.1");
    EXPECT_EQ(Text{}.real(-42).view(), "-42");
    EXPECT_EQ(Text{}.real(1e300).view(), "1e+300");
    EXPECT_EQ(Text{}.real(1.0 / 3).view(), "0.3333333333333333");
}

TEST(Text, RealsReadBackAsTheSameDouble) {
    EXPECT_TRUE(rc::check([](int32_t thousandths) {
        const auto bits = *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>());
        for (const double value : {std::bit_cast<double>(bits), thousandths / 1000.0}) {
            RC_PRE(std::isfinite(value));
            const std::string text{Text{}.real(value).view()};
            double back = 0;
            RC_ASSERT(std::from_chars(text.data(), text.data() + text.size(), back).ptr == text.data() + text.size());
            RC_ASSERT(back == value);
        }
    }));
}

TEST(Text, KeepsUtf8AndSpellsOutWhatIsNot) {
    EXPECT_EQ(Text{}.printable("é€😀").view(), "é€😀");
    EXPECT_EQ(Text{}.printable("\xc0\x80 \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82").view(),
              R"(\xc0\x80 \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82)");
    EXPECT_EQ(Text{}.printable("\x7f\xc2\x9b").view(), R"(\x7f\x9b)");
}

}  // namespace
}  // namespace ptk
