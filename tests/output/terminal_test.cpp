#include "output/text/terminal.hpp"

#include <gtest/gtest.h>

#include "output/words/units.hpp"

namespace ptk {
namespace {

TEST(Terminal, SpellsOutWhatATerminalWouldActOn) {
    EXPECT_EQ(printable("a\x1b[31m\n\"é\\</script>"), "a\\x1b[31m\\n\"é\\</script>");
    EXPECT_EQ(printable("\xc2\x9b"), "\\u009b");
    EXPECT_EQ(printable("\xff\xc0\xaf\xed\xa0\x80\xe2\x82"), "\\xff\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82");
}

TEST(Terminal, AlignsAndCutsByColumnsAndNotByBytes) {
    EXPECT_EQ(table({{"é", "1"}, {"模型", "22"}}, "lr", 0), "é      1\n模型  22\n");
    EXPECT_EQ(shortened("模型模型", 6), "模型…");
    EXPECT_EQ(display_width(Terminal{.colour = true}.bold("abc")), 3U);
}

TEST(Terminal, WrapsUnderItsLead) {
    EXPECT_EQ(Terminal{.width = 12}.wrapped("> ", "one two three"), "> one two\n  three\n");
}

TEST(Units, RoundBeforeTheyChooseAUnit) {
    EXPECT_EQ(duration_text(999'700), "1.00 ms");
    EXPECT_EQ(duration_text(99'960), "100 µs");
    EXPECT_EQ(duration_text(812), "812 ns");
    EXPECT_EQ(percent_text(1, 10'000), "<0.1%");
    EXPECT_EQ(percent_text(0, 0), "");
}

}  // namespace
}  // namespace ptk
