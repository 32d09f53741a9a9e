#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "import.hpp"

namespace ptk::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

std::string name_read_from(const std::string& spelled) {
    return import(trace_of({event("", spelled, 0, 5)})).catalog.sites.at(0).name;
}

/// Enough events for many runs, with text and nesting that look like borders between events.
std::vector<std::string> many_events() {
    std::vector<std::string> events;
    events.reserve(6000);
    for (int i = 0; i < 6000; ++i) {
        events.push_back(event("", R"(a},{\"ph\":1})", i, i + 1, R"("args":{"list":[{"ph":"X"},{"ph":"X"}]})"));
    }
    return events;
}

TEST(ForeignJson, MendsNamesThatWritersLeaveUnescaped) {
    EXPECT_EQ(name_read_from(R"(a\"b\\c\n\u00e9\ud83d\ude00)"), "a\"b\\c\né😀");
    EXPECT_EQ(name_read_from("caf\xe9 \xc3\xa9\xc3"), "caf� é�");
    EXPECT_EQ(name_read_from(R"(C:\Users\me)"), R"(C:\Users\me)");
    EXPECT_EQ(name_read_from("tab\there"), "tab\there");
    EXPECT_EQ(name_read_from(R"(say "hi")"), R"(say "hi")");
    EXPECT_EQ(name_read_from(R"(half \ud83d pair)"), "half � pair");
}

TEST(ForeignJson, TakesTrailingCommasMissingValuesAndNan) {
    const auto result = import(R"([{"ph":"X","name":"a","ts":"1e0","dur":2.0,"args":{"x":nan,"y":,"z":[-inf,],},},])");
    EXPECT_THAT(result.lines, ElementsAre("step other 1-3", "  op a 1-3"));
    EXPECT_THAT(result.summary.losses, IsEmpty());
}

TEST(ForeignJson, AFileCutAnywhereKeepsItsWholeEvents) {
    const std::string first = event("", "é", 0, 5), second = event("", "b", 10, 15);
    const std::string text = trace_of({first, second});
    for (size_t size = text.find('[') + 1; size < text.size(); ++size) {
        const size_t whole = (size >= text.find(first) + first.size()) + (size >= text.find(second) + second.size());
        for (const std::string& padding : {std::string{}, std::string(9, '\0')}) {
            const auto result = import(text.substr(0, size) + padding);
            EXPECT_EQ(result.steps.empty() ? 0 : result.steps[0].events.size(), whole) << size;
            EXPECT_THAT(result.summary.losses, ElementsAre(Pair("cut_off", 1))) << size;
        }
    }
}

TEST(ForeignJson, FalseBordersLoseAndRepeatNothing) {
    const auto result = import(trace_of(many_events()));
    ASSERT_EQ(result.steps.at(0).events.size(), 6000);
    for (int i = 0; i < 6000; ++i) ASSERT_EQ(result.steps[0].events[i].begin_ns, i * 1000);
}

TEST(ForeignJson, ArraysAfterTheEventsAreNotEvents) {
    const std::string one = event("", "a", 0, 5);
    const auto result = import(fmt::format(R"({{"traceEvents":[{0},{0}],"samples":[{0},{0},{0}]}})", one));
    EXPECT_EQ(result.steps.at(0).events.size(), 2);
}

