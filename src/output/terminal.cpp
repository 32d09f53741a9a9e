#include "output/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "output/utf8.hpp"

namespace ptk {
namespace {

/// The nearest of the 256 colours to Okabe and Ito's, which stay apart under colour blindness.
constexpr std::array<int, line_count> line_colours{32, 74, 166, 116, 175, 97, 214, 36, 185, 245};

bool is_control(char32_t c) {
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

size_t columns_of(char32_t c) {
    if (c >= 0x300 && c < 0x370) return 0;
    const bool wide = (c >= 0x1100 && c < 0x1160) || (c >= 0x2e80 && c < 0xa4d0) || (c >= 0xac00 && c < 0xd7a4) ||
                      (c >= 0xff00 && c < 0xff61) || (c >= 0x1f300 && c < 0x40000);
    return wide ? 2 : 1;
}

std::string styled(bool colour, std::string_view code, std::string_view text) {
    return colour && !text.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string{text};
}

}  // namespace

std::string printable(std::string_view text) {
    std::string out;
    while (!text.empty()) {
        const Character next = first_character(text);
        if (!next.valid || (is_control(next.code) && next.code < 0x80)) {
            out += text[0] == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
        } else if (is_control(next.code)) {
            out += fmt::format("\\u{:04x}", static_cast<uint32_t>(next.code));
        } else {
            out += text.substr(0, next.bytes);
        }
        text.remove_prefix(next.bytes);
    }
    return out;
}

size_t display_width(std::string_view text) {
    size_t width = 0;
    while (!text.empty()) {
        if (text[0] == '\x1b') {
            text.remove_prefix(std::min(text.find('m'), text.size() - 1) + 1);
            continue;
        }
        const Character next = first_character(text);
        width += columns_of(next.code);
        text.remove_prefix(next.bytes);
    }
    return width;
}

std::string shortened(std::string_view text, size_t width) {
    std::string whole = printable(text);
    // What tells GPU kernels apart comes late in their names, after these.
    if (display_width(whole) > width && whole.starts_with("void ")) {
        for (const std::string_view noise : {"void ", "(anonymous namespace)::", "at::native::", "c10::", "std::"}) {
            for (size_t at = 0; (at = whole.find(noise, at)) != std::string::npos;) whole.erase(at, noise.size());
        }
    }
    if (display_width(whole) <= width) return whole;
    size_t bytes = 0;
    for (size_t used = 1;;) {
        const Character next = first_character(std::string_view{whole}.substr(bytes));
        if ((used += columns_of(next.code)) > width) return whole.substr(0, bytes) + "…";
        bytes += next.bytes;
    }
}

Terminal Terminal::of(int fd) {
    Terminal terminal;
    if (isatty(fd) == 0) return terminal;
    const auto variable = [](const char* name) {
        const char* value = std::getenv(name);
        return std::string_view{value != nullptr ? value : ""};
    };
    terminal.colour = variable("NO_COLOR").empty() && variable("TERM") != "dumb";
    if (winsize size{}; ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col != 0) {
        terminal.width = std::clamp<size_t>(size.ws_col, 60, 140);
    }
    return terminal;
}

std::string Terminal::bold(std::string_view text) const { return styled(colour, "1", text); }
std::string Terminal::dim(std::string_view text) const { return styled(colour, "2", text); }

std::string Terminal::coloured(Line line, std::string_view text) const {
    return styled(colour, fmt::format("38;5;{}", line_colours[index_of(line)]), text);
}

std::string Terminal::wrapped(std::string_view lead, std::string_view text) const {
    const size_t indent = display_width(lead);
    std::string out{lead};
    for (size_t used = indent; !text.empty();) {
        const std::string_view word = text.substr(0, text.find(' '));
        text.remove_prefix(std::min(word.size() + 1, text.size()));
        if (used > indent && used + 1 + display_width(word) > width) {
            out.append("\n").append(indent, ' ');
            used = indent;
        } else if (used > indent) {
            out += ' ';
            ++used;
        }
        out += word;
        used += display_width(word);
    }
    return out + '\n';
}

uint32_t rgb_of(Line line) {
    // Colours 16 to 231 are a cube of six levels a side, and the rest are greys.
    const int code = line_colours[index_of(line)];
    if (code >= 232) return static_cast<uint32_t>(8 + 10 * (code - 232)) * 0x010101;
    const auto level = [](int step) { return static_cast<uint32_t>(step == 0 ? 0 : 55 + 40 * step); };
    return level((code - 16) / 36) << 16 | level((code - 16) / 6 % 6) << 8 | level((code - 16) % 6);
}

std::string bar(double share, size_t width) {
    constexpr std::array<std::string_view, 8> parts{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const auto eighths = static_cast<size_t>(std::lround(std::clamp(share, 0.0, 1.0) * static_cast<double>(width * 8)));
    std::string out;
    for (size_t i = 0; i < eighths / 8; ++i) out += "█";
    return out.append(parts[eighths % 8]);
}

std::string table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment, size_t indent) {
    std::vector<size_t> widths(alignment.size());
    for (const auto& row : rows) {
        for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], display_width(row[i]));
    }
    std::string out;
    for (const auto& row : rows) {
        out.append(indent, ' ');
        for (size_t i = 0; i < row.size(); ++i) {
            if (widths[i] == 0) continue;
            const std::string padding(widths[i] - display_width(row[i]), ' ');
            out += (alignment[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
        }
        out.erase(out.find_last_not_of(' ') + 1);
        out += '\n';
    }
    return out;
}

}  // namespace ptk
