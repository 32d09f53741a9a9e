// The bytes of a file that the user gave, unpacked. It may be plain; compressed by gzip, zstd, xz or bzip2; or in a
// zip or tar archive.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "trace/file.hpp"

struct archive;
struct gzFile_s;

namespace ptk {

/// Its failures are Errors that name the file, or PastLimit.
class InputStream {
public:
    /// The current file of an archive, which may be compressed in its turn.
    struct Member {
        InputStream& archive;
    };

    explicit InputStream(const std::string& path);
    explicit InputStream(Member member);
    InputStream(const InputStream&) = delete;
    InputStream& operator=(const InputStream&) = delete;
    ~InputStream();

    /// Goes to the next file of an archive. Anything else counts as an archive of one file, or of none if it is empty.
    bool next_file();

    /// Fills `out`, unless the current file ends first. Returns how much was read. Gzip data that is cut off just ends.
    size_t read(std::span<char> out);
    /// The next bytes, up to `size`, which read() will return again.
    std::string_view peek(size_t size);

    /// For a member, the archive's path and its name in there.
    const std::string& path() const { return path_; }
    /// Call it after next_file().
    bool is_archive() const;
    /// A path that opens the same bytes, if they are stored as they are, in a plain file.
    std::optional<std::string> direct_path() const;
    /// How much of the current file has been read.
    uint64_t position() const { return position_; }
    /// Whether positions differ from those in the file as it is stored.
    bool is_packed() const;
    /// How much of the stored file has been read. Nothing for a pipe.
    std::optional<double> share_read() const;

private:
    void open();
    const InputStream& stored() const { return outer_ != nullptr ? *outer_ : *this; }
    static ssize_t read_block(archive* reader, void* self, const void** block);
    size_t unpack(std::span<char> out);
    [[noreturn]] void fail() const;

    InputStream* outer_ = nullptr;
    std::optional<File> file_;
    std::string path_;
    std::string member_name_;
    /// zlib comes first, and passes anything but gzip data through. libarchive reads gzip too, but it ignores the
    /// checksum, and drops the last 64 KB of a file that is cut off.
    std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> gzip_;
    std::string block_;
    /// What went wrong in read_block(), which cannot throw through libarchive.
    std::exception_ptr failure_;
    std::unique_ptr<archive, int (*)(archive*)> archive_;
    std::string peeked_;
    uint64_t position_ = 0;
    uint64_t unpacked_ = 0;
    uint64_t unpacked_by_members_ = 0;
};

}  // namespace ptk
