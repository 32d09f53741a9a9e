// An open file, whose failures are Errors that name it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace ptk {

/// How a file is called in anything that may be passed on, which must not hold the user's folders.
std::string name_without_folders(std::string_view path);

class File {
public:
    /// "-" is standard input.
    static File open_to_read(const std::string& path);
    /// For a path that someone else chose: it follows no link, and never waits for a pipe's writer.
    static File open_plain(const std::string& path);
    /// Nothing if it does not exist. Its content is left as it is.
    static std::optional<File> open_to_change(const std::string& path);
    /// Creates the file, or empties it if it exists. A user's file goes through Replacement instead.
    static File replace(const std::string& path);
    /// Nothing if the file exists. It comes locked and, where the file system allows, has `start` in it from the
    /// instant that it exists. Errors call it `name`, if that is given.
    static std::optional<File> create_new(const std::string& path, std::string_view start = {},
                                          const std::string& name = {});

    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    ~File();

    /// Fills `out`, unless the file ends first. Returns how much was read.
    size_t read(std::span<char> out);
    /// The next bytes, up to `size`, which read() will return again. It works on pipes too.
    std::string_view peek(size_t size);
    void write(std::string_view bytes);

    /// False if another process has locked it. The lock lasts until this and every duplicate are closed.
    bool try_lock() const;
    bool is_at(const std::string& path) const;
    /// Another handle, which goes on from the same position.
    File duplicate() const;

    /// What errors call it.
    const std::string& path() const { return path_; }
    /// How much has been read or written.
    uint64_t position() const { return position_; }
    /// Nothing for a pipe or a device.
    std::optional<uint64_t> size() const;
    int descriptor() const { return fd_; }

private:
    File(int fd, std::string path) : fd_(fd), path_(std::move(path)) {}
    /// Nothing if the file exists, or cannot be made in this way.
    static std::optional<File> create_then_name(const std::string& path, std::string_view start,
                                                const std::string& name);
    size_t read_unbuffered(std::span<char> out);

    int fd_ = -1;
    std::string path_;
    std::string peeked_;
    uint64_t position_ = 0;
};

}  // namespace ptk
