// Long lists of integers as short text. page/data.js reads them back.
#pragma once

#include <cstdint>
#include <string>

namespace ptk {

/// Each value is written as its difference from the one before, zigzagged, in base-64 digits that hold five bits each,
/// lowest first, with the sixth set on all but the last. A difference of zero is followed by how many more there are.
class Column {
public:
    void add(int64_t value);
    /// Call it once.
    std::string finish();

private:
    void write(uint64_t number);
    void end_repeats();

    std::string text_;
    int64_t last_ = 0;
    uint64_t repeats_ = 0;
};

/// A duration as a small float: exact below 2048 ns, and within 0.05% above. The low ten bits are the mantissa.
int64_t rounded_code(int64_t ns);

}  // namespace ptk
