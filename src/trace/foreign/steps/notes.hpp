// What the user must know about how a foreign trace was read.
#pragma once

#include "trace/foreign/checks/collectives.hpp"
#include "trace/foreign/checks/completeness.hpp"
#include "trace/foreign/steps/attribution.hpp"
#include "trace/model.hpp"

namespace ptk::foreign {

Summary summarize(const Timeline& timeline, const StepIndex& index, const Launches& launches, const Attribution& owners,
                  const StepChecks& checks, const Collectives& collectives);

}  // namespace ptk::foreign
