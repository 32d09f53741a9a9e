// Lanes, steps, requests and counts.
#include "parts.hpp"

namespace ptk::python {
namespace {

using nb::handle;

template <class Read>
nb::object counts_by_name(Read read) {
    pertoken_counts counts{.size = sizeof(counts)};
    if (read(&counts) != PERTOKEN_OK) return nb::none();
    nb::dict named;
    for (uint32_t id = 1; id < std::size(counts.values); ++id) {
        if (const char* name = pertoken_count_name(id)) named[name] = counts.values[id];
    }
    return named;
}

}  // namespace

void bind_steps(nb::module_& module) {
    module.def("lane_create", [](handle model, handle role) {
        const auto index = static_cast<pertoken_role>(choice(role, "role", "main draft"));
        return pertoken_lane_create(text(model, "model").c_str(), index).id;
    });
    module.def("lane_set", [](uint32_t lane, handle setting, handle value) {
        pertoken_lane_set({lane}, text(setting, "setting").c_str(), text(value, "value").c_str());
    });
    module.def("lane_set_group", [](uint32_t lane, handle group, handle rank) {
        pertoken_lane_set_group({lane}, text(group, "group").c_str(), whole<uint32_t>(rank, "rank"));
    });
    module.def("phase", [](handle phase) { return choice(phase, "phase", "prefill decode mixed other"); });
    module.def("step_begin", [](uint32_t lane, int phase, handle input, handle output) {
        const auto input_tokens = whole<uint32_t>(input, "input_tokens");
        const auto output_tokens = whole<uint32_t>(output, "output_tokens");
        return begin_step({lane}, static_cast<pertoken_phase>(phase), input_tokens, output_tokens).id;
    });
    module.def("step_end", [](uint64_t step) { end_step({step}); });
    module.def("step_enter", enter_step);
    module.def("step_leave", leave_step);
    module.def("step_set_tokens", [](uint64_t step, handle input, handle output) {
        pertoken_step_set_tokens({step}, whole<uint32_t>(input, "input_tokens"),
                                 whole<uint32_t>(output, "output_tokens"));
    });
    module.def("follow_context", [] { follow_context(); });

    module.def("request_begin", [](uint32_t lane) { return pertoken_request_begin({lane}).id; });
    module.def("request_join", [](uint64_t request, uint64_t step) { pertoken_request_join({request}, {step}); });
    module.def("request_add_tokens", [](uint64_t request, handle tokens) {
        pertoken_request_add_tokens({request}, whole<uint32_t>(tokens, "tokens"));
    });
    module.def("request_end", [](uint64_t request) { pertoken_request_end({request}); });
}

void bind_counts(nb::module_& module) {
    module.def("count_register", [](handle name) { return pertoken_count_register(text(name, "name").c_str()); });
    module.def("count", [](uint32_t count, handle amount) {
        const uint64_t number = whole(amount, "amount");
        if (!PERTOKEN_ON()) return;
        follow_context();
        pertoken_count(count, number);
    });
    module.def("counts_read", [] { return counts_by_name(pertoken_counts_read); });
    module.def("counts_reset", [] { pertoken_counts_reset(); });
    module.def("step_counts", [](uint64_t step) {
        return counts_by_name([step](pertoken_counts* out) { return pertoken_step_counts({step}, out); });
    });
}

}  // namespace ptk::python
