// A small mixture-of-experts decoder on Vulkan that streams its experts from a file, instrumented with pertoken.
#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <optional>
#include <stdexcept>

#include "engine.hpp"
#include "sampler.hpp"

namespace moe {
namespace {

using Clock = std::chrono::steady_clock;
using pertoken::Phase;

constexpr const char* usage =
    "usage: moe_engine MODEL [--tokens N] [--requests N] [--fault NAME] [--alternate N]\n"
    "  MODEL        its weights, which are made up and written there if there is no such file\n"
    "  --tokens     to generate for each request (64)\n"
    "  --requests   how many (1)\n"
    "  --fault      sync, alloc, encode, read-back, no-prefetch, sampler or stall\n"
    "  --alternate  switch the fault off and on every N tokens, with a lane for each";

constexpr std::array<uint32_t, 4> prompt{11, 7, 2025, 3};
constexpr uint32_t tokens_between_stalls = 20;

struct Options {
    std::string model;
    uint32_t tokens = 64;
    uint32_t requests = 1;
    uint32_t alternate = 0;
    Fault fault = Fault::none;
};

bool parse_count(std::string_view text, uint32_t& count) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    return error == std::errc{} && end == text.data() + text.size() && count != 0;
}

Options parse(std::span<char*> words) {
    if (words.size() % 2 != 1 || words[0][0] == '-') throw std::invalid_argument(usage);
    Options options{words[0]};
    for (size_t i = 1; i < words.size(); i += 2) {
        const std::string_view name = words[i];
        const std::string_view value = words[i + 1];
        uint32_t* number = name == "--tokens"      ? &options.tokens
                           : name == "--requests"  ? &options.requests
                           : name == "--alternate" ? &options.alternate
                                                   : nullptr;
        const auto* fault = std::ranges::find(fault_names, value);
        if (name == "--fault" && fault != fault_names.end()) {
            options.fault = static_cast<Fault>(fault - fault_names.begin());
            continue;
        }
        if (number == nullptr || !parse_count(value, *number)) {
            throw std::invalid_argument("cannot use " + std::string{name} + ' ' + std::string{value} + '\n' + usage);
        }
    }
    if (options.tokens > max_context - prompt.size()) throw std::invalid_argument("--tokens is more than the context");
    return options;
}

/// The engine with its fault, or without. It keeps its own time, to check pertoken's predictions against.
struct Side {
    Side(const Engine& engine, Fault planted) : fault(planted) {
        lane.set("fault", name());
        lane.set("reads", engine.reads_directly() ? "direct" : "cached");
    }
    const char* name() const { return fault_names[static_cast<size_t>(fault)].data(); }

    Fault fault;
    pertoken::Lane lane{"reference MoE"};
    uint32_t tokens = 0;
    Clock::duration time{};
};

void generate(const Options& options) {
    Engine engine{options.model};
    Sampler sampler;
    std::vector<Side> sides{{engine, options.fault}};
    if (options.alternate != 0) sides.emplace_back(engine, Fault::none);
    {
        // A driver may compile a kernel only when it first runs.
        const pertoken::Step warm_up{sides[0].lane, Phase::other};
        engine.evaluate(0, Phase::other, Fault::none);
    }

    uint32_t generated = 0;
    for (uint32_t request = 0; request < options.requests; ++request) {
        engine.reset();
        pertoken::Step prefill{sides[0].lane, Phase::prefill, {prompt.size(), 1}};
        std::span<const float> logits;
        for (const uint32_t token : prompt) logits = engine.evaluate(token, Phase::prefill, Fault::none);
        uint32_t token = sampler.sample(logits, Fault::none);
        prefill.end();

        std::printf("tokens: %u", token);
        // Each turn of a side is a request, so that the other side's turns are not counted as its wait.
        std::optional<pertoken::Request> turn;
        for (uint32_t i = 1; i < options.tokens; ++i, ++generated) {
            Side& side = sides[options.alternate != 0 ? generated / options.alternate % 2 : 0];
            if (options.alternate != 0 && (!turn || generated % options.alternate == 0)) turn.emplace(side.lane);
            const Clock::time_point began = Clock::now();
            const pertoken::Step step{side.lane, Phase::decode};
            if (turn) turn->join(step);
            token = sampler.sample(engine.evaluate(token, Phase::decode, side.fault), side.fault);
            if (++side.tokens % tokens_between_stalls == 0 && side.fault == Fault::stall) engine.save_session();
            step.end();
            side.time += Clock::now() - began;
            std::printf(" %u", token);
        }
        std::printf("\n");
    }
    for (const Side& side : sides) {
        if (side.tokens == 0) continue;
        std::printf("fault %s: %.2f tokens/s on %s\n", side.name(),
                    side.tokens / std::chrono::duration<double>(side.time).count(), engine.device_name().c_str());
    }
}

}  // namespace
}  // namespace moe

int main(int argc, char** argv) {
    try {
        moe::generate(moe::parse({argv + 1, argv + argc}));
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "moe_engine: %s\n", error.what());
        return 2;
    }
}
