// made_up_run OUT STEPS OPS NAME: writes a recording with everything that a page can show.
//
// A prefill and a draft lane's step come first. Then every decode step has a span on each line, OPS ops on a device,
// and a read, all of random lengths. The steps whose index ends in 077 stall for 50 ms in their last op.
#include <random>
#include <string>
#include <vector>

#include "core/metrics/reads.hpp"
#include "trace/recording/writer.hpp"

namespace {

using namespace ptk;

constexpr uint32_t layers = 4;
constexpr uint32_t experts = 8;
enum Tracks : uint32_t { main_thread, reader_thread, queue };
/// The first sites are a span for each line. Then each layer has one of each of these.
enum LayerSite : uint32_t { multiply, add, read, use, layer_sites };

uint32_t site_of(uint32_t layer, LayerSite kind) { return line_count + layer * layer_sites + kind; }

Catalog catalog_of(const std::string& name) {
    Catalog catalog{.processes = {{.program = name}},
                    .lanes = {{.model = name, .settings = {{name, name}}}, {.model = "small", .role = Role::draft}},
                    .tracks = {{.name = "main"}, {.name = "reader"}, {.device = name, .name = "queue"}}};
    catalog.counts.push_back(name);
    for (size_t line = 0; line < line_count; ++line) catalog.sites.push_back({static_cast<Line>(line), name});
    for (int32_t layer = 0; layer < static_cast<int32_t>(layers); ++layer) {
        catalog.sites.push_back({Line::op, name, "", "blk." + std::to_string(layer) + ".up", "q8_0", layer});
        catalog.sites.push_back({Line::op, "ADD", "", "", "", layer});
        catalog.sites.push_back({Line::read, std::string{read_site_name}, name, "experts", "prefetch", layer});
        catalog.sites.push_back({Line::read, std::string{use_site_name}, name, "experts", "", layer});
    }
    return catalog;
}

void fill(Step& step, uint32_t index, uint32_t ops, std::mt19937& random) {
    const auto about = [&random](int64_t ns) { return ns / 2 + static_cast<int64_t>(random() % ns); };
    const auto run = [&step](uint32_t site, Tracks track, int64_t ns) -> Event& {
        step.end_ns += ns;
        return step.events.emplace_back(Event{step.end_ns - ns, step.end_ns, site, track});
    };
    step.clear();
    step.begin_ns = step.end_ns;
    for (const Line line : {Line::encode, Line::alloc, Line::read, Line::transfer, Line::comm}) {
        run(index_of(line), main_thread, about(line == Line::encode ? 600'000 : 40'000));
    }
    const auto expert = static_cast<int64_t>(random() % (1 + random() % experts));
    step.shapes = {{.bytes = 1 << 20}};
    step.details = {{.submit_ns = step.end_ns}, {.item = expert}};
    step.events.push_back({step.end_ns, step.end_ns + about(400'000), site_of(index % layers, read), reader_thread, 0,
                           1, Event::in_flight});
    step.marks = {{step.end_ns, MarkKind::item_used, site_of(index % layers, use), {expert, index % 3 != 0}}};
    step.end_ns += about(40'000);
    for (uint32_t op = 0; op < ops; ++op) {
        const int64_t stall_ns = op + 1 == ops && index % 1000 == 77 ? 50'000'000 : 0;
        const int64_t ns = about((op % 2 == 0 ? 1'600'000 : 400'000) / ops + 10) + stall_ns;
        run(site_of(op / 2 % layers, op % 2 == 0 ? multiply : add), queue, ns).detail = 0;
    }
    for (const Line line : {Line::sync, Line::sample, Line::host}) run(index_of(line), main_thread, about(40'000));
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 5) return 2;
    const Catalog catalog = catalog_of(argv[4]);
    RecordingWriter writer{File::replace(argv[1])};
    std::mt19937 random{1};
    Step step{.input_tokens = 1, .output_tokens = 1};
    step.counts = {{static_cast<uint32_t>(catalog.counts.size() - 1), 3}};
    for (uint32_t index = 0; index < std::stoul(argv[2]); ++index) {
        step.lane = index == 1 ? 1 : 0;
        step.phase = index == 0 ? Phase::prefill : Phase::decode;
        step.sampled_out = index == 5;
        fill(step, index, static_cast<uint32_t>(std::stoul(argv[3])), random);
        writer.on_step(catalog, step);
    }
    writer.on_summary(catalog, {.losses = {{"text_cut", 2}}, .notes = {argv[4]}, .facts = {{argv[4], argv[4]}}});
    writer.finish();
}
