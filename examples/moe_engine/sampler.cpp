#include "sampler.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <pertoken/pertoken.hpp>

namespace moe {
namespace {

constexpr size_t candidates = 128;

/// Takes the likeliest token, and normalises what is left before it takes the next.
void pick_one_by_one(std::span<const float> logits, std::span<uint32_t> order) {
    std::vector<double> chances(logits.size());
    for (size_t picked = 0; picked < candidates; ++picked) {
        double total = 0;
        for (const uint32_t token : order.subspan(picked)) total += chances[token] = std::exp(double{logits[token]});
        for (const uint32_t token : order.subspan(picked)) chances[token] /= total;
        const auto rest = order.subspan(picked);
        const auto best = std::ranges::max_element(rest, {}, [&](uint32_t token) { return chances[token]; });
        std::rotate(rest.begin(), best, best + 1);
    }
}

}  // namespace

uint32_t Sampler::sample(std::span<const float> logits, Fault fault) {
    PERTOKEN_SPAN(sample, "top-k");
    order_.resize(logits.size());
    std::iota(order_.begin(), order_.end(), 0);
    if (fault == Fault::sampler) {
        pick_one_by_one(logits, order_);
    } else {
        std::partial_sort(order_.begin(), order_.begin() + candidates, order_.end(), [&](uint32_t a, uint32_t b) {
            return logits[a] != logits[b] ? logits[a] > logits[b] : a < b;
        });
    }
    std::array<float, candidates> weights{};
    for (size_t i = 0; i < candidates; ++i) weights[i] = std::exp(logits[order_[i]] - logits[order_[0]]);
    return order_[std::discrete_distribution<size_t>{weights.begin(), weights.end()}(random_)];
}

}  // namespace moe
