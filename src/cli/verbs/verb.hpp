// The command's verbs, each in a file of its name.
#pragma once

#include "cli/options/arguments.hpp"

namespace ptk {

Verb run_verb();
Verb report_verb();
Verb tune_verb();
Verb diff_verb();
Verb export_verb();
Verb top_verb();
Verb record_verb();
Verb serve_verb();
Verb env_verb();

}  // namespace ptk
