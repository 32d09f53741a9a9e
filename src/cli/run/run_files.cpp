#include "cli/run/run_files.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <random>

#include "core/platform/platform.hpp"
#include "core/segment/layout.hpp"
#include "trace/error.hpp"
#include "trace/live/watching/segment_folder.hpp"

namespace ptk {

RunFiles::RunFiles()
    // Absolute, since the program may change its directory.
    : folder_(std::filesystem::absolute(platform::segment_folder())),
      name_(platform::environment("PERTOKEN_PRIVATE_RUN")),
      outermost_(name_.empty()) {
    std::random_device random;
    name_ += fmt::format("r{:08x}{:04x}", random(), random() & 0xffff);
    mkdir(folder_.c_str(), S_IRWXU);
    if (access((folder_ + "/.").c_str(), R_OK | W_OK | X_OK) != 0) {
        throw Error(
            fmt::format("cannot share telemetry in {}: {}. Set PERTOKEN_DIR to a folder on tmpfs that you can write",
                        folder_, std::strerror(errno)));
    }
}

RunFiles::~RunFiles() {
    if (!outermost_) return;
    for (const std::string& path : list_segment_folder(folder_, name_)) unlink(path.c_str());
}

Variables RunFiles::variables() const {
    std::string libraries = library_folder();
    if (!can_be_listed(libraries)) {
        const std::string link = fmt::format("{}/{}{}-libraries", folder_, segment_prefix, name_);
        if (!can_be_listed(link) || symlink(libraries.c_str(), link.c_str()) != 0) {
            throw Error(
                fmt::format("cannot load the probes from {}: install pertoken in a folder whose path has no space, "
                            "colon or dollar sign",
                            libraries));
        }
        libraries = link;
    }
    Variables variables = attach_variables(libraries);
    variables["PERTOKEN_DIR"] = folder_;
    variables["PERTOKEN_PRIVATE_RUN"] = name_;
    return variables;
}

std::vector<std::string> RunFiles::programs(std::string_view suffix) const {
    std::vector<std::string> programs;
    for (const std::string& path : list_segment_folder(folder_, name_)) {
        std::error_code error;
        if (path.ends_with(suffix)) programs.push_back(std::filesystem::read_symlink(path, error));
    }
    return programs;
}

}  // namespace ptk
