// What the user must know about how a foreign trace was read.
#pragma once

#include <cstddef>

#include "trace/foreign/json/chrome_json.hpp"
#include "trace/foreign/steps/attribution.hpp"
#include "trace/model.hpp"

namespace ptk::foreign {

Summary summarize(const Timeline& timeline, const ChromeFile& file, const StepIndex& index, const Launches& launches,
                  const Attribution& owners, size_t incomplete_steps);

}  // namespace ptk::foreign
