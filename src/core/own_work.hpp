// The name of the host span around what a probe does in the engine's step, which is no fault of the engine's.
#pragma once

// A macro, because PERTOKEN_SITE takes only a literal.
#define PERTOKEN_OWN_WORK "pertoken's own work"
