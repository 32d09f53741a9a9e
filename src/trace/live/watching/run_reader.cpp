#include "trace/live/watching/run_reader.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "trace/error.hpp"
#include "trace/live/watching/segment_folder.hpp"

namespace ptk {

RunReader::RunReader(std::string folder, std::string run, bool owns_files, Sink& sink, const LiveOptions& options)
    : folder_(std::move(folder)), run_(std::move(run)), owns_files_(owns_files), sink_(sink), options_(options) {
    options_.parts = std::make_shared<PartBoard>();
    for (const std::string_view name : loss_names) past_.losses.emplace(name, 0);
}

void RunReader::discover() {
    for (const std::string& path : list_segment_folder(folder_, run_)) {
        const int failure = failure_of(path);
        if ((failure == 0 && !is_segment_path(path)) || !seen_.insert(path).second) continue;
        if (failure != 0) {
            ++past_.losses[std::string{name_of(Loss::segment_full)}];
            add_note(past_, fmt::format("A process could not share its telemetry ({}), and ran unobserved. Make room "
                                        "in shared memory, or set PERTOKEN_DIR to another folder on tmpfs.",
                                        std::strerror(failure)));
            continue;
        }
        try {
            auto file = std::make_unique<SegmentFile>(path);
            const uint64_t key = file->header().process_key;
            if (const auto known = processes_.find(key); known != processes_.end()) {
                known->second->add_segment(std::move(file));
            } else {
                processes_[key] = std::make_unique<ProcessReader>(std::move(file), catalog_, clocks_, sink_, options_);
            }
        } catch (const Error& error) {
            ++past_.losses[std::string{name_of(Loss::corrupt_input)}];
            add_note(past_, fmt::format("A process was left out: {}.", error.what()));
        }
    }
}

void RunReader::retire(ProcessReader& process) {
    process.finish();
    process.summarize(past_);
    if (!owns_files_) return;
    for (const ProcessReader::Segment& segment : process.segments()) {
        if (unlink(segment.file->path().c_str()) == 0) seen_.erase(segment.file->path());
    }
}

std::chrono::nanoseconds RunReader::poll() {
    // The dead are noted first: every segment of theirs exists by then, and so is found.
    std::vector<uint64_t> gone;
    for (const auto& [key, process] : processes_) {
        if (!process->alive()) gone.push_back(key);
    }
    discover();
    for (const uint64_t key : gone) retire(*processes_.extract(key).mapped());
    double fullest = 0;
    for (const auto& [key, process] : processes_) fullest = std::max(fullest, process->poll());
    return pace_.next(fullest);
}

void RunReader::finish() {
    discover();
    for (const auto& [key, process] : processes_) {
        if (process->alive()) {
            const Process& running = catalog_.processes[process->process()];
            add_note(past_, fmt::format("{} (pid {}) was still running when the recording ended.", running.program,
                                        running.pid));
        }
        retire(*process);
    }
    processes_.clear();
}

Summary RunReader::summary() const {
    Summary summary = past_;
    for (const auto& [key, process] : processes_) process->summarize(summary);
    return summary;
}

}  // namespace ptk
