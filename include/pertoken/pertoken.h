/* pertoken's C ABI. Include this header, not its parts.
 *
 * Every call may be made from any thread, but not from a signal handler. None exits, aborts, throws or waits for a
 * reader. A call that runs into a limit returns a harmless handle and counts the loss. Strings are copied. */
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
