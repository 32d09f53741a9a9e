// All of release 0.1's C++ API, with what each call gave. Run it with pertoken on. Never edit it.
#include <array>
#include <chrono>
#include <cstdio>
#include <pertoken/pertoken.hpp>
#include <string>
#include <string_view>
#include <thread>

using namespace std::chrono_literals;
using pertoken::Count;
using pertoken::Line;
using pertoken::Phase;
using pertoken::ReadSource;
using pertoken::Status;
using std::string_view;

namespace {

int failures = 0;
const pertoken::Counter fusions{"fusions", {.help = "Ops fused.", .labels = {{"pass", "a"}}}};
const pertoken::ReadTracker tracker{"experts", 2, {"weights", "scales"}};

void check(bool holds, const char* what, int line) {
    if (!holds) failures += std::fprintf(stderr, "line %d: %s\n", line, what) != 0;
}
#define CHECK(...) check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)

/// A made-up device, whose ticks are 10 ns, runs a buffer for 9 µs.
void use_device(const pertoken::Queue& queue, pertoken::StepId step) {
    static const std::array sites{pertoken::Site{Line::op, "matmul", 1}.handle(),
                                  pertoken::Site{Line::comm, "all reduce"}.handle(),
                                  pertoken::Site{Line::transfer, "read back"}.handle()};
    constexpr std::array<uint64_t, 6> ticks{100, 700, 800, 900, 900, 1000};
    constexpr std::array<uint64_t, 3> bytes{4096, 64, 32};
    constexpr std::array<uint64_t, 3> flops{8192, 0, 0};
    pertoken::BufferTimes times{sites, ticks};
    times.ns_per_tick = 10;
    times.bytes = bytes.data();
    times.flops = flops.data();
    times.step = step;
    times.submitted = queue.submitted();
    PERTOKEN_SPAN(sync, "wait");
    std::this_thread::sleep_for(100us);
    CHECK(pertoken::ops_wanted() && queue.handle().id != 0 && queue.report(times) == Status::ok);
}

void read_expert(int64_t expert, ReadSource source) {
    const pertoken::Ticket ticket = tracker.ticket(1, 0, source, 4096, expert);
    CHECK(ticket.status() == Status::ok && !ticket.done() && !ticket.wait_for(1000));
    CHECK(tracker.use(1, 0, expert, false) == Status::ok);
    std::thread reader{[ticket] { ticket.measure([] { return 4096; }); }};
    CHECK(ticket.wait() && !ticket.failed() && ticket.handle() != nullptr);
    reader.join();
}

void generate() {
    const pertoken::Lane lane{std::string{"model"}};
    lane.set("threads", "2");
    lane.set_group("shards", 0);
    const pertoken::Lane draft{"small model", pertoken::Role::draft};
    const pertoken::Queue queue{"device", "queue"};
    const Count own = pertoken::register_count("cache_moves");
    { PERTOKEN_SPAN(op, "load"); }

    pertoken::Request request{lane};
    for (const Phase phase : {Phase::prefill, Phase::mixed, Phase::decode, Phase::decode}) {
        pertoken::Step{draft, Phase::decode, {.input = 1, .output = 0}}.end();
        pertoken::reset_counts();
        pertoken::Step step{lane, phase};
        request.join(step);
        pertoken::Span span{PERTOKEN_SITE(alloc, "allocate")};
        span.lap(PERTOKEN_SITE(encode, "build graph"));
        span.end();
        read_expert(7, phase == Phase::prefill ? ReadSource::prefill
                       : phase == Phase::mixed ? ReadSource::demand
                                               : ReadSource::prefetch);
        use_device(queue, step.id());
        std::thread{[own, id = step.id()] {
            const pertoken::JoinStep joined{id};
            pertoken::op_since(PERTOKEN_SITE(op, "matvec"), pertoken::now(), {.bytes = 100, .flops = 200});
            pertoken::count(own, 2);
        }}.join();
        pertoken::count(Count::dispatches);
        pertoken::sync_wait_since(pertoken::now());
        pertoken::span_since(PERTOKEN_SITE(sample, "pick"), pertoken::now(), step.id());
        request.add_tokens();
        step.end();
        if (phase != Phase::decode) step.set_tokens({.input = 5, .output = 1});

        const std::optional<pertoken::Counts> counts = pertoken::counts(step.id());
        CHECK(counts && (*counts)[own] == 2 && (*counts)[Count::dispatches] == 1 && (*counts)[Count::sync_waits] == 2);
        CHECK(counts && std::string{pertoken::counts()->summary("a")} == counts->summary("a").c_str());
    }
    CHECK(request.handle().id != 0 && lane.handle().id != 0);
    request.end();
    pertoken::Step{Phase::other}.end();
    pertoken::print_counts("token");
}

void use_profile() {
    constexpr std::array names{"matmul", "norm"};
    constexpr std::array<uint64_t, 4> ticks{100, 700, 800, 900};
    const pertoken::BufferProfile profile{pertoken::BufferTimes{names, ticks, 8000}};
    CHECK(profile.op_ns() == 7000 && profile.busy_ns() == 8000 && profile.gap_ns() == 1000);
    CHECK(profile.invalid_pairs() == 0 && profile.rows().size() == 2 && profile.rows()[1].device_ns == 1000);
    CHECK(*profile.text() != '\0' && !pertoken::BufferProfile::wanted());
}

void use_metrics() {
    const pertoken::Gauge level{"level", {.unit = "bytes"}};
    const pertoken::Histogram tiles{"tiles", {.bounds = {10, 25}}};
    const pertoken::Histogram unnamed;
    CHECK(pertoken::Gauge{"fusions"}.status() == Status::name_clash && *pertoken::describe(Status::ok) != '\0');

    // A thread's first add is a call, and the rest are inline.
    std::thread{[] { fusions.inc(), fusions.add(6); }}.join();
    const pertoken::Snapshot before = pertoken::snapshot();
    fusions.reset();
    pertoken::Counter{fusions.handle()}.add(2);
    level.set(1);
    level.add(0.5);
    tiles.record(24);
    tiles.record(26);
    const uint64_t elapsed_ns = pertoken::Stopwatch{unnamed}.stop();
    CHECK(fusions.value() == 2 && level.value() == 1.5 && unnamed.snapshot().sum() == elapsed_ns);
    CHECK(pertoken::record_decision("tile", "gemm", "64x64", 0.5) == Status::ok);
    CHECK(pertoken::record_decision("fuse", "norm", "no") == Status::ok);

    const pertoken::Snapshot after = pertoken::snapshot();
    const pertoken::Metric fused = (after - before).find("fusions", {{"pass", "a"}});
    CHECK(fused && fused.kind() == pertoken::MetricKind::counter && fused.counter() == 2 && !after.find("fusions"));
    CHECK(string_view{fused.help()} == "Ops fused." && fused.label_count() == 1 && *fused.label(0).value == 'a');
    CHECK(after.find("level").gauge() == 1.5 && string_view{after.find("level").unit()} == "bytes");
    CHECK(string_view{(*after.metrics().begin()).name()} == "fusions");
    CHECK(after.decisions().size() == 2 && after.decisions()[0].score == 0.5 && !after.decisions()[1].score);
    const pertoken::HistogramSnapshot held = after.find("tiles").histogram();
    CHECK(held.count() == 2 && held.sum_high() == 0 && held.min() == 24U && held.max() == 26U && held.mean() == 25);
    CHECK(held.quantile(0.5) == 24U && held.log2_buckets()[4] == 2);
    CHECK(held.bound_count() == 2 && held.bound(1) == 25 && held.count_up_to(1) == 1);
    CHECK(std::string{after.prometheus()}.find("fusions_total{pass=\"a\"} 9\n") != std::string::npos);
    std::puts(after.json().c_str());
}

void use_reads() {
    const pertoken::ReadTable before = tracker.snapshot();
    const pertoken::Ticket ticket = tracker.ticket(0, 1, ReadSource::demand, 100);
    ticket.begin();
    ticket.finish(4);
    const pertoken::ReadTable table{pertoken::snapshot()};
    CHECK(tracker.status() == Status::ok && ticket.failed() && (tracker.snapshot() - before).total().read_bytes == 4);
    CHECK(string_view{table.name()} == "experts" && table.layers() == 2 && string_view{table.kind(1)} == "scales");
    CHECK(table.cell(1, 0, ReadSource::prefetch)->completed_reads == 2 && !table.cell(2, 0, ReadSource::demand));
    CHECK(*table.total({.layer = 0}) + *table.total({.layer = 1}) == table.total());
    CHECK(pertoken::ReadTable::from_json(table.json())->total() == pertoken::ReadCell::from_json(table.total().json()));
}

}  // namespace

int main() {
    pertoken::set_enabled(false);
    pertoken::count(Count::evals);
    CHECK(!pertoken::enabled() && (*pertoken::counts())[Count::evals] == 0);
    pertoken::set_enabled(true);
    CHECK(pertoken::enabled() && pertoken::share());
    generate();
    use_profile();
    use_reads();
    use_metrics();
    return failures != 0 ? 1 : 0;
}
