#include "trace/live/watching/segment_folder.hpp"

#include <dirent.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "core/segment/layout.hpp"

namespace ptk {

std::vector<std::string> list_segment_folder(const std::string& folder, std::string_view run) {
    std::vector<std::string> paths;
    const std::unique_ptr<DIR, int (*)(DIR*)> listing{opendir(folder.c_str()), closedir};
    if (listing == nullptr) return paths;
    const std::string prefix = std::string{segment_prefix}.append(run);
    while (const dirent* entry = readdir(listing.get())) {
        if (std::string_view{entry->d_name}.starts_with(prefix)) paths.push_back(folder + '/' + entry->d_name);
    }
    std::sort(paths.begin(), paths.end());
    return paths;
}

bool is_segment_path(std::string_view path) { return path.ends_with(segment_suffix); }

int failure_of(std::string_view path) {
    const std::string_view ending = path.substr(std::min(path.rfind('.'), path.size()));
    int error = 0;
    if (ending.starts_with(segment_failed_suffix)) {
        std::from_chars(ending.data() + segment_failed_suffix.size(), ending.data() + ending.size(), error);
    }
    return error;
}

}  // namespace ptk
