// The name of one `pertoken run`, and its files in the segment folder.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/attach/attach.hpp"

namespace ptk {

class RunFiles {
public:
    RunFiles();
    RunFiles(const RunFiles&) = delete;
    RunFiles& operator=(const RunFiles&) = delete;
    /// Removes the files, unless an enclosing run still has to read them.
    ~RunFiles();

    const std::string& folder() const { return folder_; }
    /// A nested run's name begins with that of the run around it, so both read its segments.
    const std::string& name() const { return name_; }
    bool outermost() const { return outermost_; }

    /// What attaches the probes to a program, and makes it part of this run.
    Variables variables() const;

    /// The executables that left a link with this suffix (core/segment/layout.hpp).
    std::vector<std::string> programs(std::string_view suffix) const;

private:
    std::string folder_;
    std::string name_;
    bool outermost_;
};

}  // namespace ptk
