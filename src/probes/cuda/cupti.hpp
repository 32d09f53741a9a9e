// Finding CUPTI, and becoming its one subscriber.
#pragma once

#include <initializer_list>
#include <string_view>

#include "cuda/cupti_abi.hpp"

namespace ptk::cuda {

/// Valid once subscribe() has succeeded.
extern abi::Functions cupti;

/// Tries each copy of CUPTI that it can find. On failure the report is told why.
bool subscribe(abi::Callback* callback, abi::Subscriber& subscriber);

std::string_view text_of(abi::Result result);

/// Joins `parts` into one note for the report.
void note(std::initializer_list<std::string_view> parts);

}  // namespace ptk::cuda
