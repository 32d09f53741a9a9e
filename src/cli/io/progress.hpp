// A line on the terminal that shows how far a long job has come.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace ptk {

/// It shows nothing unless stderr is a terminal and the job is slow, and it leaves nothing behind.
class ProgressLine {
public:
    explicit ProgressLine(const std::string& path);
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine();

    /// Cheap enough to call for every step.
    void update(std::string_view stage, std::optional<double> share);
    /// Likewise, with a line of the caller's own. It is made only when it is due, and is cut to the terminal's width.
    void show(const std::function<std::string()>& line);

private:
    using Clock = std::chrono::steady_clock;

    std::string name_;
    bool on_terminal_;
    bool shown_ = false;
    Clock::time_point start_ = Clock::now();
    Clock::time_point due_;
};

}  // namespace ptk
