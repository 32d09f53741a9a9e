// Streams experts from a file, prefetching a guess for each layer, and prints the tracker's table as JSON.
#include <unistd.h>

#include <cstdio>
#include <pertoken/pertoken.hpp>
#include <thread>
#include <vector>

using pertoken::ReadSource;

constexpr uint32_t layers = 4;
constexpr uint32_t experts = 8;
constexpr uint32_t weights = 0;
constexpr size_t expert_bytes = 256 << 10;

const pertoken::ReadTracker tracker{"experts", layers, {"weights"}};

/// A real engine would keep a pool of reader threads.
struct Load {
    Load(int file, uint32_t layer, uint32_t expert, ReadSource source)
        : ticket(tracker.ticket(layer, weights, source, expert_bytes, expert)), reader([=, this] {
              const auto offset = static_cast<off_t>((layer * experts + expert) * expert_bytes);
              ticket.measure([&] { return pread(file, buffer.data(), buffer.size(), offset); });
          }) {}

    std::vector<char> buffer = std::vector<char>(expert_bytes);
    pertoken::Ticket ticket;
    std::jthread reader;
};

int main() {
    std::FILE* model = std::tmpfile();
    if (model == nullptr || ftruncate(fileno(model), layers * experts * expert_bytes) != 0) return 1;

    for (uint32_t token = 0; token < 3; ++token) {
        const pertoken::Step step{pertoken::Phase::decode};
        for (uint32_t layer = 0; layer < layers; ++layer) {
            const uint32_t guessed = (token + layer) % experts;
            const Load prefetch{fileno(model), layer, guessed, ReadSource::prefetch};

            // The router agrees with the guess, except in the last layer.
            const uint32_t chosen = layer + 1 < layers ? guessed : (guessed + 1) % experts;
            tracker.use(layer, weights, chosen, chosen == guessed && prefetch.ticket.done());
            const bool loaded = chosen == guessed
                                    ? prefetch.ticket.wait()
                                    : Load{fileno(model), layer, chosen, ReadSource::demand}.ticket.wait();
            if (!loaded) return 1;
        }
    }

    const pertoken::ReadTable table = tracker.snapshot();
    const pertoken::ReadCell misses = table.total({.source = ReadSource::demand}).value();
    std::fprintf(stderr, "%d of %d reads were on demand\n", static_cast<int>(misses.completed_reads),
                 static_cast<int>(table.total().completed_reads));
    std::puts(table.json().c_str());
}
