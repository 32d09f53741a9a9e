// Times the loading of a model: from opening its GGUF file until its context has its memory.
#pragma once

#include <pertoken/pertoken.h>

namespace ptk::ggml {

/// Gives `step` the time of any loading that has finished since the last step that took it.
void record_loading(pertoken_step step);

}  // namespace ptk::ggml
