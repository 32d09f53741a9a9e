// The input of the segment's fuzzer: a script, so that a segment also changes while it is being read. Each line is a
// Command, its numbers as varints, and the separator.
#pragma once

#include <cstdint>
#include <string_view>

namespace ptk::fuzz {

inline constexpr std::string_view separator = "\xfe\xfd\n";

enum class Command : uint8_t {
    define,  ///< type, id, how many numbers, the numbers; then texts, each ended by '|'
    write,   ///< thread; then for each record its type, aux, id and value
    poke,    ///< part, word, value
    poll,
    cut,  ///< the file's new size. It ends the script
};
inline constexpr uint64_t command_count = 5;

}  // namespace ptk::fuzz
