// pertoken top: watches the engines that are running.
#include <fmt/chrono.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <tuple>

#include "cli/attach/attach.hpp"
#include "cli/io/printing.hpp"
#include "cli/io/stop_signals.hpp"
#include "cli/options/quantities.hpp"
#include "cli/top/intervals.hpp"
#include "cli/top/screen.hpp"
#include "cli/verbs/verb.hpp"
#include "core/platform/platform.hpp"
#include "output/monitoring/top_view.hpp"
#include "output/words/units.hpp"
#include "trace/live/watching/watcher.hpp"

namespace ptk {
namespace {

constexpr int64_t second = 1'000'000'000;

struct TopArguments {
    int64_t interval_ns = second;
    uint64_t count = UINT64_MAX;
    uint64_t pid = 0;
};

std::vector<EngineView> next_views(const Watcher& watcher, uint64_t pid) {
    std::vector<EngineView> views;
    for (const auto& [key, engine] : watcher.engines()) {
        EngineView view = Intervals::of(*engine).next(*engine);
        if (!engine->corrupt && (pid == 0 || pid == engine->name.pid)) views.push_back(std::move(view));
    }
    std::ranges::sort(views, {},
                      [](const EngineView& view) { return std::tie(view.ended, view.name.shown(), view.name.pid); });
    return views;
}

std::string no_engine_text(uint64_t pid) {
    return fmt::format("No engine{} shares its telemetry in {}. {}", pid != 0 ? fmt::format(" with pid {}", pid) : "",
                       platform::segment_folder(), how_to_attach);
}

void draw(Screen& screen, const std::optional<std::vector<EngineView>>& views, const SkippedFiles& skipped,
          uint64_t pid) {
    const Terminal terminal = Terminal::of(STDOUT_FILENO);
    std::string text = "\n";
    for (const auto& [path, entry] : skipped.entries()) text += terminal.wrapped("skipped  ", printable(entry.message));
    if (views)
        text += views->empty() ? terminal.wrapped("", printable(no_engine_text(pid))) : top_screen(*views, terminal);
    screen.draw(fmt::format("{}: {}. q quits", terminal.bold("pertoken top"),
                            views ? counted(views->size(), "engine") : "measuring"),
                text);
}

void print_lines(const std::vector<EngineView>& views, SkippedFiles& skipped, uint64_t pid, bool is_first) {
    for (const std::string& message : skipped.take_news()) complain(message);
    if (views.empty() && is_first) complain(no_engine_text(pid));
    const std::tm now = fmt::gmtime(unix_ns() / second);
    for (const EngineView& view : views) print(stdout, fmt::format("time={:%FT%T}Z {}", now, top_line(view)));
}

int top(const TopArguments& arguments) {
    Watcher watcher{
        {.folder = platform::segment_folder(),
         .assembly = {.hold_times = {.least_ns = second / 4, .quiet_ns = second}, .end_paused_after_ns = second},
         .keep_dead_ns = 10 * second + arguments.interval_ns,
         .make_sink = [] { return std::make_unique<Intervals>(); }}};
    catch_stop_signals();
    std::optional<Screen> screen;
    std::optional<std::vector<EngineView>> views;
    if (Screen::available()) draw(screen.emplace(), views, watcher.skipped(), arguments.pid);
    int64_t due_ns = monotonic_ns() + arguments.interval_ns;
    for (uint64_t shown = 0; !stop_requested();) {
        std::chrono::nanoseconds pause = watcher.poll();
        for (const auto& [key, engine] : watcher.engines()) Intervals::of(*engine).start(*engine);
        const bool is_due = monotonic_ns() >= due_ns;
        if (is_due) {
            due_ns = monotonic_ns() + arguments.interval_ns;
            views = next_views(watcher, arguments.pid);
            if (screen) {
                watcher.skipped().take_news();
                draw(*screen, views, watcher.skipped(), arguments.pid);
            } else {
                print_lines(*views, watcher.skipped(), arguments.pid, shown == 0);
            }
            if (++shown == arguments.count) break;
        }
        pause = std::min(pause, std::chrono::nanoseconds{std::max<int64_t>(due_ns - monotonic_ns(), 0)});
        if (!screen) {
            sleep_unless_signalled(pause);
        } else if (const Screen::Input input = screen->wait(pause); input == Screen::Input::quit) {
            break;
        } else if (input == Screen::Input::redraw) {
            draw(*screen, views, watcher.skipped(), arguments.pid);
        }
    }
    return 0;
}

}  // namespace

Verb top_verb() {
    const auto arguments = std::make_shared<TopArguments>();
    return {
        .name = "top",
        .summary = "Watch the engines that are running. Into a pipe, print a line for each at every update",
        .examples =
            "  pertoken top\n"
            "  pertoken top --interval 10s >> engines.log\n",
        .options =
            {
                time_option("--interval", arguments->interval_ns, "The time between updates. By default, 1s"),
                {"--count", "N", "Stop after N updates",
                 [arguments](const std::string& text) { arguments->count = parse_number("--count", text, 1); }},
                {"--pid", "PID", "Only this engine",
                 [arguments](const std::string& text) { arguments->pid = parse_number("--pid", text, 1); }},
            },
        .run = [arguments] { return top(*arguments); },
    };
}

}  // namespace ptk
