// The text of a JSON file as UTF-8, whether it is stored plain, gzipped or as UTF-16.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "trace/file.hpp"

namespace ptk::foreign {

class TextStream {
public:
    explicit TextStream(File& file);
    ~TextStream();

    /// Fills `out`, unless the text ends first. Returns how much was read. Gzip data that is cut off just ends.
    size_t read(std::span<char> out);

    /// Whether offsets in the text differ from those in the file.
    bool is_decoded() const { return inflater_ != nullptr || encoding_ != Encoding::utf8; }

private:
    class Inflater;
    enum class Encoding { utf8, utf16_little, utf16_big };

    size_t read_stored(std::span<char> out);
    void decode_utf16_block();

    File& file_;
    std::unique_ptr<Inflater> inflater_;
    Encoding encoding_ = Encoding::utf8;
    std::string ready_;  ///< text that read() has yet to return
};

}  // namespace ptk::foreign
