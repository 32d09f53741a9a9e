#include "trace/foreign/json/decimal.hpp"

#include <algorithm>

namespace ptk::foreign {
namespace {

/// Reads a number from left to right.
class Digits {
public:
    explicit Digits(std::string_view text) : at_(text.data()), end_(at_ + text.size()) {}

    bool take(char wanted) { return at_ != end_ && *at_ == wanted && ++at_ != nullptr; }
    bool take_minus() { return !take('+') && take('-'); }
    void skip_spaces() {
        while (take(' ')) continue;
    }
    bool at_end() const { return at_ == end_; }

    /// Passes each digit to `use`, and returns whether there were any.
    template <class Use>
    bool take_digits(Use use) {
        const char* const first = at_;
        for (; at_ != end_ && *at_ >= '0' && *at_ <= '9'; ++at_) use(*at_ - '0');
        return at_ != first;
    }

private:
    const char* at_;
    const char* end_;
};

constexpr uint64_t full = 1'000'000'000'000'000'000;  ///< from here on, another digit might not fit
constexpr int64_t max_exponent = 100'000;

}  // namespace

std::optional<int64_t> parse_decimal(std::string_view text, int shift) {
    Digits digits{text};
    digits.skip_spaces();
    const bool negative = digits.take_minus();

    uint64_t value = 0;
    int64_t exponent = shift;
    int next_digit = -1;  // the first one after those in `value`
    const auto append = [&](int digit) {
        if (value < full) {
            value = value * 10 + digit;
            return;
        }
        if (next_digit < 0) next_digit = digit;
        ++exponent;
    };
    bool any = digits.take_digits(append);
    if (digits.take('.')) {
        any |= digits.take_digits([&](int digit) {
            append(digit);
            --exponent;
        });
    }
    if (digits.take('e') || digits.take('E')) {
        const int64_t sign = digits.take_minus() ? -1 : 1;
        int64_t power = 0;
        any &= digits.take_digits([&](int digit) { power = std::min(power * 10 + digit, max_exponent); });
        exponent += sign * power;
    }
    digits.skip_spaces();
    if (!any || !digits.at_end()) return std::nullopt;

    for (; exponent > 0 && value != 0; --exponent) {
        if (value >= full) return std::nullopt;
        value *= 10;
    }
    for (; exponent < 0 && (value != 0 || next_digit > 0); ++exponent) {
        next_digit = static_cast<int>(value % 10);
        value /= 10;
    }
    if (next_digit >= 5) ++value;
    if (value > max_decimal) return std::nullopt;
    return negative ? -static_cast<int64_t>(value) : static_cast<int64_t>(value);
}

}  // namespace ptk::foreign
