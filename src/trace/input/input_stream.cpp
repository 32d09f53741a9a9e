#include "trace/input/input_stream.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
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
      path_(file_->path()),
      gzip_(gzdopen(fcntl(file_->descriptor(), F_DUPFD_CLOEXEC, 0), "rb"), gzclose),
      archive_(archive_read_new(), archive_read_free) {
    if (gzip_ == nullptr || archive_ == nullptr) throw std::bad_alloc{};
    gzbuffer(gzip_.get(), stored_block_bytes / 2);
    archive_read_support_format_tar(archive_.get());
    archive_read_support_format_zip_streamable(archive_.get());
    open();
}

InputStream::InputStream(Member member)
    : outer_(&member.archive),
      path_(outer_->path() + '/' + outer_->member_name_),
      gzip_(nullptr, gzclose),
      archive_(archive_read_new(), archive_read_free) {
    if (archive_ == nullptr) throw std::bad_alloc{};
    archive_read_support_filter_gzip(archive_.get());
    open();
}

InputStream::~InputStream() = default;

void InputStream::open() {
    block_.resize(stored_block_bytes);
    for (const auto support :
         {archive_read_support_filter_bzip2, archive_read_support_filter_xz, archive_read_support_filter_zstd,
          archive_read_support_format_empty, archive_read_support_format_raw}) {
        support(archive_.get());
    }
    if (archive_read_open(archive_.get(), this, nullptr, read_block, nullptr) != ARCHIVE_OK) fail();
}

ssize_t InputStream::read_block(archive* /*reader*/, void* self, const void** block) {
    InputStream& stream = *static_cast<InputStream*>(self);
    *block = stream.block_.data();
    try {
        if (stream.outer_ != nullptr) return static_cast<ssize_t>(stream.outer_->read(stream.block_));
        const int count = gzread(stream.gzip_.get(), stream.block_.data(), stored_block_bytes);
        if (count >= 0) return count;
        int code = 0;
        gzerror(stream.gzip_.get(), &code);
        throw Error(fmt::format("cannot read {}: {}", stream.path(),
                                code == Z_ERRNO ? std::strerror(errno) : "its gzip data is damaged"));
    } catch (const std::exception&) {
        stream.failure_ = std::current_exception();
        return ARCHIVE_FATAL;
    }
}

void InputStream::fail() const {
    if (failure_) std::rethrow_exception(failure_);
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
        if (holds_no_data(entry)) continue;
        const char* name = archive_entry_pathname(entry);
        member_name_ = name != nullptr ? name : "(a file)";
        return true;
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
    if (outer_ != nullptr) outer_->unpacked_by_members_ += filled;
    const uint64_t unpacked = std::max(unpacked_, stored().unpacked_by_members_);
    if (const off_t packed = unpacked > limits::always_unpacked_bytes ? gzoffset(stored().gzip_.get()) : 0;
        packed > 0) {
        limits::expansion.check(unpacked / static_cast<uint64_t>(packed));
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

bool InputStream::is_archive() const { return archive_format(archive_.get()) != ARCHIVE_FORMAT_RAW; }

bool InputStream::is_packed() const {
    return outer_ != nullptr || gzdirect(gzip_.get()) == 0 || archive_filter_count(archive_.get()) > 1 || is_archive();
}

std::optional<std::string> InputStream::direct_path() const {
    if (!file_ || is_packed() || !file_->size() || !file_->is_at(path_)) return std::nullopt;
    return path_;
}

std::optional<double> InputStream::share_read() const {
    const std::optional<File>& file = stored().file_;
    const uint64_t size = file ? file->size().value_or(0) : 0;
    if (size == 0) return std::nullopt;
    return static_cast<double>(gzoffset(stored().gzip_.get())) / static_cast<double>(size);
}

}  // namespace ptk
