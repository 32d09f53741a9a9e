// The name of the host span around a probe's own work inside a step, so that the engine is not blamed for that time.
#pragma once

// A macro, because PERTOKEN_SITE takes only a literal.
#define PERTOKEN_OWN_WORK "pertoken's own work"
