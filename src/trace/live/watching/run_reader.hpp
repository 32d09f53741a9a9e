// Reads every process of one `pertoken run`, as they come and go.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "trace/live/watching/poll_pace.hpp"
#include "trace/live/watching/process_reader.hpp"

namespace ptk {

class RunReader {
public:
    /// `run` is the processes' PERTOKEN_PRIVATE_RUN. If `owns_files`, each segment is removed once it has been read to
    /// its end.
    RunReader(std::string folder, std::string run, bool owns_files, Sink& sink, const LiveOptions& options = {});

    /// Reads what is new. Returns how soon to call again so that no ring overruns.
    std::chrono::nanoseconds poll();
    /// Reads everything for the last time.
    void finish();

    Summary summary() const;
    const Catalog& catalog() const { return catalog_; }

private:
    void discover();
    void retire(ProcessReader& process);

    std::string folder_;
    std::string run_;
    bool owns_files_;
    Sink& sink_;
    LiveOptions options_;
    SharedCatalog catalog_;
    TickClocks clocks_;
    std::set<std::string> seen_;
    std::map<uint64_t, std::unique_ptr<ProcessReader>> processes_;
    /// Of the processes that have gone, and the segments that could not be read.
    Summary past_;
    PollPace pace_;
};

}  // namespace ptk
