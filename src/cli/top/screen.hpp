// The whole terminal, for as long as a Screen lives. It is put back as it was on the way out, and while suspended.
#pragma once

#include <termios.h>

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace ptk {

class Screen {
public:
    enum class Input : uint8_t { none, redraw, quit };

    /// Whether stdout is a terminal that can be drawn on.
    static bool available();

    Screen();
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    ~Screen() { leave(); }

    /// The heading stays, and the lines under it scroll.
    void draw(std::string_view heading, std::string_view text);
    /// Waits for a key or a change of size, at most this long.
    Input wait(std::chrono::nanoseconds time);

private:
    void enter();
    void leave();
    Input read_keys();

    termios saved_{};
    bool has_keys_ = false;
    size_t first_line_ = 0;
};

}  // namespace ptk
