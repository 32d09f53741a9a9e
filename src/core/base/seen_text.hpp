// Tells which tokens of a prompt an engine has processed before, for another request. It keeps hashes of short runs of
// tokens in the process's private memory, and only counts ever leave it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/base/hash.hpp"
#include "core/base/vec.hpp"

namespace ptk {

/// One request's progress through its tokens.
struct TextCursor {
    /// Shorter runs are shared by any two texts.
    static constexpr uint32_t run = 16;

    uint32_t reader = 0;
    uint32_t tokens = 0;
    uint32_t repeated = 0;
    uint32_t counted_until = 0;
    std::array<int32_t, run> latest{};
};

class SeenText {
public:
    TextCursor begin() { return {.reader = ++readers_}; }

    void read(TextCursor& cursor, int32_t token) {
        cursor.latest[cursor.tokens++ % TextCursor::run] = token;
        if (token < 0) cursor.counted_until = cursor.tokens;
        if (cursor.tokens < TextCursor::run || std::ranges::min(cursor.latest) < 0) return;
        if (runs_.empty() && !runs_.resize(most_runs)) return;
        uint64_t hash = 0;
        for (uint32_t i = 0; i < TextCursor::run; ++i)
            hash = hash_word(hash, static_cast<uint32_t>(cursor.latest[(cursor.tokens + i) % TextCursor::run]));
        Run& run = runs_[hash % most_runs];
        const auto check = static_cast<uint32_t>(hash >> 32);
        if (run.check != check || run.reader == 0) {
            run = {check, cursor.reader};
        } else if (run.reader != cursor.reader) {
            cursor.repeated += std::min(cursor.tokens - cursor.counted_until, TextCursor::run);
            cursor.counted_until = cursor.tokens;
        }
    }

    void release() { runs_.release(); }

private:
    /// A new run takes the place of an old one, so text is forgotten after about this many tokens.
    static constexpr size_t most_runs = size_t{1} << 17;

    struct Run {
        uint32_t check;
        uint32_t reader;
    };
    Vec<Run> runs_;
    uint32_t readers_ = 0;
};

}  // namespace ptk
