// An autotuner with metrics and decisions. It prints them as Prometheus text, or with --json as JSON.
#include <algorithm>
#include <cstdio>
#include <pertoken/pertoken.hpp>
#include <string>
#include <vector>

pertoken::Counter fusions{"planner_fusions", {.help = "Ops fused into their neighbours."}};
pertoken::Gauge scratch{"autotune_scratch", {.help = "Memory that the tuner holds.", .unit = "bytes"}};
pertoken::Histogram tiles{"autotune_tile_size", {.help = "Tile sizes tried.", .bounds = {16, 32, 64}}};

void transpose(const std::vector<float>& in, std::vector<float>& out, size_t side, size_t tile) {
    for (size_t first = 0; first < side; first += tile) {
        for (size_t row = 0; row < side; ++row) {
            for (size_t column = first; column < std::min(first + tile, side); ++column) {
                out[column * side + row] = in[row * side + column];
            }
        }
    }
}

void tune(size_t side) {
    const std::string shape = std::to_string(side) + "x" + std::to_string(side);
    // A labelled series is resolved once, outside the loop.
    const pertoken::Histogram trials{"autotune_trial",
                                     {.help = "Time of one trial.", .unit = "ns", .labels = {{"shape", shape}}}};
    const std::vector<float> in(side * side, 1);
    std::vector<float> out(in.size());
    scratch.set(static_cast<double>(2 * in.size() * sizeof(float)));

    std::pair<uint64_t, size_t> best{UINT64_MAX, 0};
    for (const size_t tile : {8, 16, 32, 64, 128}) {
        tiles.record(tile);
        pertoken::Stopwatch watch{trials};
        transpose(in, out, side, tile);
        best = std::min(best, {watch.stop(), tile});
    }
    pertoken::record_decision("tile", "transpose " + shape, std::to_string(best.second),
                              static_cast<double>(best.first));
    fusions.inc();
}

int main(int argc, char** argv) {
    tune(256);
    const pertoken::Snapshot before = pertoken::snapshot();
    tune(512);
    const pertoken::Snapshot after = pertoken::snapshot();

    const pertoken::HistogramSnapshot second = (after - before).find("autotune_tile_size").histogram();
    std::fprintf(stderr, "the second shape took %d trials, with a mean tile of %.1f\n",
                 static_cast<int>(second.count()), second.mean().value_or(0));

    const bool as_json = argc > 1 && std::string{argv[1]} == "--json";
    std::fputs((as_json ? after.json() : after.prometheus()).c_str(), stdout);
}
