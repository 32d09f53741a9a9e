#include "output/text/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/platform/platform.hpp"

namespace ptk {
namespace {

std::string styled(bool colour, std::string_view code, std::string_view text) {
    return colour && !text.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string{text};
}

}  // namespace

bool can_draw_on(int fd) { return isatty(fd) != 0 && std::string_view{platform::environment("TERM")} != "dumb"; }

Terminal Terminal::of(int fd) {
    Terminal terminal;
    if (isatty(fd) == 0) return terminal;
    terminal.colour = *platform::environment("NO_COLOR") == '\0' && can_draw_on(fd);
    if (winsize size{}; ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col != 0) {
        terminal.width = std::clamp<size_t>(size.ws_col, 60, 140);
    }
    return terminal;
}

std::string Terminal::bold(std::string_view text) const { return styled(colour, "1", text); }
std::string Terminal::dim(std::string_view text) const { return styled(colour, "2", text); }

std::string Terminal::coloured(Line line, std::string_view text) const {
    return styled(colour, fmt::format("38;5;{}", row_of(line).colour), text);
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
    const int code = row_of(line).colour;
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

std::string table(const Rows& rows, std::string_view alignment, size_t indent) {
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

std::string headed_table(Rows rows, std::string_view alignment, size_t indent, const Terminal& terminal) {
    for (size_t i = 0; i < rows[0].size(); ++i) {
        const auto has_cell = [i](const auto& row) { return i < row.size() && !row[i].empty(); };
        rows[0][i] = std::any_of(rows.begin() + 1, rows.end(), has_cell) ? terminal.dim(rows[0][i]) : "";
    }
    return table(rows, alignment, indent);
}

}  // namespace ptk
