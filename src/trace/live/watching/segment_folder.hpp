// Finds segments in the folder where engines share them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ptk {

/// The paths of pertoken's files in `folder`: all of them, or those of one run and the runs nested in it. A folder
/// that cannot be listed has none.
std::vector<std::string> list_segment_folder(const std::string& folder, std::string_view run = {});

bool is_segment_path(std::string_view path);

/// The errno for which a process could not share its segment, if `path` is the marker that it left; otherwise 0.
int failure_of(std::string_view path);

}  // namespace ptk
