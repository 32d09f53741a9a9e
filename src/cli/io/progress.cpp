#include "cli/io/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "core/base/text.hpp"
#include "output/text/terminal.hpp"

namespace ptk {
namespace {

using namespace std::chrono_literals;

constexpr auto first_delay = 500ms;
constexpr auto redraw_interval = 100ms;
constexpr const char* clear_line = "\r\x1b[K";
/// A line that wraps cannot be redrawn.
constexpr size_t max_name_size = 40;

std::string short_name(std::string_view path) {
    Text text;
    std::string_view name = text.printable(path.substr(path.rfind('/') + 1)).view();
    if (name.size() <= max_name_size) return std::string{name};
    name.remove_prefix(name.size() - max_name_size);
    while ((name.front() & 0xc0) == 0x80) name.remove_prefix(1);
    return fmt::format("...{}", name);
}

}  // namespace

ProgressLine::ProgressLine(const std::string& path)
    : name_(short_name(path)), on_terminal_(can_draw_on(STDERR_FILENO)), due_(start_ + first_delay) {}

ProgressLine::~ProgressLine() {
    if (shown_) std::fputs(clear_line, stderr);
}

void ProgressLine::update(std::string_view stage, std::optional<double> share) {
    if (!on_terminal_) return;
    show([&] {
        const std::string amount = share ? fmt::format("{:.0f}%", std::min(*share, 1.0) * 100)
                                         : fmt::format("{} s", (Clock::now() - start_) / 1s);
        return fmt::format("{} {}: {}", stage, name_, amount);
    });
}

void ProgressLine::show(const std::function<std::string()>& line) {
    const auto now = Clock::now();
    if (!on_terminal_ || now < due_) return;
    due_ = now + redraw_interval;
    shown_ = true;
    std::fputs((clear_line + shortened(line(), Terminal::of(STDERR_FILENO).width - 1)).c_str(), stderr);
}

}  // namespace ptk
