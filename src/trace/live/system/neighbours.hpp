// Finds which other process takes an engine's CPUs. Listing every process is slow, so it is done only at the ends of
// windows of about two seconds: one from the engine's start, and others while it is short of CPUs.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "core/platform/cpus.hpp"
#include "trace/live/system/processes.hpp"

namespace ptk {

class Neighbours {
public:
    using List = std::function<std::vector<ProcessState>()>;

    /// The engine's CPUs, in the time since the last of these.
    struct Load {
        platform::CpuSet cpus;
        double others = 0;  ///< all other work on them, seen or not, in CPUs
        bool is_contended = false;
    };

    explicit Neighbours(pid_t engine, List list = list_processes) : engine_(engine), list_(std::move(list)) {}

    void note(int64_t now_ns, const Load& load);
    /// Once the engine has ended. The load is taken to have stayed as it last was.
    void finish(int64_t now_ns);
    /// The name of a process that did much of the other work. There may be none in sight, as in a container.
    std::optional<std::string> culprit() const;

private:
    struct Window {
        int64_t begin_ns = 0;
        std::map<pid_t, int64_t> ran_before_ns{};
        double others_ns = 0;
        bool was_contended = false;
    };

    void advance(int64_t now_ns);
    void open_window(int64_t now_ns, const std::vector<ProcessState>& processes);
    void tally_window(const std::vector<ProcessState>& processes);

    pid_t engine_;
    List list_;
    std::optional<int64_t> noted_ns_;
    Load load_;
    std::optional<Window> window_;
    /// Both cover the same windows, so that they can be compared.
    std::map<std::string, double> taken_ns_;
    double others_ns_ = 0;
};

}  // namespace ptk
