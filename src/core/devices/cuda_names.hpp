// What the names of CUDA's calls, kernels and copies mean to the ledger. ROCm and others follow the same patterns.
#pragma once

#include <string_view>

#include "core/base/text.hpp"
#include "core/vocabulary.hpp"

namespace ptk {

struct CallMeaning {
    Line line = Line::host;
    bool allocates = false;
    bool launches = false;  ///< it starts at least one kernel, or a graph
    bool copies = false;    ///< it copies or fills memory
};

/// From CUPTI's numbers, in torch.profiler's spelling, so that a recording can be compared with its traces.
void add_copy_name(Text& out, size_t direction, size_t source, size_t destination);
/// The cudaLaunchKernel of cudaLaunchKernel_ptsz_v7000.
std::string_view without_version(std::string_view call);

/// These functions all ignore case.
CallMeaning meaning_of_call(std::string_view name);
bool waits_for_whole_device(std::string_view call);
Line line_of_kernel(std::string_view name);
/// For a name such as "Memcpy DtoH (Device -> Pageable)".
Line line_of_copy(std::string_view name);
/// Whether the call that asked for this copy waited for it, even if the call was an asynchronous one.
bool copy_blocks_caller(std::string_view name);

}  // namespace ptk
