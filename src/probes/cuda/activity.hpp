// Decodes CUPTI's activity records.
#pragma once

#include <pertoken/pertoken.h>

#include "core/devices/device_clock.hpp"
#include "core/vocabulary.hpp"
#include "cuda/cupti_abi.hpp"

namespace ptk::cuda {

/// A kernel, a copy or a fill that a device ran. It refers to none of CUPTI's memory.
struct Work {
    pertoken_site site{};
    uint32_t correlation = 0;  ///< that of the call that launched it, which all the nodes of a graph share
    uint32_t device = 0;
    uint32_t context = 0;
    uint32_t stream = 0;
    uint64_t kernel_hash = 0;
    bool is_kernel = false;
    bool blocks_caller = false;
    TickPair run;  ///< on CUPTI's clock
    Shape shape;
    int64_t arrived_ns = 0;  ///< when its record came
};

/// Looks up the demangler in the program's C++ library, if that is loaded. Loading one here could shadow a version that
/// the program loads later. Call it before the first record. Asking the loader from within CUPTI's callback could
/// deadlock with a constructor that calls CUDA.
void find_demangler();

/// False for a record of anything else.
bool decode_work(const abi::Kind* record, Work& work);

}  // namespace ptk::cuda
