#include "vulkan/reasons.hpp"

#include "core/base/atomics.hpp"

namespace ptk::vulkan {
namespace {

const char* sentence_for(Reason reason) {
    switch (reason) {
        case Reason::no_timestamps:
            return "A Vulkan queue takes no timestamps (its timestampValidBits is 0), so its work is counted but not "
                   "timed. The time that it took shows as the host's wait for it, under sync.";
        case Reason::no_reset:
            return "Copies on a Vulkan queue that only transfers are counted but not timed. To time them, turn on the "
                   "device's hostQueryReset feature.";
        case Reason::protected_buffer:
            return "Work in protected Vulkan command buffers is counted but not timed.";
        case Reason::simultaneous_use:
            return "Work in Vulkan command buffers begun with SIMULTANEOUS_USE is counted but not timed, since two "
                   "executions would write the same queries. To time it, begin them without that flag.";
        case Reason::no_queries:
            return "Vulkan timestamp queries ran out, so some work is counted but not timed. To need fewer, use "
                   "--every, or free the command buffers that are no longer in use.";
        case Reason::recorded_untimed:
            return "Some Vulkan command buffers were recorded while ops were not being timed and submitted in a timed "
                   "step, so their work is counted but not timed. To time it, run without --every.";
        case Reason::device_lost:
            return "The Vulkan device was lost. Work that was in flight or came later is counted but not timed.";
        case Reason::unreadable:
            return "The Vulkan driver failed to return some timestamps, so that work is counted but not timed.";
        case Reason::would_wait:
            return "This Vulkan driver returns timestamps only when idle, and a command buffer was submitted again "
                   "while other work waited for the host. Its earlier run is counted but not timed.";
        case Reason::no_memory:
        case Reason::none:
            break;
    }
    return "The Vulkan layer ran out of memory, so some work is not timed and may not be counted.";
}

}  // namespace

void report_untimed(Reason reason, const Origin& launch, uint64_t ops) {
    static constinit uint64_t said = 0;
    if ((__atomic_fetch_or(&said, bit_of(reason), __ATOMIC_RELAXED) & bit_of(reason)) == 0) {
        pertoken_detail_note(sentence_for(reason));
    }
    pertoken_private_lose(Loss::missed_op, ops);
    // A queue that can time nothing would keep every step out of the ledger, whose other lines are still right.
    if (reason != Reason::no_timestamps && reason != Reason::no_reset) pertoken_private_record_untimed(&launch);
}

}  // namespace ptk::vulkan
