#include "ggml/llama/benchmark.hpp"

#include <algorithm>
#include <charconv>
#include <string_view>

namespace ptk::ggml {
namespace {

/// Takes `mark` and the number after it off the front of `text`, if it is there.
bool take_number(std::string_view& text, std::string_view mark, uint32_t& number) {
    if (!text.starts_with(mark)) return false;
    const auto [end, error] = std::from_chars(text.data() + mark.size(), text.data() + text.size(), number);
    if (error != std::errc{}) return false;
    text.remove_prefix(static_cast<size_t>(end - text.data()));
    return true;
}

/// The list is of FIRST, FIRST-LAST, FIRST-LAST+STEP or FIRST-LAST*FACTOR, with commas between.
template <class Visit>
void for_each_in_list(std::string_view list, Visit visit) {
    uint32_t first = 0;
    for (std::string_view comma; take_number(list, comma, first); comma = ",") {
        uint32_t last = first;
        uint32_t step = 1;
        take_number(list, "-", last);
        const bool multiplies = take_number(list, "*", step);
        take_number(list, "+", step);
        for (uint64_t value = first, next = 0; value <= last; value = next) {
            visit(static_cast<uint32_t>(value));
            next = multiplies ? value * step : value + step;
            if (next <= value) break;
        }
    }
}

template <class Visit>
void for_each_depth(std::span<const char* const> arguments, Visit visit) {
    for (size_t i = 1; i < arguments.size() && arguments[i - 1] != nullptr && arguments[i] != nullptr; ++i) {
        const std::string_view option = arguments[i - 1];
        if (option == "-d" || option == "--n-depth" || option == "--n_depth") for_each_in_list(arguments[i], visit);
    }
}

}  // namespace

void BenchmarkTest::on_clear() {
    ++clears_;
    has_depth_ = has_measured_ = false;
}

void BenchmarkTest::on_threads_set() {
    is_running_ = clears_ != 0;
    starts_part_ = true;
    warm_up_parts_ += clears_ == 1;
}

/// The warm-up is the test's whole prompt, and then one token if the test generates.
uint32_t BenchmarkTest::warm_up_prompt() const {
    return warm_up_parts_ > 1 || first_warm_up_tokens_ > 1 ? first_warm_up_tokens_ : 0;
}

bool BenchmarkTest::begins_depth(uint32_t tokens, const BenchmarkSizes& sizes) const {
    // What the first batch would be with no depth. With no warm-up to tell, it may be this one.
    const uint32_t prompt = warm_up_parts_ != 0 ? warm_up_prompt() : tokens;
    const bool could_be_measured = tokens == std::min(std::max(prompt, 1U), sizes.batch);
    bool some_have_none = false;
    bool fits = false;
    bool fits_with_prompt = false;
    for_each_depth(sizes.arguments, [&](uint32_t depth) {
        some_have_none |= depth == 0;
        if (std::min(depth, sizes.batch) != tokens) return;
        fits = true;
        fits_with_prompt |= uint64_t{depth} + prompt <= sizes.context;
    });
    return fits && (!some_have_none || !could_be_measured || fits_with_prompt);
}

Phase BenchmarkTest::phase_of(uint32_t tokens, const BenchmarkSizes& sizes) {
    if (clears_ < 2) {
        if (warm_up_parts_ == 1) first_warm_up_tokens_ += tokens;
        return Phase::other;
    }
    if (!starts_part_) return phase_;
    starts_part_ = false;
    if (!has_depth_ && !has_measured_ && begins_depth(tokens, sizes)) {
        has_depth_ = true;
        return phase_ = Phase::other;
    }
    const bool is_prompt = tokens > 1 || (!has_measured_ && warm_up_prompt() != 0);
    has_measured_ = true;
    return phase_ = is_prompt ? Phase::prefill : Phase::decode;
}

}  // namespace ptk::ggml
