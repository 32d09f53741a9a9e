// A decode loop with a lane, steps, spans and per-token counts. Run it with PERTOKEN=1, or under `pertoken run`.
#include <chrono>
#include <cstdio>
#include <pertoken/pertoken.hpp>
#include <string>
#include <thread>

using pertoken::Count;

constexpr int layers = 4;

/// A real engine would encode kernels, wait for its device and sample here.
void work(int microseconds) { std::this_thread::sleep_for(std::chrono::microseconds{microseconds}); }

void forward() {
    pertoken::Span span{PERTOKEN_SITE(encode, "build graph")};
    for (int layer = 0; layer < layers; ++layer) {
        work(50);
        pertoken::count(Count::dispatches, 7);
        pertoken::count(Count::barriers, 2);
    }
    pertoken::count(Count::commits);
    span.lap(PERTOKEN_SITE(sync, "wait for queue"));
    work(1000);
}

int main() {
    const pertoken::Lane lane{"toy-1m"};
    lane.set("layers", std::to_string(layers).c_str());
    const Count cache_moves = pertoken::register_count("cache_moves");
    {
        const pertoken::Step step{lane, pertoken::Phase::prefill, {.input = 12, .output = 0}};
        pertoken::count(Count::cold_allocs, 3);
        forward();
    }
    for (int token = 0; token < 3; ++token) {
        pertoken::reset_counts();
        const pertoken::Step step{lane, pertoken::Phase::decode};
        forward();
        {
            PERTOKEN_SPAN(sample, "top-k");
            pertoken::count(Count::item_reads);
            work(100);
        }
        pertoken::count(cache_moves, token);
        step.end();

        pertoken::print_counts("token " + std::to_string(token));
        if (const auto counts = pertoken::counts(step.id())) {
            std::printf("token %d: %d dispatches\n", token, static_cast<int>((*counts)[Count::dispatches]));
        }
    }
}
