// Timestamps that an engine has taken on a device: handed in for the ledger, or profiled as one command buffer.
#include <memory>
#include <new>

#include "parts.hpp"

namespace ptk::python {
namespace {

class BufferTimes {
public:
    BufferTimes(Handle names, Handle ticks, Handle ns_per_tick, Handle busy_ns, Handle valid_bits)
        : names_(names, "an op's name"),
          ticks_(wholes(ticks, "a tick")),
          times_{.size = sizeof(times_),
                 .op_count = names_.size(),
                 .names = names_.data(),
                 .tick_count = ticks_.size(),
                 .ticks = ticks_.data(),
                 .ns_per_tick = real(ns_per_tick, "ns_per_tick"),
                 .valid_bits = static_cast<uint32_t>(whole_up_to(valid_bits, "valid_bits", 64)),
                 .busy_ns = whole(busy_ns, "busy_ns")} {}

    const pertoken_buffer_times& get() const { return times_; }

private:
    Texts names_;
    std::vector<uint64_t> ticks_;
    pertoken_buffer_times times_;
};

Object profile_of(const BufferTimes& times) {
    const std::unique_ptr<pertoken_profile, void (*)(pertoken_profile*)> made{pertoken_profile_create(&times.get()),
                                                                              pertoken_profile_free};
    if (made == nullptr) throw std::bad_alloc{};
    const Object rows{PyList_New(0)};
    for (size_t i = 0; i < made->row_count; ++i) {
        const pertoken_profile_row& row = made->rows[i];
        succeed(PyList_Append(rows.get(), Object{Py_BuildValue("sKK", row.name, row.count, row.device_ns)}.get()));
    }
    return Object{
        Py_BuildValue("KKKKOs", made->op_ns, made->busy_ns, made->gap_ns, made->invalid_pairs, rows.get(), made->text)};
}

/// Empty for None.
std::vector<uint64_t> amounts_of(Handle values, const char* what, size_t ops) {
    if (values == Py_None) return {};
    std::vector<uint64_t> amounts = wholes(values, what);
    if (amounts.size() == ops) return amounts;
    PyErr_Format(PyExc_ValueError, "%s must have an amount for each of the %zu ops", what, ops);
    throw Raised{};
}

}  // namespace

void bind_devices(Handle module) {
    define(module, "buffer_profile",
           [](Handle names, Handle ticks, Handle ns_per_tick, Handle busy_ns, Handle valid_bits) {
               return profile_of({names, ticks, ns_per_tick, busy_ns, valid_bits});
           });
    define(module, "queue_create", [](Handle device, Handle name) {
        return pertoken_queue_create(text(device, "device").c_str(), text(name, "name").c_str()).id;
    });
    define(module, "ops_wanted", [] {
        if (PERTOKEN_ON()) follow_context();
        return pertoken_ops_wanted();
    });
    define(module, "queue_submitted", [](uint32_t queue) {
        if (PERTOKEN_ON()) follow_context();
        return pertoken_queue_submitted({queue}).value;
    });
    define(module, "queue_report",
           [](uint32_t queue, Handle submitted, Handle names, Handle ticks, Handle ns_per_tick, Handle busy_ns,
              Handle valid_bits, Handle calibration_ticks, Handle calibration_ns, Handle bytes, Handle flops) {
               const BufferTimes given{names, ticks, ns_per_tick, busy_ns, valid_bits};
               pertoken_buffer_times times = given.get();
               const std::vector<uint64_t> moved = amounts_of(bytes, "bytes", times.op_count);
               const std::vector<uint64_t> computed = amounts_of(flops, "flops", times.op_count);
               times.submitted = {whole(submitted, "submitted")};
               times.calibration_ticks = whole(calibration_ticks, "the calibration's ticks");
               times.calibration_ns = whole<int64_t>(calibration_ns, "the calibration's nanoseconds");
               times.bytes = moved.empty() ? nullptr : moved.data();
               times.flops = computed.empty() ? nullptr : computed.data();
               // The runtime counts what it refuses.
               pertoken_queue_report({queue}, &times);
           });
}

}  // namespace ptk::python
