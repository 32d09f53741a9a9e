// pertoken's C++ API: thin wrappers over <pertoken/pertoken.h>, whose guarantees hold here too. Include this header,
// not its parts. Nothing in pertoken::detail is an interface, and no name here may be forward-declared.
//
// handle() gives an object's handle for the C ABI, and a constructor that takes an `owned` pointer takes over its
// reference. Text is passed as a C string or as anything with c_str(). Any enum may gain values.
#pragma once

#include <pertoken/pertoken.h>

#include <pertoken/api/base.hpp>
#include <pertoken/api/counts.hpp>
#include <pertoken/api/devices.hpp>
#include <pertoken/api/metrics.hpp>
#include <pertoken/api/reads.hpp>
#include <pertoken/api/requests.hpp>
#include <pertoken/api/snapshots.hpp>
#include <pertoken/api/spans.hpp>
#include <pertoken/api/steps.hpp>
