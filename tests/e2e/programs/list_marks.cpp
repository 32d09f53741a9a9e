// list_marks FILE: prints all that a recording's marks hold, but for times, the ids of requests and the system's
// figures.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <set>

#include "trace/input/input.hpp"

namespace {

using namespace ptk;

struct Lister : Sink {
    void on_step(const Catalog& catalog, const Step& step) override { on_unattributed(catalog, step); }
    void on_summary(const Catalog& /*catalog*/, const Summary& /*summary*/) override {}
    void on_unattributed(const Catalog& /*catalog*/, const EventSet& events) override {
        for (Mark mark : events.marks) {
            using enum MarkKind;
            if (mark.kind == usage || (mark.kind >= load && mark.kind <= cpu_limits)) continue;
            if (mark.kind != batch && mark.kind != cache) mark.values[0] = 0;
            if (mark.kind == request_joined) mark.values[1] = 0;
            if (mark.kind == request_first_token || mark.kind == request_ended || mark.kind == request_ending)
                mark.values[2] = 0;
            lines.insert({static_cast<int64_t>(mark.kind), mark.values[0], mark.values[1], mark.values[2]});
        }
    }

    std::multiset<std::array<int64_t, 4>> lines;
};

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    Lister lister;
    read_input(argv[1], {}, lister);
    for (const auto& line : lister.lines) std::puts(fmt::format("{}", fmt::join(line, " ")).c_str());
}
