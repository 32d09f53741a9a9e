// An engine that does what each line of its input says, and then prints a line. Its argument names its model.
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <optional>
#include <pertoken/pertoken.hpp>
#include <thread>

using pertoken::Phase;

int main(int argc, char** argv) {
    const char* model = argc > 1 ? argv[1] : "toy";
    const pertoken::Lane lane{model};
    const pertoken::Counter fusions{"fusions", {.labels = {{"service", model}}}};
    const pertoken::Histogram tiles{"tiles", {.bounds = {10, 25, 50}}};
    const pertoken::Histogram sizes{"sizes"};
    const pertoken::ReadTracker tracker{"experts", 1, {"weights"}};
    pertoken::Gauge{"level"}.set(-1.5);
    std::optional<pertoken::Step> open;

    const auto step = [&](unsigned sleep_ms, const pertoken::Request* request = nullptr) {
        const pertoken::Step each{lane, Phase::decode};
        if (request != nullptr) request->join(each);
        {
            PERTOKEN_SPAN(op, "matmul");
            if (sleep_ms != 0) usleep(sleep_ms * 1000);
        }
        pertoken::count(pertoken::Count::dispatches);
        if (request != nullptr) request->add_tokens();
    };
    const auto read = [&] { tracker.ticket(0, 0, pertoken::ReadSource::demand, 4096).measure([] { return 4096; }); };

    std::printf("%d\n", getpid());
    std::fflush(stdout);
    char verb[16];
    for (unsigned number = 0; std::scanf("%15s %u", verb, &number) == 2; std::puts("done"), std::fflush(stdout)) {
        const auto is = [&](const char* word) { return std::strcmp(verb, word) == 0; };
        if (is("slow")) step(number);
        if (is("open")) open.emplace(lane, Phase::decode);
        if (is("add")) fusions.add(number);
        if (is("reset")) fusions.reset();
        if (is("observe")) tiles.record(number), sizes.record(number);
        if (is("rank")) lane.set_group("shards", number);
        for (unsigned i = 0; is("steps") && i < number; ++i) step(0);
        for (unsigned i = 0; is("reads") && i < number; ++i) read();
        if (is("request")) {
            const pertoken::Request request{lane};
            for (unsigned i = 0; i < number; ++i) step(0, &request);
        }
        if (is("names")) {
            const pertoken::Step each{lane, Phase::decode};
            for (unsigned i = 0; i < number; ++i) {
                char name[16];
                std::snprintf(name, sizeof name, "op%u", i);
                const pertoken::Span span{pertoken::Site{pertoken::Line::op, name}};
            }
        }
        if (is("forever")) {
            std::thread{[&, number] {
                for (;; read()) step(number);
            }}.detach();
        }
    }
    _exit(0);
}
