// Uses the calls that the second release added, and prints a snapshot. Never edit it.
#include <cstdio>
#include <pertoken/pertoken.hpp>

int main() {
    const pertoken::Lane lane{"toy"};
    pertoken::Request request{lane, 2'000'000};
    for (const pertoken::Phase phase : {pertoken::Phase::prefill, pertoken::Phase::decode}) {
        const pertoken::Step step{lane, phase, {.input = 1, .output = 1}};
        request.join(step);
        request.set_slot(3);
        request.add_tokens();
        if (phase == pertoken::Phase::prefill) {
            request.set_prompt(4, 1);
            request.preempt();
        }
    }
    request.end(pertoken::Ending::length);
    std::puts(pertoken::snapshot().json().c_str());
}
