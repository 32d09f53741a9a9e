#include "trace/recording/reader.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "trace/recording/chunk_decoder.hpp"

namespace ptk {

using namespace recording;

namespace {

constexpr size_t first_read_bytes = 1 << 20;

uint32_t little_endian(const char* bytes) {
    uint32_t value = 0;
    for (size_t i = 0; i < sizeof value; ++i) value |= uint32_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
    return value;
}

void read_header(InputStream& file) {
    std::array<char, header_bytes> header{};
    if (file.read(header) < header.size()) {
        throw Error(fmt::format("{} is a recording that was cut off within its first {} bytes, and holds nothing",
                                file.path(), header.size()));
    }
    if (const uint32_t found = little_endian(header.data() + magic.size()); found == 0 || found > version) {
        throw Error(fmt::format("{} is a recording of format version {}, and this pertoken reads version {}. {}",
                                file.path(), found, version,
                                found > version ? "Open it with a newer pertoken" : "Its header is damaged"));
    }
}

class ChunkReader {
public:
    explicit ChunkReader(InputStream& file) : file_(file) {
        if (context_ == nullptr) throw std::bad_alloc{};
    }

    /// The next chunk, decompressed, or nothing if the file ends before it does. Throws Malformed.
    std::optional<std::string_view> next() {
        std::array<char, sizeof(uint32_t)> prefix{};
        if (file_.read(prefix) < prefix.size()) return std::nullopt;
        const size_t size = little_endian(prefix.data());
        if (size > max_chunk_bytes) malformed("a chunk is larger than any that pertoken writes");
        // The file may be cut off, so memory is taken only as its bytes arrive.
        for (size_t held = 0; held < size; held = frame_.size()) {
            frame_.resize(std::min(size, std::max(2 * held, first_read_bytes)));
            if (file_.read(std::span{frame_}.subspan(held)) < frame_.size() - held) return std::nullopt;
        }

        const unsigned long long content = ZSTD_getFrameContentSize(frame_.data(), size);
        if (content == ZSTD_CONTENTSIZE_UNKNOWN || content == ZSTD_CONTENTSIZE_ERROR) {
            malformed("a chunk's header is not one that pertoken writes");
        }
        if (content > std::min(max_chunk_bytes, max_expansion * size)) {
            malformed("a chunk unpacks to more than any that pertoken writes");
        }
        chunk_.resize(content);
        const size_t result = ZSTD_decompressDCtx(context_.get(), chunk_.data(), content, frame_.data(), size);
        if (ZSTD_isError(result) != 0) malformed(ZSTD_getErrorName(result));
        return chunk_;
    }

private:
    InputStream& file_;
    std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
    std::string frame_;
    std::string chunk_;
};

/// Why a file could not be read to its end.
struct Fault {
    std::string_view kind;
    std::string cause;
};

template <class Read>
std::optional<Fault> fault_of(Read&& read) {
    try {
        read();
    } catch (const Malformed& error) {
        return Fault{"is damaged", error.what()};
    } catch (const PastLimit& error) {
        return Fault{"passes a limit", error.what()};
    }
    return std::nullopt;
}

}  // namespace

bool is_recording(InputStream& file) {
    const std::string_view start = file.peek(magic.size());
    return !start.empty() && magic.starts_with(start);
}

void read_recording(InputStream& file, Sink& sink, const OnProgress& on_progress) {
    read_header(file);
    ChunkReader chunks{file};
    TimeGuard guard{sink};
    ChunkDecoder decoder{guard};
    uint64_t whole = file.position();
    const auto fault = fault_of([&] {
        for (; const auto chunk = chunks.next(); whole = file.position()) {
            decoder.decode(*chunk);
            tell_position(on_progress, file);
        }
    });
    Summary summary;
    const auto summary_fault = fault_of([&] { summary = decoder.read_summary(); });
    const bool shows_nothing = !guard.has_passed_any() && summary == Summary{};
    if (const auto& first = fault ? fault : summary_fault; first && shows_nothing) {
        throw Error(fmt::format("cannot read {}: the recording {} before its first step ({})", file.path(), first->kind,
                                first->cause));
    }
    if (summary_fault) {
        ++summary.losses[std::string{name_of(Loss::corrupt_input)}];
        summary.notes.push_back(
            fmt::format("The recording {} in its metrics, losses and notes ({}). They are left out.",
                        summary_fault->kind, summary_fault->cause));
    }
    if (decoder.has_newer_parts()) {
        summary.notes.emplace_back(
            "A newer pertoken made this recording. What this one does not know is left out, or shown as the line host "
            "or the phase other.");
    }
    if (fault) {
        ++summary.losses[std::string{name_of(Loss::corrupt_input)}];
        summary.notes.push_back(fmt::format("The recording {} after byte {} ({}). What comes before is shown.",
                                            fault->kind, whole, fault->cause));
    } else if (!decoder.ended()) {
        ++summary.losses["cut_off"];
        summary.notes.push_back(fmt::format(
            "The recording is cut off after byte {}, or is still being written. What comes before is shown.", whole));
    }
    sink.on_summary(decoder.catalog(), summary);
}

}  // namespace ptk
