// A thread that polls in a loop is waiting, and the whole loop is one wait.
#pragma once

namespace ptk::vulkan {

/// Call after each poll of a fence, a semaphore or an event. With `counted_elsewhere`, a spin that is cut short is
/// recorded but raises no count.
void note_poll(bool ready, bool counted_elsewhere);

/// Call when the thread does anything else: a spin that it gave up ends at its last poll.
void end_spin();

}  // namespace ptk::vulkan
