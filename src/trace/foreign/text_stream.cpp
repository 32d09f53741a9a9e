#include "trace/foreign/text_stream.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <array>
#include <iterator>
#include <new>
#include <string_view>

#include "trace/error.hpp"
#include "trace/limits.hpp"

namespace ptk::foreign {
namespace {

constexpr size_t block_size = size_t{64} * 1024;
constexpr std::string_view gzip_magic = "\x1f\x8b";

}  // namespace

class TextStream::Inflater {
public:
    explicit Inflater(File& file) : file_(file) {
        constexpr int gzip_only = 16;
        if (inflateInit2(&stream_, gzip_only + MAX_WBITS) != Z_OK) throw std::bad_alloc();
    }
    Inflater(const Inflater&) = delete;
    Inflater& operator=(const Inflater&) = delete;
    ~Inflater() { inflateEnd(&stream_); }

    size_t read(std::span<char> out) {
        stream_.next_out = reinterpret_cast<Bytef*>(out.data());
        stream_.avail_out = out.size();
        while (stream_.avail_out > 0) {
            if (stream_.avail_in == 0) {
                stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
                stream_.avail_in = file_.read(input_);
            }
            // Like gzip itself, pass over padding after a member.
            if (between_members_ && (stream_.avail_in == 0 || *stream_.next_in != gzip_magic[0])) break;
            const int status = inflate(&stream_, Z_NO_FLUSH);
            between_members_ = status == Z_STREAM_END;
            if (status == Z_BUF_ERROR) break;
            if (between_members_) {
                inflateReset(&stream_);
            } else if (status != Z_OK) {
                throw Error(fmt::format("cannot read {}: its gzip data is damaged at or before byte {} ({})",
                                        file_.path(), file_.position() - stream_.avail_in,
                                        stream_.msg != nullptr ? stream_.msg : zError(status)));
            }
        }
        const size_t count = out.size() - stream_.avail_out;
        unpacked_ += count;
        if (unpacked_ > limits::gzip_free_bytes) {
            limits::gzip_expansion.check(unpacked_ / (file_.position() - stream_.avail_in));
        }
        return count;
    }

private:
    File& file_;
    z_stream stream_{};
    bool between_members_ = false;
    uint64_t unpacked_ = 0;
    std::array<char, block_size> input_;
};

TextStream::TextStream(File& file) : file_(file) {
    if (file.peek(gzip_magic.size()) == gzip_magic) inflater_ = std::make_unique<Inflater>(file);
    ready_.resize(2);
    ready_.resize(read_stored(ready_));
    if (ready_ == "\xff\xfe") encoding_ = Encoding::utf16_little;
    if (ready_ == "\xfe\xff") encoding_ = Encoding::utf16_big;
    if (encoding_ != Encoding::utf8) ready_.clear();
}

TextStream::~TextStream() = default;

size_t TextStream::read_stored(std::span<char> out) { return inflater_ ? inflater_->read(out) : file_.read(out); }

// In JSON all that is not ASCII lies within strings, where UTF-16 units can be spelled as escapes.
void TextStream::decode_utf16_block() {
    std::string block(block_size, '\0');
    block.resize(read_stored(block));
    const size_t high = encoding_ == Encoding::utf16_little ? 1 : 0;
    for (size_t at = 0; at + 1 < block.size(); at += 2) {
        const unsigned unit = static_cast<uint8_t>(block[at + high]) << 8 | static_cast<uint8_t>(block[at + 1 - high]);
        if (unit < 0x80) {
            ready_ += static_cast<char>(unit);
        } else {
            fmt::format_to(std::back_inserter(ready_), "\\u{:04x}", unit);
        }
    }
}

size_t TextStream::read(std::span<char> out) {
    size_t filled = 0;
    do {
        const size_t count = ready_.copy(out.data() + filled, out.size() - filled);
        ready_.erase(0, count);
        filled += count;
        if (encoding_ == Encoding::utf8) return filled + read_stored(out.subspan(filled));
        if (ready_.empty()) decode_utf16_block();
    } while (filled < out.size() && !ready_.empty());
    return filled;
}

}  // namespace ptk::foreign
