// Takes OPS and RATE. For each number on its input, it runs that many steps of OPS ops at RATE a second, in requests
// of 100 tokens, and then prints a line.
#include <chrono>
#include <iostream>
#include <pertoken/pertoken.hpp>
#include <string>
#include <thread>
#include <vector>

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    constexpr int ops_a_layer = 16;
    const std::chrono::nanoseconds period{std::nano::den / std::stoi(argv[2])};
    std::vector<pertoken::Site> sites(std::stoul(argv[1]));
    for (int i = 0; pertoken::Site & site : sites) {
        site = {pertoken::Line::op, ("op" + std::to_string(i % ops_a_layer)).c_str(), i / ops_a_layer};
        ++i;
    }
    const pertoken::Lane lane{"paced"};
    pertoken::Request request{lane};
    for (int steps = 0; std::cin >> steps; std::cout << "done\n" << std::flush) {
        auto due = std::chrono::steady_clock::now();
        for (int i = 1; i <= steps; ++i) {
            std::this_thread::sleep_until(due += period);
            const pertoken::Step step{lane, pertoken::Phase::decode};
            request.join(step);
            for (const pertoken::Site& site : sites) const pertoken::Span span{site};
            request.add_tokens();
            if (i % 100 == 0) request = pertoken::Request{lane};
        }
    }
}
