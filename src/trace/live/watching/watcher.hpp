// Follows every engine that shares a segment in a folder, as they come and go. Each has a catalog and a sink of its
// own, so nothing is left of one that has gone.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "trace/live/watching/engine_metrics.hpp"
#include "trace/live/watching/engine_name.hpp"
#include "trace/live/watching/poll_pace.hpp"
#include "trace/live/watching/process_reader.hpp"
#include "trace/live/watching/skipped_files.hpp"

namespace ptk {

struct Engine {
    Engine(std::unique_ptr<SegmentFile> first, TickClocks& clocks, std::unique_ptr<Sink> own_sink,
           const LiveOptions& options);

    /// Its losses and notes.
    Summary summary() const;
    /// For a dead engine: keeps its last metrics and summary, and closes its files.
    void release();

    const EngineName name;
    const int64_t found_unix_ns = unix_ns();
    const std::unique_ptr<Sink> sink;
    SharedCatalog catalog;
    ProcessReader reader;
    EngineMetrics metrics{name.program};
    /// When it was found dead, and read for the last time.
    std::optional<int64_t> gone_ns;
    bool corrupt = false;
    /// Of its segments, and of any copies of them.
    std::set<std::string> paths;
    /// Both are set by release().
    const MetricSet* last_metrics = nullptr;
    std::optional<Summary> last_summary;
};

struct WatchOptions {
    std::string folder;
    AssemblyOptions assembly;
    /// How long an engine stays after it is found dead.
    int64_t keep_dead_ns = 0;
    /// Whether its segments are then deleted.
    bool cleans_up = false;
    std::function<std::unique_ptr<Sink>()> make_sink;
};

class Watcher {
public:
    static constexpr size_t most_engines = 256;

    explicit Watcher(WatchOptions options) : options_(std::move(options)) {}

    /// Reads what is new. Returns how soon to call again. An engine that has gone stays at least until the next call.
    std::chrono::nanoseconds poll();

    /// An engine's metrics as they are now. Null if it has turned out to be corrupt: the next poll then drops it.
    static const MetricSet* read_metrics(Engine& engine);

    /// By process key.
    using Engines = std::map<uint64_t, std::unique_ptr<Engine>>;
    const Engines& engines() const { return engines_; }
    SkippedFiles& skipped() { return skipped_; }

private:
    void discover();
    void adopt(const std::string& path);
    bool make_room();
    void free_folder();
    Engines::iterator drop(Engines::iterator entry);

    WatchOptions options_;
    int64_t started_unix_ns_ = unix_ns();
    TickClocks clocks_;
    PollPace pace_;
    std::shared_ptr<PartBoard> parts_ = std::make_shared<PartBoard>();
    Engines engines_;
    /// The segments that have been followed and are still there.
    std::set<std::string> taken_;
    SkippedFiles skipped_;
};

/// Why this user cannot read a segment or its folder, and what to do; nothing if it can, or if there is no such file.
std::optional<std::string> access_problem(const std::string& path);

}  // namespace ptk
