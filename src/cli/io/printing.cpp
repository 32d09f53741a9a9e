#include "cli/io/printing.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>

#include "output/json/report.hpp"
#include "output/text/report.hpp"
#include "output/text/terminal.hpp"
#include "trace/error.hpp"

namespace ptk {

void complain(std::string_view message) { std::fputs(("pertoken: " + printable(message) + '\n').c_str(), stderr); }

void print(std::FILE* stream, std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stream) != text.size() || std::fflush(stream) != 0) {
        throw Error(fmt::format("cannot write the output: {}", std::strerror(errno)));
    }
}

void print_report(std::FILE* stream, const Report& report, const ReportOptions& options, bool json) {
    if (!json) return print(stream, text_report(report, options, Terminal::of(fileno(stream))));
    constexpr size_t most_held = 1 << 16;
    std::string held;
    write_json_report(report, options, [&](std::string_view piece) {
        held += piece;
        if (held.size() < most_held) return;
        print(stream, held);
        held.clear();
    });
    print(stream, held);
}

}  // namespace ptk
