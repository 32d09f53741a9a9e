#include "trace/foreign/json/text_stream.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdint>
#include <string_view>

#include "trace/error.hpp"

namespace ptk::foreign {

TextStream::TextStream(InputStream& input) : input_(input) {
    if (input.peek(2) != "\xff\xfe" && input.peek(2) != "\xfe\xff") return;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<intptr_t>(converter) == -1) {
        throw Error(fmt::format("cannot read {}: this system cannot convert UTF-16. Save it as UTF-8", input.path()));
    }
    utf16_.reset(converter);
}

void TextStream::convert_block() {
    constexpr size_t block_bytes = size_t{64} * 1024;
    std::string block{input_.peek(block_bytes)};
    converted_.resize(2 * block.size());
    char* from = block.data();
    char* to = converted_.data();
    size_t left = block.size();
    size_t room = converted_.size();
    // A character that the block's end cuts in two is left for the next block.
    if (iconv(utf16_.get(), &from, &left, &to, &room) == SIZE_MAX && errno == EILSEQ) {
        throw Error(fmt::format("cannot read {}: its UTF-16 text is damaged at byte {}", input_.path(),
                                input_.position() + block.size() - left));
    }
    converted_.resize(converted_.size() - room);
    input_.read({block.data(), block.size() - left});
}

size_t TextStream::read(std::span<char> out) {
    if (utf16_ == nullptr) return input_.read(out);
    size_t filled = 0;
    do {
        const size_t count = converted_.copy(out.data() + filled, out.size() - filled);
        converted_.erase(0, count);
        filled += count;
        if (converted_.empty()) convert_block();
    } while (filled < out.size() && !converted_.empty());
    return filled;
}

}  // namespace ptk::foreign
