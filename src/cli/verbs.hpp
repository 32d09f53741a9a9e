// The command's verbs, each in a file of its name.
#pragma once

#include "cli/arguments.hpp"

namespace ptk {

Verb run_verb();
Verb report_verb();
Verb diff_verb();
Verb export_verb();

}  // namespace ptk
