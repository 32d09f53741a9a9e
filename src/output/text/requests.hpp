// A lane's requests in the text report.
#pragma once

#include <string>

#include "analysis/report/report.hpp"
#include "output/text/terminal.hpp"

namespace ptk {

/// A lane's summary, with the findings about them.
std::string requests_text(const LaneReport& lane, const RequestReport& report, const Terminal& terminal);

/// A row for each.
std::string request_list_text(const Report& report, const Terminal& terminal);

/// Where one request's time went.
std::string request_detail_text(const Report& report, size_t number, const Terminal& terminal);

}  // namespace ptk
