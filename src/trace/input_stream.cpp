#include "trace/input_stream.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <new>

#include "trace/error.hpp"
#include "trace/limits.hpp"

namespace ptk {
namespace {

constexpr size_t stored_block_bytes = size_t{64} * 1024;

/// Folders, and the "._" files in which macOS's archivers keep a file's attributes.
bool holds_no_data(archive_entry* entry) {
    const char* name = archive_entry_pathname(entry);
    return archive_entry_filetype(entry) != AE_IFREG ||
           (name != nullptr && std::filesystem::path{name}.filename().native().starts_with("._"));
}

}  // namespace

InputStream::InputStream(const std::string& path)
    : file_(File::open_to_read(path)),
      gzip_(gzdopen(fcntl(file_.descriptor(), F_DUPFD_CLOEXEC, 0), "rb"), gzclose),
      block_(stored_block_bytes, '\0'),
      archive_(archive_read_new(), archive_read_free) {
    if (gzip_ == nullptr || archive_ == nullptr) throw std::bad_alloc{};
    gzbuffer(gzip_.get(), stored_block_bytes / 2);
    for (const auto support :
         {archive_read_support_filter_bzip2, archive_read_support_filter_xz, archive_read_support_filter_zstd,
          archive_read_support_format_empty, archive_read_support_format_raw, archive_read_support_format_tar,
          archive_read_support_format_zip_streamable}) {
        support(archive_.get());
    }
    if (archive_read_open(archive_.get(), this, nullptr, read_block, nullptr) != ARCHIVE_OK) fail();
}

InputStream::~InputStream() = default;

ssize_t InputStream::read_block(archive* /*reader*/, void* self, const void** block) {
    InputStream& stream = *static_cast<InputStream*>(self);
    *block = stream.block_.data();
    const int count = gzread(stream.gzip_.get(), stream.block_.data(), stored_block_bytes);
    if (count >= 0) return count;
    int code = 0;
    gzerror(stream.gzip_.get(), &code);
    stream.gzip_failure_ = code == Z_ERRNO ? std::strerror(errno) : "its gzip data is damaged";
    return ARCHIVE_FATAL;
}

void InputStream::fail() const {
    if (!gzip_failure_.empty()) throw Error(fmt::format("cannot read {}: {}", path(), gzip_failure_));
    const char* reason = archive_error_string(archive_.get());
    throw Error(fmt::format("cannot unpack {}: it is damaged, cut off or encrypted ({})", path(),
                            reason != nullptr ? reason : "no reason given"));
}

bool InputStream::next_file() {
    peeked_.clear();
    position_ = 0;
    for (archive_entry* entry = nullptr;;) {
        const int status = archive_read_next_header(archive_.get(), &entry);
        if (status == ARCHIVE_EOF) return false;
        // A warning is about a name that this locale cannot spell.
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail();
        if (!holds_no_data(entry)) return true;
    }
}

size_t InputStream::unpack(std::span<char> out) {
    size_t filled = 0;
    while (filled < out.size()) {
        const ssize_t count = archive_read_data(archive_.get(), out.data() + filled, out.size() - filled);
        if (count < 0) fail();
        if (count == 0) break;
        filled += static_cast<size_t>(count);
    }
    unpacked_ += filled;
    if (const off_t stored = unpacked_ > limits::always_unpacked_bytes ? gzoffset(gzip_.get()) : 0; stored > 0) {
        limits::expansion.check(unpacked_ / static_cast<uint64_t>(stored));
    }
    return filled;
}

size_t InputStream::read(std::span<char> out) {
    size_t filled = peeked_.copy(out.data(), out.size());
    peeked_.erase(0, filled);
    filled += unpack(out.subspan(filled));
    position_ += filled;
    return filled;
}

std::string_view InputStream::peek(size_t size) {
    if (const size_t held = peeked_.size(); held < size) {
        peeked_.resize(size);
        peeked_.resize(held + unpack(std::span{peeked_}.subspan(held)));
    }
    return std::string_view{peeked_}.substr(0, size);
}

bool InputStream::is_packed() const {
    return gzdirect(gzip_.get()) == 0 || archive_filter_count(archive_.get()) > 1 ||
           archive_format(archive_.get()) != ARCHIVE_FORMAT_RAW;
}

std::optional<double> InputStream::share_read() const {
    const uint64_t size = file_.size().value_or(0);
    if (size == 0) return std::nullopt;
    return static_cast<double>(gzoffset(gzip_.get())) / static_cast<double>(size);
}

}  // namespace ptk
