// Tables for spreadsheets and data frames. A cell that was not measured is empty, and no name can become a formula.
#pragma once

#include <memory>

#include "output/export/exporter.hpp"

namespace ptk {

/// A row for each step, with its ledger and counts.
std::unique_ptr<Exporter> steps_csv(StepRange range, WriteBytes write);
/// A row for each execution of an op, a collective or a copy.
std::unique_ptr<Exporter> ops_csv(StepRange range, WriteBytes write);

std::unique_ptr<Exporter> requests_csv(StepRange range, WriteBytes write);

}  // namespace ptk