TEST(ForeignJson, AnEventMayBeLargerThanARun) { EXPECT_EQ(name_read_from(std::string(700'000, 'x')).size(), 700'000); }

TEST(ForeignJson, NestingHasOneLimitWhereverItStands) {
    const auto nested = [](size_t depth) {
        return R"({"ph":"M","x":)" + std::string(depth - 1, '[') + std::string(depth - 1, ']') + "}";
    };
    const std::string plain = event("", "a", 0, 5);
    EXPECT_EQ(import(trace_of({nested(1000), plain, nested(1000)})).steps.size(), 1);
    EXPECT_THAT(import_error(trace_of({nested(1001), plain})), HasSubstr("more than 1,000 levels"));
    EXPECT_THAT(import_error(trace_of({plain, nested(1001)})), HasSubstr("more than 1,000 levels"));
}

TEST(ForeignJson, ArgumentsCountOnEitherEndOfAPair) {
    const auto result = import(R"([
        {"ph":"B","cat":"gpu_memcpy","name":"copy","pid":5,"tid":1,"ts":1,"args":{"stream":7,"bytes":1}},
        {"ph":"E","pid":5,"tid":1,"ts":2,"args":{"device":3,"bytes":64}},
        {"ph":"B","cat":"Node","name":"n_kernel_time","pid":6,"tid":2,"ts":3},
        {"ph":"E","pid":6,"tid":2,"ts":4,"args":{"op_name":"Add","output_type_shape":[{"float":[2,8]}]}}])");
    ASSERT_THAT(result.lines, ElementsAre("step other 1-4", "  op Add 3-4", HasSubstr("copy 1-2")));
    const Step& step = result.steps[0];
    EXPECT_THAT(step.shapes.at(step.events[0].shape).extent, ElementsAre(8, 2, 0, 0));
    EXPECT_EQ(step.shapes.at(step.events[1].shape).bytes, 64);
    EXPECT_EQ(result.catalog.tracks[step.events[1].track].device, "GPU 3");
    EXPECT_EQ(result.catalog.tracks[step.events[1].track].name, "stream 7");
}

TEST(ForeignJson, AFaultIsNamedWithItsOffset) {
    const std::string good = trace_of(many_events());
    const size_t at = good.find(R"(,"dur")", good.size() / 2);
    EXPECT_THAT(import_error(std::string{good}.replace(at, 1, ";")),
                HasSubstr(fmt::format("expected ',' or '}}' at byte {}, but found ';'", at)));
    EXPECT_THAT(import_error(R"([{"ph":"X" "ts":1}])"), HasSubstr("expected ',' or '}' at byte 11"));
    EXPECT_THAT(import_error(R"([{"ph":"X",{"ph":"X"}])"), HasSubstr("expected a key in double quotes at byte 11"));
    EXPECT_THAT(import_error(R"([{"ph":"M"}] [])"), HasSubstr("expected the end of the file at byte 13"));
    EXPECT_THAT(import_error(R"({"traceEvents":7})"), HasSubstr("array of trace events at byte 15"));
}

TEST(ForeignJson, ADamagedFileIsReadOrRefusedWithAnOffset) {
    const std::string good =
        trace_of({mark("step[DECODE bs=1]", 0, 50), call("cudaLaunchKernel", 1, 2, 1), work("a", 3, 4, 1),
                  R"({"ph":"B","ts":5,"args":{"output_type_shape":[{"f":[1]}]}})", R"({"ph":"E","ts":6})"});
    constexpr std::string_view damage = "{}[]\",:\\-9e \xff";
    std::mt19937 random{1};
    int refused = 0;
    for (int round = 0; round < 3000; ++round) {
        std::string text = good;
        for (int i = 0; i <= round % 3; ++i) {
            text.replace(random() % text.size(), random() % 3, random() % 2, damage[random() % damage.size()]);
        }
        const std::string message = import_error(text);
        if (message == "no error") continue;
        ASSERT_THAT(message, HasSubstr(" byte ")) << text;
        ++refused;
    }
    EXPECT_GT(refused, 500);
}

TEST(ForeignJson, OtherJsonIsRefused) {
    EXPECT_THAT(import_error(R"({"model":"x"})"), AllOf(HasSubstr("not a trace"), HasSubstr("traceEvents")));
    EXPECT_THAT(import_error(R"([1,{"id":2}])"), HasSubstr("not a trace"));
    EXPECT_THAT(import_error(std::string(900, '[') + "}"), HasSubstr("at byte 900"));
}

TEST(ForeignJson, AnEmptyTraceSaysSo) {
    const auto result = import(R"({"traceEvents":[]})");
    EXPECT_THAT(result.steps, IsEmpty());
    EXPECT_THAT(result.notes(), HasSubstr("no events"));
}

TEST(ForeignJson, ImpossibleEventsAreSkippedAndCounted) {
    const auto result = import(trace_of({
        event("", "good", 0, 5),
        event("", "backwards", 5, 4),
        R"({"ph":"X","name":"no start","dur":1})",
        R"({"ph":"X","name":"no number","ts":"soon","dur":1})",
        R"({"ph":"X","name":"too late","ts":1e30,"dur":1})",
        R"({"ph":"X","name":"never ended","ts":1,"dur":1712867402348256})",
        R"({"ph":"E","ts":1})",
        R"({"ph":"B","name":"left open","ts":2})",
        "null",
    }));
    EXPECT_THAT(result.lines, ElementsAre("step other 0-5", "  op good 0-5"));
    EXPECT_THAT(result.summary.losses,
                ElementsAre(Pair("invalid_event", 1), Pair("invalid_timestamp", 5), Pair("unmatched_event", 2)));
}

TEST(ForeignJson, BeginsAndEndsPairUpInAnyOrder) {
    std::vector<std::string> edges{R"({"ph":"B","name":"a","ts":0})",
                                   R"({"ph":"B","name":"b","ts":2})",
                                   R"({"ph":"E","ts":5})",
                                   R"({"ph":"B","name":"c","ts":5})",
                                   R"({"ph":"E","ts":7})",
                                   R"({"ph":"E","name":"a","ts":9})"};
    const auto expected = ElementsAre("step other 0-9", "  op a 0-9", "  op b 2-5", "  op c 5-7");
    EXPECT_THAT(import(trace_of(edges)).lines, expected);
    std::ranges::reverse(edges);
    EXPECT_THAT(import(trace_of(edges)).lines, expected);
}

TEST(ForeignJson, ATraceWithNothingUsableSaysWhy) {
    EXPECT_THAT(import(R"([{"ph":"b","name":"a","id":1,"ts":0},{"ph":"e","name":"a","id":1,"ts":9}])").notes(),
                HasSubstr("Asynchronous spans are on no thread or queue, and so in no ledger. The trace has 1."));
    EXPECT_THAT(import(R"([{"ph":"X","name":"a","ts":1700000000123456789,"dur":5000}])").notes(),
                HasSubstr("must be microseconds"));
}

}  // namespace
}  // namespace ptk::test
