// The profile of one command buffer, from timestamps that an engine has taken on a device.
#include <memory>
#include <new>

#include "parts.hpp"

namespace ptk::python {
namespace {

using nb::handle;

nb::tuple buffer_profile(handle names, handle ticks, handle ns_per_tick, handle busy_ns, handle valid_bits) {
    const Texts texts{names, "an op's name"};
    const std::vector<uint64_t> numbers = wholes(ticks, "a tick");
    const pertoken_buffer_times times{.size = sizeof(times),
                                      .op_count = texts.size(),
                                      .names = texts.data(),
                                      .tick_count = numbers.size(),
                                      .ticks = numbers.data(),
                                      .ns_per_tick = real(ns_per_tick, "ns_per_tick"),
                                      .valid_bits = static_cast<uint32_t>(whole_up_to(valid_bits, "valid_bits", 64)),
                                      .busy_ns = whole(busy_ns, "busy_ns")};
    const std::unique_ptr<pertoken_profile, void (*)(pertoken_profile*)> made{pertoken_profile_create(&times),
                                                                              pertoken_profile_free};
    if (made == nullptr) throw std::bad_alloc{};
    nb::list rows;
    for (size_t i = 0; i < made->row_count; ++i) {
        rows.append(nb::make_tuple(made->rows[i].name, made->rows[i].count, made->rows[i].device_ns));
    }
    return nb::make_tuple(made->op_ns, made->busy_ns, made->gap_ns, made->invalid_pairs, rows, made->text);
}

}  // namespace

void bind_devices(nb::module_& module) { module.def("buffer_profile", buffer_profile); }

}  // namespace ptk::python
