// Draws a token from the likeliest few.
#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "faults.hpp"

namespace moe {

class Sampler {
public:
    uint32_t sample(std::span<const float> logits, Fault fault);

private:
    std::mt19937 random_{1};  // the same tokens every time
    std::vector<uint32_t> order_;
};

}  // namespace moe
