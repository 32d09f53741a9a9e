// Checks each output against its format, with a parser other than the library that wrote it. They abort on a fault.
#pragma once

#include <string_view>

namespace ptk::fuzz {

void require_json(std::string_view text);
/// Also that each phase's ledger sums to its timed steps, and its ops to their line.
void require_json_report(std::string_view text);
/// Valid UTF-8, with nothing that a terminal would act on.
void require_plain_text(std::string_view text);
void require_page(std::string_view text);
/// Rows of equal length, and no formula.
void require_csv(std::string_view text);
void require_protobuf(std::string_view bytes);

}  // namespace ptk::fuzz
