// An output that harms no existing file unless it is completed, and that only one process at a time can claim.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "trace/file.hpp"

namespace ptk {

/// It is written beside its place, as NAME.NUMBER.part, and moved there by commit(). A pipe or a device is written as
/// it is. Failures are Errors that name the file.
class Replacement {
public:
    /// `start` is written first. A file that has one can be read while it grows, so it takes a vacant place at once.
    explicit Replacement(const std::string& path, std::string_view start = {});
    /// Nothing if the file exists.
    static std::optional<Replacement> of_nothing(const std::string& path, std::string_view start);

    Replacement(Replacement&& other) noexcept;
    Replacement& operator=(Replacement&&) = delete;
    /// Removes what was written, unless it was committed or kept.
    ~Replacement();

    File& file() { return *file_; }
    /// Whether an earlier file still has the place.
    bool has_predecessor() const { return predecessor_.has_value(); }

    void commit();
    /// Leaves what was written where it is now, and returns that path.
    std::string keep();

private:
    Replacement() = default;
    bool create(const std::string& path, std::string_view start, const std::string& name);
    bool claim_predecessor(const std::string& path);

    std::optional<File> file_;
    /// It is held open for its lock.
    std::optional<File> predecessor_;
    std::string target_;
    /// Where the bytes are until they are committed or kept.
    std::string provisional_;
};

}  // namespace ptk
