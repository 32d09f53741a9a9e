// pertoken's C++ API: thin wrappers over <pertoken/pertoken.h>, whose guarantees hold here too. Include this header,
// not its parts. Nothing in pertoken::detail is an interface.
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
