#pragma once

#include <vector>

#include "cli/verbs/verb.hpp"

namespace ptk {

/// In the order of the help. The man page and the completions are made from these too.
inline std::vector<Verb> all_verbs() {
    return {run_verb(), report_verb(), tune_verb(),  diff_verb(), export_verb(),
            top_verb(), record_verb(), serve_verb(), env_verb()};
}

}  // namespace ptk
