#include "cli/top/screen.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <vector>

#include "cli/io/printing.hpp"
#include "cli/io/stop_signals.hpp"
#include "output/text/terminal.hpp"

namespace ptk {
namespace {

// The alternate screen, the cursor, and the wrapping of long lines.
constexpr const char* take_over = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr const char* give_back = "\x1b[?7h\x1b[?25h\x1b[?1049l";
constexpr size_t usual_rows = 24;

std::atomic<bool> resized;
std::atomic<bool> asked_to_suspend;

void on_signal(int signal, void (*handler)(int)) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
}

bool is_in_background() {
    const pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

void put(const char* sequence) {
    std::fputs(sequence, stdout);
    std::fflush(stdout);
}

}  // namespace

bool Screen::available() { return can_draw_on(STDOUT_FILENO); }

Screen::Screen() {
    on_signal(SIGWINCH, [](int) { resized = true; });
    enter();
}

void Screen::enter() {
    on_signal(SIGTSTP, [](int) { asked_to_suspend = true; });
    // In the background the modes are those of the shell's line editor, and not the ones to put back.
    if (is_in_background() && !stop_requested()) raise(SIGTTOU);
    has_keys_ = !is_in_background() && tcgetattr(STDIN_FILENO, &saved_) == 0;
    if (has_keys_) {
        termios keys = saved_;
        keys.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
        keys.c_cc[VMIN] = 1;
        keys.c_cc[VTIME] = 0;
        tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    }
    put(take_over);
}

void Screen::leave() {
    put(give_back);
    if (has_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &saved_);
    on_signal(SIGTSTP, SIG_DFL);
}

void Screen::draw(std::string_view heading, std::string_view text) {
    winsize size{};
    const size_t rows = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row != 0 ? size.ws_row : usual_rows;
    std::vector<std::string_view> lines;
    for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
        lines.push_back(text.substr(0, end));
    }
    const size_t shown = std::min(lines.size(), rows - 1);
    first_line_ = std::min(first_line_, lines.size() - shown);
    std::string out = "\x1b[H\x1b[2K";
    out.append(heading).append(shown < lines.size() ? ", arrows scroll" : "");
    for (size_t i = 0; i < shown; ++i) out.append("\r\n\x1b[2K").append(lines[first_line_ + i]);
    if (shown + 1 < rows) out += "\r\n\x1b[J";
    print(stdout, out);
}

Screen::Input Screen::read_keys() {
    std::array<char, 64> bytes{};
    const ssize_t size = read(STDIN_FILENO, bytes.data(), bytes.size());
    if (size <= 0) return Input::quit;
    // An arrow's sequence ends in A or B.
    for (const char key : std::string_view{bytes.data(), static_cast<size_t>(size)}) {
        if (key == 'q') return Input::quit;
        if (key == 'j' || key == 'B') ++first_line_;
        if ((key == 'k' || key == 'A') && first_line_ != 0) --first_line_;
    }
    return Input::redraw;
}

Screen::Input Screen::wait(std::chrono::nanoseconds time) {
    pollfd keys{has_keys_ ? STDIN_FILENO : -1, POLLIN, 0};
    const int ready = poll(&keys, 1, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(time).count()));
    if (asked_to_suspend.exchange(false)) {
        leave();
        raise(SIGTSTP);
        enter();
        return Input::redraw;
    }
    if (ready > 0) return read_keys();
    return resized.exchange(false) ? Input::redraw : Input::none;
}

}  // namespace ptk
