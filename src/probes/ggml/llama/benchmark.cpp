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

struct Option {
    std::string_view name;
    std::string_view long_name;
    std::string_view otherwise;
};

/// An option may be given several times.
template <class Visit>
void for_each_value(std::span<const char* const> arguments, const Option& option, Visit visit) {
    bool given = false;
    for (size_t i = 1; i < arguments.size() && arguments[i - 1] != nullptr && arguments[i] != nullptr; ++i) {
        const auto is_same = [](char wanted, char typed) { return wanted == typed || (wanted == '-' && typed == '_'); };
        const std::string_view word = arguments[i - 1];
        if (word != option.name && !std::ranges::equal(option.long_name, word, is_same)) continue;
        given = true;
        visit(std::string_view{arguments[i]});
    }
    if (!given && !option.otherwise.empty()) visit(option.otherwise);
}

template <class Visit>
void for_each_number(std::span<const char* const> arguments, const Option& option, Visit visit) {
    for_each_value(arguments, option, [&](std::string_view list) { for_each_in_list(list, visit); });
}

/// The innermost of llama-bench's loops. Those around them repeat these tests with other settings.
template <class Visit>
void for_each_test(std::span<const char* const> arguments, Visit visit) {
    for_each_number(arguments, {"-d", "--n-depth", "0"}, [&](uint32_t depth) {
        for_each_number(arguments, {"--poll", "--poll", "50"}, [&](uint32_t) {
            for_each_number(arguments, {"-p", "--n-prompt", "512"}, [&](uint32_t prompt) {
                if (prompt != 0) visit({depth, prompt});
            });
            for_each_number(arguments, {"-n", "--n-gen", "128"}, [&](uint32_t generated) {
                if (generated != 0) visit({depth, 0});
            });
            for_each_value(arguments, {"-pg", "-pg", ""}, [&](std::string_view pair) {
                uint32_t prompt = 0;
                if (pair != "0,0" && take_number(pair, "", prompt)) visit({depth, prompt});
            });
        });
    });
}

}  // namespace

BenchmarkSizes sizes_of_test(std::span<const char* const> arguments, uint64_t index) {
    uint64_t count = 0;
    for_each_test(arguments, [&](BenchmarkSizes) { ++count; });
    BenchmarkSizes found;
    uint64_t place = 0;
    for_each_test(arguments, [&](BenchmarkSizes sizes) {
        if (place++ == index % count) found = sizes;
    });
    return found;
}

void BenchmarkTest::on_clear() {
    ++clears_;
    has_depth_ = has_measured_ = false;
}

bool BenchmarkTest::on_threads_set() {
    starts_part_ = true;
    const bool begins = !is_running_ && clears_ != 0;
    is_running_ |= begins;
    return begins;
}

Phase BenchmarkTest::phase_of(uint32_t tokens, uint32_t batch_size) {
    if (clears_ < 2) return Phase::other;
    if (!starts_part_) return phase_;
    starts_part_ = false;
    const auto begins = [&](uint32_t size) { return !has_measured_ && tokens == std::min(size, batch_size); };
    if (!has_depth_ && begins(sizes_.depth)) {
        has_depth_ = true;
        return phase_ = Phase::other;
    }
    phase_ = tokens > 1 || begins(sizes_.prompt) ? Phase::prefill : Phase::decode;
    has_measured_ = true;
    return phase_;
}

}  // namespace ptk::ggml
