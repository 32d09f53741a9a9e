// An open file, whose failures are Errors that name it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ptk {

class File {
public:
    static File open_to_read(const std::string& path);
    /// For a path that someone else chose: it follows no link, and never waits for a pipe's writer.
    static File open_plain(const std::string& path);
    /// Creates the file, or empties it if it exists. This and create_new() write `start` first. Where the file system
    /// allows, a process that is killed at any instant leaves no file without `start`.
    static File replace(const std::string& path, std::string_view start = {});
    /// Returns nothing if the file exists.
    static std::optional<File> create_new(const std::string& path, std::string_view start = {});

    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    ~File();

    /// Fills `out`, unless the file ends first. Returns how much was read.
    size_t read(std::span<char> out);
    /// The next bytes, up to `size`, which read() will return again. It works on pipes too.
    std::string_view peek(size_t size);
    void write(std::string_view bytes);

    const std::string& path() const { return path_; }
    /// How much has been read or written.
    uint64_t position() const { return position_; }
    /// Nothing for a pipe or a device.
    std::optional<uint64_t> size() const;
    int descriptor() const { return fd_; }

private:
    File(int fd, std::string path) : fd_(fd), path_(std::move(path)) {}
    /// Nothing if the file exists, or cannot be made in this way.
    static std::optional<File> create_then_name(const std::string& path, std::string_view start);
    size_t read_unbuffered(std::span<char> out);

    int fd_ = -1;
    std::string path_;
    std::string peeked_;
    uint64_t position_ = 0;
};

}  // namespace ptk
