// Follows the calls of CUDA's runtime and driver that launch, copy, wait and allocate.
//
// CUPTI's records of calls come late and from another thread. Its callbacks run inside the call, where the thread's
// step is known, and can be asked for call by call, so that the many cheap calls cost nothing.
#pragma once

#include "cuda/cupti_abi.hpp"

namespace ptk::cuda {

void follow_calls(abi::Subscriber subscriber);

abi::Callback on_callback;

}  // namespace ptk::cuda
