#include "output/html/columns.hpp"

#include <algorithm>
#include <bit>
#include <string_view>

namespace ptk {

void Column::write(uint64_t number) {
    constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (; number >= 32; number >>= 5) text_ += digits[32 + number % 32];
    text_ += digits[number];
}

void Column::end_repeats() {
    if (repeats_ == 0) return;
    write(0);
    write(repeats_ - 1);
    repeats_ = 0;
}

void Column::add(int64_t value) {
    if (value == last_) {
        ++repeats_;
        return;
    }
    end_repeats();
    const auto difference = static_cast<uint64_t>(value) - static_cast<uint64_t>(last_);
    write(value > last_ ? difference * 2 : ~(difference * 2));
    last_ = value;
}

std::string Column::finish() {
    end_repeats();
    return std::move(text_);
}

int64_t rounded_code(int64_t ns) {
    const auto value = static_cast<uint64_t>(std::max<int64_t>(ns, 0));
    const int shift = static_cast<int>(std::bit_width(value)) - 11;
    if (shift <= 0) return static_cast<int64_t>(value);
    return int64_t{shift} * 1024 + static_cast<int64_t>((value + (uint64_t{1} << (shift - 1))) >> shift);
}

}  // namespace ptk
