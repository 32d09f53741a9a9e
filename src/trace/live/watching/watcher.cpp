#include "trace/live/watching/watcher.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "trace/error.hpp"
#include "trace/live/watching/segment_folder.hpp"

namespace ptk {
namespace {

/// Such an error says nothing about the file, and may pass.
bool is_shortage(int error) { return error == EMFILE || error == ENFILE || error == ENOMEM; }

/// Whether an engine that starts now might find too little room in the folder.
bool is_filling_up(const std::string& folder) {
    constexpr uint64_t ample_bytes = uint64_t{256} << 20;
    struct statvfs room {};
    if (statvfs(folder.c_str(), &room) != 0 || room.f_blocks == 0) return false;
    return room.f_bavail < room.f_blocks / 2 && room.f_bavail * room.f_frsize < ample_bytes;
}

}  // namespace

Engine::Engine(std::unique_ptr<SegmentFile> first, TickClocks& clocks, std::unique_ptr<Sink> own_sink,
               const LiveOptions& options)
    : name(EngineName::of(*first)),
      sink(std::move(own_sink)),
      reader(std::move(first), catalog, clocks, *sink, options) {
    metrics.add_segment(*reader.segments().front().file);
}

Summary Engine::summary() const {
    if (last_summary) return *last_summary;
    Summary summary;
    reader.summarize(summary);
    return summary;
}

void Engine::release() {
    last_metrics = Watcher::read_metrics(*this);
    if (corrupt) return;
    last_summary = summary();
    reader.release_segments();
}

std::optional<std::string> access_problem(const std::string& path) {
    if (faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) == 0 || errno != EACCES) return std::nullopt;
    return fmt::format(
        "cannot read {}: permission denied. Run as the engine's user, or start the engine with "
        "PERTOKEN_GROUP_READABLE=1 and run in its group",
        path);
}

const MetricSet* Watcher::read_metrics(Engine& engine) {
    if (engine.last_summary) return engine.last_metrics;
    const MetricSet* set = engine.corrupt ? nullptr : engine.metrics.read();
    engine.corrupt = set == nullptr;
    return set;
}

Watcher::Engines::iterator Watcher::drop(Engines::iterator entry) {
    const Engine& engine = *entry->second;
    for (const std::string& path : engine.paths) {
        if (engine.corrupt) {
            skipped_.add(path, Skip::corrupt,
                         fmt::format("cannot read the segment {}: it is corrupt or cut short", path));
        } else if (options_.cleans_up) {
            unlink(path.c_str());
        }
    }
    return engines_.erase(entry);
}

bool Watcher::make_room() {
    if (engines_.size() < most_engines) return true;
    const auto oldest = std::ranges::min_element(
        engines_, {}, [](const auto& entry) { return entry.second->gone_ns.value_or(INT64_MAX); });
    if (!oldest->second->gone_ns) return false;
    drop(oldest);
    return true;
}

/// The dead give way to the living, oldest first. Their metrics are still served.
void Watcher::free_folder() {
    std::multimap<int64_t, Engine*> dead;
    for (const auto& [key, engine] : engines_) {
        if (engine->gone_ns && !engine->paths.empty()) dead.emplace(engine->name.start_unix_ns, engine.get());
    }
    for (const auto& [start_ns, engine] : dead) {
        if (!engine->last_summary || !is_filling_up(options_.folder)) continue;
        for (const std::string& path : std::exchange(engine->paths, {})) unlink(path.c_str());
    }
}

void Watcher::adopt(const std::string& path) {
    if (const int failure = failure_of(path); failure != 0) {
        return skipped_.add(path, Skip::not_shared,
                            fmt::format("an engine could not share its telemetry in {}: {}. Make room there, or set "
                                        "PERTOKEN_DIR to another folder on tmpfs",
                                        options_.folder, std::strerror(failure)));
    }
    if (!is_segment_path(path)) return;
    if (const auto problem = access_problem(path)) return skipped_.add(path, Skip::unreadable, *problem);
    try {
        errno = 0;
        auto file = std::make_unique<SegmentFile>(path);
        const uint64_t key = file->header().process_key;
        if (const auto known = engines_.find(key); known != engines_.end()) {
            Engine& engine = *known->second;
            const size_t before = engine.reader.segments().size();
            if (!engine.last_summary) engine.reader.add_segment(std::move(file));
            if (engine.reader.segments().size() != before)
                engine.metrics.add_segment(*engine.reader.segments().back().file);
        } else if (make_room()) {
            const LiveOptions live{options_.assembly, file->header().start_unix_ns < started_unix_ns_, {}, parts_};
            engines_.emplace(key, std::make_unique<Engine>(std::move(file), clocks_, options_.make_sink(), live));
        } else {
            return skipped_.add(path, Skip::too_many,
                                fmt::format("{} has to wait: {} engines are running already", path, most_engines));
        }
        engines_.at(key)->paths.insert(path);
        taken_.insert(path);
        skipped_.forget(path);
    } catch (const Error& error) {
        if (is_shortage(errno)) return skipped_.add(path, Skip::too_many, error.what());
        // One that has just been cleaned up is no fault.
        if (access(path.c_str(), F_OK) == 0) skipped_.add(path, Skip::corrupt, error.what());
    }
}

void Watcher::discover() {
    if (const auto problem = access_problem(options_.folder)) {
        return skipped_.add(options_.folder, Skip::unreadable, *problem);
    }
    errno = 0;
    const std::vector<std::string> paths = list_segment_folder(options_.folder);
    if (paths.empty() && is_shortage(errno)) return;
    std::erase_if(taken_, [&](const std::string& path) { return !std::ranges::binary_search(paths, path); });
    skipped_.keep_only(paths);
    std::vector<std::string> fresh;
    std::ranges::copy_if(paths, std::back_inserter(fresh), [&](const std::string& path) {
        return !taken_.contains(path) && !skipped_.is_hopeless(path);
    });
    // So that a living engine's segment is taken, and not a copy of it.
    std::ranges::stable_partition(fresh, is_in_use);
    for (const std::string& path : fresh) adopt(path);
    if (options_.cleans_up) skipped_.remove_unused(options_.keep_dead_ns);
}

std::chrono::nanoseconds Watcher::poll() {
    const int64_t now_ns = monotonic_ns();
    // The dead are noted first: every segment of theirs exists by then, and so is found.
    std::set<uint64_t> dead;
    for (auto entry = engines_.begin(); entry != engines_.end();) {
        Engine& engine = *entry->second;
        engine.corrupt |=
            std::ranges::any_of(engine.reader.segments(), [](auto& each) { return each.file->truncated(); });
        if (!engine.gone_ns && !engine.reader.alive()) dead.insert(entry->first);
        const bool expired = engine.gone_ns && now_ns - *engine.gone_ns >= options_.keep_dead_ns;
        entry = engine.corrupt || expired ? drop(entry) : std::next(entry);
    }
    discover();
    double fullest = 0;
    for (const auto& [key, engine] : engines_) {
        if (engine->gone_ns) continue;
        if (dead.contains(key)) {
            engine->reader.finish();
            engine->gone_ns = now_ns;
            engine->release();
        } else {
            fullest = std::max(fullest, engine->reader.poll());
        }
    }
    if (options_.cleans_up) free_folder();
    return pace_.next(fullest);
}

}  // namespace ptk
