// Writing to the standard streams.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "analysis/report/report.hpp"
#include "output/report_options.hpp"
#include "output/words/printable.hpp"

namespace ptk {

/// One line on stderr, after "pertoken: ". It never throws for a stream that cannot be written.
void complain(std::string_view message);

/// Writes and flushes. Throws Error.
void print(std::FILE* stream, std::string_view text);

/// Throws Error.
void print_report(std::FILE* stream, const Report& report, const ReportOptions& options, bool json);

}  // namespace ptk
