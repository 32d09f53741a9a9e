#include "cli/serve/recording_folder.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <map>

#include "output/words/units.hpp"
#include "trace/recording/writer.hpp"

namespace ptk {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = "pertoken-slow-";

/// Nothing else in the folder is ever counted or deleted.
bool is_ours(const std::string& name) {
    return name.starts_with(prefix) && (name.ends_with(".ptk") || name.ends_with(".ptk.part"));
}

void write(SlowRecording& recording, const std::string& path) {
    unlink(path.c_str());
    std::optional<File> file = File::create_new(path);
    if (!file) throw Error(fmt::format("cannot write {}: it is in use", path));
    RecordingWriter writer{std::move(*file)};
    for (const FlightRecorder::Item& item : recording.capture.items) {
        if (item.is_step) {
            writer.on_step(recording.catalog, *item.step);
        } else {
            writer.on_unattributed(recording.catalog, *item.step);
        }
    }
    writer.on_summary(recording.catalog, recording.summary);
    writer.finish();
}

}  // namespace

RecordingFolder::RecordingFolder(fs::path path, uint64_t budget_bytes)
    : path_(std::move(path)), budget_bytes_(budget_bytes) {
    std::error_code ignored;
    fs::create_directories(path_, ignored);
    if (access((path_ / ".").c_str(), R_OK | W_OK | X_OK) != 0) {
        throw Error(fmt::format("cannot save recordings in {}: {}", path_.string(), std::strerror(errno)));
    }
    shrink_to(budget_bytes_);
}

void RecordingFolder::shrink_to(uint64_t bytes) const {
    // Their names sort by time.
    std::map<fs::path, uint64_t, std::greater<>> files;
    for (const fs::directory_entry& entry : fs::directory_iterator{path_}) {
        std::error_code error;
        const uint64_t size = entry.file_size(error);
        if (!error && is_ours(entry.path().filename())) files[entry.path()] = size;
    }
    uint64_t total = 0;
    for (const auto& [path, size] : files) {
        if ((total += size) > bytes) unlink(path.c_str());
    }
}

std::string RecordingFolder::save(SlowRecording& recording) const {
    const FlightRecorder::Capture& capture = recording.capture;
    const std::tm time = fmt::gmtime((capture.first.end_ns + recording.catalog.unix_offset_ns) / std::nano::den);
    std::string service = recording.engine.shown();
    std::ranges::replace_if(
        service, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
    std::string path =
        path_ / fmt::format("{}{:%Y%m%dT%H%M%S}Z-{}-{}.ptk", prefix, time, service, recording.engine.process);
    if (capture.slowest_ns != 0) {
        recording.summary.notes.push_back(
            fmt::format("The sidecar saved this at {:%F %T} UTC because step {} took {}. See it with --step {}.", time,
                        capture.slowest_index, duration_text(capture.slowest_ns), capture.slowest_index));
    }
    if (capture.first_token_ns != 0) {
        recording.summary.notes.push_back(fmt::format(
            "The sidecar saved this at {:%F %T} UTC because a request waited {} for its first token. See --requests.",
            time, duration_text(capture.first_token_ns)));
    }
    const std::string part = path + ".part";
    try {
        // Someone may have cleared it away since the start.
        fs::create_directories(path_);
        write(recording, part);
        if (const uint64_t size = fs::file_size(part); size > budget_bytes_) {
            throw Error(
                fmt::format("a recording of {} is larger than --disk-budget", bytes_text(static_cast<double>(size))));
        }
        fs::rename(part, path);
    } catch (const std::exception&) {
        unlink(part.c_str());
        throw;
    }
    shrink_to(budget_bytes_);
    return path;
}

}  // namespace ptk
