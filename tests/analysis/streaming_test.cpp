#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <list>

#include "analysis/streaming/lru.hpp"
#include "support/made_up_runs.hpp"

namespace ptk {
namespace {

uint64_t simulated_hits(const std::vector<uint32_t>& uses, size_t size) {
    std::list<uint32_t> cache;
    uint64_t hits = 0;
    for (const uint32_t item : uses) {
        hits += cache.remove(item);
        cache.push_front(item);
        if (cache.size() > size) cache.pop_back();
    }
    return hits;
}

RC_GTEST_PROP(Lru, EverySizeAgreesWithAPlainSimulation, ()) {
    const uint32_t items = *rc::gen::inRange(1U, 24U);
    const auto uses =
        *rc::gen::container<std::vector<uint32_t>>(400, rc::gen::resize(100, rc::gen::inRange(0U, items)));
    LruStack stack;
    HitCounter counter;
    for (const uint32_t item : uses) counter.add(stack.use(item));
    const HitCurve curve = counter.curve();
    RC_ASSERT(curve.uses == uses.size());
    for (size_t size = 1; size <= items + 1; ++size) {
        RC_ASSERT(curve.hits.at(std::min(size, curve.hits.size()) - 1) == simulated_hits(uses, size));
    }
}

/// Times are from the start of the last step.
struct Streamer : made_up::Run {
    void read(const char* source, int64_t item, int64_t begin_ns, int64_t end_ns, int32_t layer = 0) {
        Event& event = timed("read", source, item, begin_ns, end_ns, layer);
        event.flags = Event::in_flight;
        event.track = made_up::worker;
        event.shape = static_cast<uint32_t>(steps.back().shapes.size());
        steps.back().shapes.push_back({.bytes = 1000});
    }
    void wait(const char* source, int64_t item, int64_t begin_ns, int64_t end_ns) {
        timed("wait for read", source, item, begin_ns, end_ns, 0);
    }
    void use(int64_t item, int64_t hit, int64_t at_ns = 0, int32_t layer = 0) {
        const uint32_t where = site({Line::read, "use", "up", "experts", "", layer});
        steps.back().marks.push_back({steps.back().begin_ns + at_ns, MarkKind::item_used, where, {item, hit}});
    }
    Event& timed(const char* name, const char* source, int64_t item, int64_t begin_ns, int64_t end_ns, int32_t layer) {
        Step& last = steps.back();
        last.details.push_back({.item = item});
        return last.events.emplace_back(Event{.begin_ns = last.begin_ns + begin_ns,
                                              .end_ns = last.begin_ns + end_ns,
                                              .site = site({Line::read, name, "up", "experts", source, layer}),
                                              .detail = static_cast<uint32_t>(last.details.size() - 1)});
    }
};

TEST(Reads, TimeInFlightIsHiddenExceptWhereItHeldTheStepUp) {
    Streamer run;
    run.repeat(2, [&](int) {
        run.launch(0, 60);
        run.read("prefetch", 1, 0, 30, 1);
        run.read("prefetch", 2, 10, 35, 1);
        run.read("demand", 3, 50, 90);
        run.wait("demand", 3, 50, 90);
        run.steps.back().end_ns += 40;
    });
    const Reads reads = run.decode().streaming.reads.value();
    EXPECT_EQ(reads.total.bytes, 6000U);
    EXPECT_EQ(reads.busy_ns, 2 * (35 + 40));
    EXPECT_EQ(reads.stalled_ns, 2 * 30);
    EXPECT_EQ(reads.hidden_ns, 2 * (35 + 10));
    ASSERT_EQ(reads.rows.size(), 2U);
    const ReadRow& demand = reads.rows[0];
    const ReadRow& prefetch = reads.rows[1];
    EXPECT_EQ(std::tie(demand.layer, demand.kind, demand.source, demand.wait_ns), std::tuple(0, "up", "demand", 80));
    EXPECT_EQ(std::tie(prefetch.reads, prefetch.read_ns, prefetch.longest_ns), std::tuple(4U, 110, 30));
    EXPECT_EQ(reads.prefetches.unknown, 4U);
}

TEST(Reads, EachPrefetchIsOnTimeLateOrUnused) {
    Streamer run;
    run.repeat(2, [&](int i) {
        run.launch(0, 100);
        if (i == 1) return run.use(6, 1);  // on time, a step later
        run.read("prefetch", 1, 0, 10);    // on time, and used twice
        run.use(1, 1, 20);
        run.use(1, 1, 30);
        run.use(2, 0, 5);  // late, and not even begun
        run.read("prefetch", 2, 10, 40);
        run.read("prefetch", 3, 0, 10);  // late: it ended between the engine's look and its mark
        run.use(3, 0, 11);
        run.read("prefetch", 4, 0, 10);  // evicted, and read again
        run.use(4, 0, 50);
        run.read("demand", 4, 50, 60);
        run.read("prefetch", 5, 0, 10);  // never wanted
        run.read("prefetch", 6, 0, 10);
    });
    const Prefetches seen = run.decode().streaming.reads.value().prefetches;
    EXPECT_EQ(std::tie(seen.on_time, seen.late, seen.unused, seen.unknown), std::tuple(2U, 2U, 2U, 0U));
}

/// Steps of 100 ns, 100 ns apart. Before each, a thread of `process` finishes a prefetch of 1000 bytes.
Report with_reads_between(const std::vector<Phase>& phases, StepRange range = {}, uint32_t process = 0) {
    Streamer run;
    run.names.processes.emplace_back();
    run.names.tracks[made_up::worker].process = process;
    Analyzer analyzer{{.range = range}};
    for (const Phase phase : phases) {
        const int64_t at_ns = run.now();
        run.steps = {made_up::step(at_ns, at_ns)};
        run.read("prefetch", 1, 0, 10);
        analyzer.on_unattributed(run.names, run.steps[0]);
        run.steps = {made_up::step(at_ns + 100, at_ns + 200, phase)};
        run.use(1, 1, 5);
        analyzer.on_step(run.names, run.steps[0]);
    }
    analyzer.on_summary(run.names, {});
    return analyzer.finish();
}

Reads reads_of(const Report& report, Phase phase) {
    return report.lanes.at(0).phases[index_of(phase)].streaming.reads.value_or(Reads{});
}

TEST(Reads, OneThatEndsBetweenStepsOrRequestsCountsForTheNextStep) {
    const Report report = with_reads_between({Phase::prefill, Phase::decode, Phase::prefill});
    for (const Phase phase : {Phase::prefill, Phase::decode}) {
        EXPECT_EQ(reads_of(report, phase).total.bytes, 1000U);
        EXPECT_EQ(reads_of(report, phase).prefetches.on_time, 1U);
    }
}

TEST(Reads, ThoseBeforeARangeOrOfAnotherProcessAreNotTheStepsOwn) {
    const std::vector<Phase> phases(5, Phase::decode);
    EXPECT_EQ(reads_of(with_reads_between(phases, {3, 4}), Phase::decode).total.bytes, 2000U);
    EXPECT_EQ(reads_of(with_reads_between(phases, {}, 1), Phase::decode).total.bytes, 0U);
}

TEST(Experts, APromptWarmsTheCachesAndAWarmUpDoesNot) {
    Streamer run;
    run.repeat(
        1, [&](int) { run.use(2, -1); }, Phase::other);
    run.repeat(
        1, [&](int) { run.use(1, -1); }, Phase::prefill);
    run.repeat(3, [&](int i) {
        run.use(i == 1 ? 2 : 1, -1);
        run.use(1, -1, 0, 1);
    });
    const Experts experts = run.decode().streaming.experts.at(0);
    EXPECT_EQ(experts.hits, std::nullopt);
    EXPECT_EQ(experts.layers.at(0).chosen, (std::map<int64_t, uint64_t>{{1, 2}, {2, 1}}));
    EXPECT_EQ(experts.layers.at(0).curve.hits, (std::vector<uint64_t>{1, 2}));
    EXPECT_EQ(experts.layers.at(1).curve.hits, (std::vector<uint64_t>{2}));
    EXPECT_EQ(experts.curve.uses, 6U);
    EXPECT_EQ(experts.curve.hits, (std::vector<uint64_t>{1, 3, 4}));
}

TEST(Storage, TheStallIsWhatOpsOnWeightsTookOverStepsThatReadNothing) {
    for (const int clean_steps : {10, 0}) {
        made_up::Run run;
        run.repeat(20, [&](int i) {
            const bool reads = i >= clean_steps;
            run.spend({Line::op, "MUL_MAT", "", "up"}, reads ? 400 : 100);
            run.spend({Line::op, "ADD"}, reads ? 30 : 10);
            run.usage(reads ? 250 : 0, 0, reads, reads ? 1 << 20 : 0);
        });
        const PhaseReport decode = run.decode();
        const Storage storage = decode.streaming.storage.value();
        EXPECT_EQ(storage.bytes, (1U << 20) * static_cast<uint64_t>(20 - clean_steps));
        EXPECT_EQ(storage.stall_ns, clean_steps != 0 ? 10 * 300 : 20 * 250);
        EXPECT_EQ(decode.verdict.findings.at(0).kind, FindingKind::weights);
        EXPECT_TRUE(decode.verdict.findings.at(0).estimated);
    }
}

}  // namespace
}  // namespace ptk
