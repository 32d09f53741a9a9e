// The read tracker and its tickets. The Python side checks the indices.
#include <memory>
#include <new>

#include "parts.hpp"

namespace ptk::python {
namespace {

struct Ticket {
    void begin() const { pertoken_ticket_begin(held.get()); }
    void finish(int64_t bytes) const { pertoken_ticket_finish(held.get(), bytes); }
    void finish_blocking(int64_t bytes) const { pertoken_ticket_finish_blocking(held.get(), bytes); }
    bool done() const { return pertoken_ticket_state(held.get()) != PERTOKEN_READ_PENDING; }
    bool failed() const { return pertoken_ticket_state(held.get()) == PERTOKEN_READ_FAILED; }

    std::shared_ptr<pertoken_ticket> held;
};

uint32_t register_tracker(Handle name, Handle layers, Handle kinds) {
    const std::string name_text = text(name, "name");
    const Texts kind_texts{kinds, "a kind"};
    const pertoken_read_tracker_spec spec{.size = sizeof(spec),
                                          .name = name_text.c_str(),
                                          .layers = whole<uint32_t>(layers, "layers"),
                                          .kinds = kind_texts.data(),
                                          .kind_count = kind_texts.size()};
    pertoken_read_tracker made{};
    check(pertoken_read_tracker_register(&spec, &made), name);
    return made.id;
}

Ticket create_ticket(uint32_t tracker, uint32_t layer, uint32_t kind, int source, Handle size, bool has_item,
                     Handle item) {
    const auto bytes = whole<int64_t>(size, "size");
    const int64_t number = has_item ? whole<int64_t>(item, "item") : int64_t{PERTOKEN_NO_ITEM};
    if (PERTOKEN_ON()) follow_context();
    pertoken_ticket* ticket = pertoken_ticket_create({tracker}, layer, kind, static_cast<pertoken_read_source>(source),
                                                     static_cast<uint64_t>(bytes), number);
    if (ticket == nullptr) throw std::bad_alloc{};
    return {{ticket, pertoken_ticket_release}};
}

/// It gives up the GIL, and so cannot be guarded.
PyObject* wait_for_ticket(PyObject* self, PyObject* timeout) {
    const uint64_t timeout_ns = PyLong_AsUnsignedLongLong(timeout);
    if (PyErr_Occurred() != nullptr) return nullptr;
    pertoken_ticket* ticket = Class<Ticket>::of(self).held.get();
    PyThreadState* thread = PyEval_SaveThread();
    const pertoken_read_state state = pertoken_ticket_wait(ticket, timeout_ns);
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(state != PERTOKEN_READ_PENDING);
}

}  // namespace

void bind_reads(Handle module) {
    define(module, "tracker_register",
           [](Handle name, Handle layers, Handle kinds) { return register_tracker(name, layers, kinds); });
    define(module, "tracker_use", [](uint32_t tracker, uint32_t layer, uint32_t kind, Handle item, bool hit) {
        const auto number = whole<int64_t>(item, "item");
        if (PERTOKEN_ON()) follow_context();
        pertoken_read_tracker_use({tracker}, layer, kind, number, hit);
    });
    define(module, "tracker_snapshot",
           [](uint32_t tracker) { return adopt(pertoken_read_tracker_snapshot({tracker})); });
    using Made = Class<Ticket>;
    define(module, "ticket_create",
           [](uint32_t tracker, uint32_t layer, uint32_t kind, int source, Handle size, bool has_item, Handle item) {
               return Made::make(create_ticket(tracker, layer, kind, source, size, has_item, item));
           });
    Made::add_to(module, "pertoken._native.Ticket",
                 {Made::method<&Ticket::begin>("begin"),
                  Made::method<&Ticket::finish>("finish"),
                  Made::method<&Ticket::finish_blocking>("finish_blocking"),
                  Made::method<&Ticket::done>("done"),
                  Made::method<&Ticket::failed>("failed"),
                  {"wait", wait_for_ticket, METH_O, nullptr}});
}

}  // namespace ptk::python
