// Takes a .ptk file apart and puts one together, following format.hpp, to make files that the writer would not.
#pragma once

#include <zstd.h>

#include <array>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "trace/recording/coding.hpp"
#include "trace/recording/format.hpp"

namespace ptk::made_up {

struct StoredMessage {
    recording::Message kind;
    std::string fields;
};

struct Chunk {
    std::array<std::vector<StoredMessage>, 2> messages;
    /// Messages go before what is here for their two columns.
    std::vector<std::string> columns{recording::column_count};
};

template <class... Values>
std::string encoded(const Values&... values) {
    recording::Encoder out;
    out(values...);
    return std::string{out.bytes()};
}

inline std::string word_bytes(size_t value) {
    return {static_cast<char>(value), static_cast<char>(value >> 8), static_cast<char>(value >> 16),
            static_cast<char>(value >> 24)};
}

inline std::string recording_header() { return std::string{recording::magic} + word_bytes(recording::version); }

inline std::string packed(const Chunk& chunk) {
    std::string content = encoded(chunk.columns.size());
    std::string body;
    for (size_t i = 0; i < chunk.columns.size(); ++i) {
        const size_t before = body.size();
        if (i < chunk.messages.size()) {
            for (const StoredMessage& each : chunk.messages[i]) body += encoded(index_of(each.kind), each.fields);
        }
        body += chunk.columns[i];
        content += encoded(body.size() - before);
    }
    content += body;
    std::string frame(ZSTD_compressBound(content.size()), '\0');
    frame.resize(ZSTD_compress(frame.data(), frame.size(), content.data(), content.size(), -5));
    return word_bytes(frame.size()) + frame;
}

inline std::vector<Chunk> chunks_of(std::string_view file) {
    std::vector<Chunk> chunks;
    for (recording::Decoder rest{file.substr(recording::header_bytes)}; rest.left() != 0;) {
        uint32_t size = 0;
        std::memcpy(&size, rest.take(sizeof size).data(), sizeof size);
        const std::string_view frame = rest.take(size);
        std::string content(ZSTD_getFrameContentSize(frame.data(), size), '\0');
        ZSTD_decompress(content.data(), content.size(), frame.data(), size);
        recording::Decoder in{content};
        std::vector<uint64_t> sizes;
        in(sizes);
        Chunk& chunk = chunks.emplace_back();
        for (size_t i = 0; i < sizes.size(); ++i) {
            recording::Decoder column{in.take(sizes[i])};
            while (i < chunk.messages.size() && column.left() != 0) {
                const auto kind = static_cast<recording::Message>(column.number());
                chunk.messages[i].push_back({kind, std::string{column.take(column.number())}});
            }
            chunk.columns.at(i) = column.take(column.left());
        }
    }
    return chunks;
}

}  // namespace ptk::made_up
