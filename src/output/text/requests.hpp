// A lane's requests in the text report.
#pragma once

#include <string>

#include "analysis/report/requests.hpp"
#include "output/text/terminal.hpp"

namespace ptk {

std::string requests_text(const RequestReport& report, const Terminal& terminal);

}  // namespace ptk
