/* pertoken's C ABI. Include this header, not its parts.
 *
 * Every call may be made from any thread, but not from a signal handler. None exits, aborts, throws or waits for a
 * reader. A call that runs into a limit returns a harmless handle and counts the loss. Strings are copied, and a
 * null one is empty.
 *
 * All of it keeps working in later releases, except the macros PERTOKEN_API and PERTOKEN_DETAIL_*, and calls by name to
 * pertoken_detail_*. An enum may gain values. A struct that begins with `size` may gain fields, for which 0 means what
 * their absence did: so zero it, and set `size` to its sizeof. The library touches no more than `size` bytes. */
#ifndef PERTOKEN_H
#define PERTOKEN_H

#include <pertoken/abi/base.h>
#include <pertoken/abi/counts.h>
#include <pertoken/abi/devices.h>
#include <pertoken/abi/metrics.h>
#include <pertoken/abi/reads.h>
#include <pertoken/abi/requests.h>
#include <pertoken/abi/snapshots.h>
#include <pertoken/abi/spans.h>
#include <pertoken/abi/steps.h>

#endif
