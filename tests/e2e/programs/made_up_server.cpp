// made_up_server OUT REQUESTS: writes the recording of a server with four slots, whose requests come in bursts of six.
#include <algorithm>
#include <random>
#include <string>

#include "trace/recording/writer.hpp"

namespace {

using namespace ptk;

constexpr int64_t ms = 1'000'000;
constexpr int64_t burst = 6;
constexpr int64_t burst_interval_ns = 1000 * ms;

struct Slot {
    int64_t id = 0;  ///< 0 while it is free
    int64_t arrival_ns = 0;
    int64_t tokens = 0;
    int64_t wanted = 0;
};

}  // namespace

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const int64_t requests = std::stoll(argv[2]);
    const Catalog catalog{.processes = {{.program = "server"}},
                          .lanes = {{.model = "made up", .settings = {{"slots", "4"}}}},
                          .tracks = {{.name = "main"}},
                          .sites = {{Line::op, "MUL_MAT"}, {Line::sample, "sample"}}};
    Replacement output = start_recording(argv[1]);
    RecordingWriter writer{output.file().duplicate()};
    std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): the same run every time
    const auto below = [&random](int64_t most) { return static_cast<int64_t>(random()) % most; };
    const auto arrival_of = [](int64_t index) { return index / burst * burst_interval_ns + index % burst * ms; };
    std::array<Slot, 4> slots{};
    Step step;
    for (int64_t begun = 0, ended = 0; ended < requests;) {
        step.clear();
        step.begin_ns = begun == ended ? std::max(step.end_ns, arrival_of(begun) + 1) : step.end_ns;
        step.input_tokens = step.output_tokens = 0;
        const auto mark = [&](int64_t at_ns, MarkKind kind, std::array<int64_t, 3> values) {
            step.marks.push_back({at_ns, kind, no_index, values});
        };
        uint32_t prompts = 0;
        for (Slot& slot : slots) {
            if (slot.id == 0 && begun < requests && arrival_of(begun) < step.begin_ns) {
                slot = {begun + 1, arrival_of(begun), 0, 4 + below(8)};
                const int64_t prompt = 20 + below(80);
                mark(step.begin_ns, MarkKind::request_slot, {++begun, &slot - slots.data()});
                mark(step.begin_ns, MarkKind::request_prompt, {slot.id, below(50), prompt});
                step.input_tokens += static_cast<uint32_t>(prompt) - 1;
                ++prompts;
            }
            if (slot.id == 0) continue;
            mark(step.begin_ns, MarkKind::request_joined,
                 {slot.id, slot.tokens == 0 ? step.begin_ns - slot.arrival_ns : 0});
            ++step.input_tokens;
            ++step.output_tokens;
        }
        step.phase = prompts == 0 ? Phase::decode : prompts == step.output_tokens ? Phase::prefill : Phase::mixed;
        step.end_ns = step.begin_ns + 10 * ms + step.input_tokens * ms + below(ms);
        step.events = {{step.begin_ns, step.end_ns - ms / 10 - below(ms / 10), 0},
                       {step.end_ns - ms / 10, step.end_ns, 1}};
        mark(step.begin_ns, MarkKind::batch, {step.output_tokens, int64_t{100} * step.output_tokens});
        for (Slot& slot : slots) {
            if (slot.id == 0) continue;
            const int64_t age_ns = step.end_ns - slot.arrival_ns;
            mark(step.end_ns, slot.tokens == 0 ? MarkKind::request_first_token : MarkKind::request_token,
                 {slot.id, 1, slot.tokens == 0 ? age_ns : slot.tokens});
            if (++slot.tokens < slot.wanted) continue;
            mark(step.end_ns, MarkKind::request_ending, {slot.id, index_of(Ending::length), age_ns});
            mark(step.end_ns, MarkKind::request_ended, {slot.id, slot.tokens, 15 * ms});
            slot = {};
            ++ended;
        }
        writer.on_step(catalog, step);
    }
    writer.on_summary(catalog, {});
    writer.finish();
    output.commit();
}
