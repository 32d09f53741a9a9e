// Lanes, steps, requests and counts.
#include "parts.hpp"

namespace ptk::python {
namespace {

template <class Read>
Object counts_by_name(Read read) {
    pertoken_counts counts{.size = sizeof(counts)};
    if (read(&counts) != PERTOKEN_OK) return none();
    Object named{PyDict_New()};
    for (uint32_t id = 1; id < std::size(counts.values); ++id) {
        if (const char* name = pertoken_count_name(id))
            succeed(PyDict_SetItemString(named.get(), name, to_python(counts.values[id]).get()));
    }
    return named;
}

}  // namespace

void bind_steps(Handle module) {
    define(module, "lane_create", [](Handle model, Handle role) {
        const auto index = static_cast<pertoken_role>(choice(role, "role", "main draft"));
        return pertoken_lane_create(text(model, "model").c_str(), index).id;
    });
    define(module, "lane_set", [](uint32_t lane, Handle setting, Handle value) {
        pertoken_lane_set({lane}, text(setting, "setting").c_str(), text(value, "value").c_str());
    });
    define(module, "lane_set_group", [](uint32_t lane, Handle group, Handle rank) {
        pertoken_lane_set_group({lane}, text(group, "group").c_str(), whole<uint32_t>(rank, "rank"));
    });
    define(module, "phase", [](Handle phase) { return choice(phase, "phase", "prefill decode mixed other"); });
    define(module, "step_begin", [](uint32_t lane, int phase, Handle input, Handle output) {
        const auto input_tokens = whole<uint32_t>(input, "input_tokens");
        const auto output_tokens = whole<uint32_t>(output, "output_tokens");
        return begin_step({lane}, static_cast<pertoken_phase>(phase), input_tokens, output_tokens).id;
    });
    define(module, "step_end", [](uint64_t step) { end_step({step}); });
    define(module, "step_enter", [](uint64_t step) { return enter_step(step); });
    define(module, "step_leave", [](uint64_t step, uint64_t outer) { leave_step(step, outer); });
    define(module, "step_set_tokens", [](uint64_t step, Handle input, Handle output) {
        pertoken_step_set_tokens({step}, whole<uint32_t>(input, "input_tokens"),
                                 whole<uint32_t>(output, "output_tokens"));
    });
    define(module, "follow_context", [] { follow_context(); });
}

void bind_requests(Handle module) {
    define(module, "request_begin",
           [](uint32_t lane, uint64_t waited_ns) { return pertoken_request_begin_after({lane}, waited_ns).id; });
    define(module, "request_join", [](uint64_t request, uint64_t step) { pertoken_request_join({request}, {step}); });
    define(module, "request_add_tokens", [](uint64_t request, Handle tokens) {
        pertoken_request_add_tokens({request}, whole<uint32_t>(tokens, "tokens"));
    });
    define(module, "request_set_slot",
           [](uint64_t request, Handle slot) { pertoken_request_set_slot({request}, whole<uint32_t>(slot, "slot")); });
    define(module, "request_set_prompt", [](uint64_t request, Handle cached, Handle processed, Handle repeated) {
        pertoken_request_set_prompt({request}, whole<uint32_t>(cached, "cached"),
                                    whole<uint32_t>(processed, "processed"), whole<uint32_t>(repeated, "repeated"));
    });
    define(module, "request_preempt", [](uint64_t request) { pertoken_request_preempt({request}); });
    define(module, "request_end", [](uint64_t request, Handle ending) {
        const int index = ending == Py_None ? 0 : choice(ending, "ending", "- stop length cancelled error");
        pertoken_request_end_as({request}, static_cast<pertoken_ending>(index));
    });
}

void bind_counts(Handle module) {
    define(module, "count_register", [](Handle name) { return pertoken_count_register(text(name, "name").c_str()); });
    define(module, "count", [](uint32_t count, Handle amount) {
        const uint64_t number = whole(amount, "amount");
        if (!PERTOKEN_ON()) return;
        follow_context();
        pertoken_count(count, number);
    });
    define(module, "counts_read", [] { return counts_by_name(pertoken_counts_read); });
    define(module, "counts_reset", [] { pertoken_counts_reset(); });
    define(module, "step_counts", [](uint64_t step) {
        return counts_by_name([step](pertoken_counts* out) { return pertoken_step_counts({step}, out); });
    });
}

}  // namespace ptk::python
