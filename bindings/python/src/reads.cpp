// The read tracker and its tickets. The Python side checks the indices.
#include <memory>
#include <new>

#include "parts.hpp"

namespace ptk::python {
namespace {

using nb::handle;

struct Ticket {
    std::shared_ptr<pertoken_ticket> held;
};

uint32_t register_tracker(handle name, handle layers, handle kinds) {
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

Ticket create_ticket(uint32_t tracker, uint32_t layer, uint32_t kind, int source, handle size, bool has_item,
                     handle item) {
    const auto bytes = whole<int64_t>(size, "size");
    const int64_t number = has_item ? whole<int64_t>(item, "item") : int64_t{PERTOKEN_NO_ITEM};
    if (PERTOKEN_ON()) follow_context();
    pertoken_ticket* ticket = pertoken_ticket_create({tracker}, layer, kind, static_cast<pertoken_read_source>(source),
                                                     static_cast<uint64_t>(bytes), number);
    if (ticket == nullptr) throw std::bad_alloc{};
    return {{ticket, pertoken_ticket_release}};
}

/// Not a nanobind function. Python ends a daemon thread that asks for the GIL during shutdown by unwinding its stack,
/// and a C++ handler or destructor on the way would abort the process.
PyObject* wait_for_ticket(PyObject* self, PyObject* timeout) {
    const uint64_t timeout_ns = PyLong_AsUnsignedLongLong(timeout);
    if (PyErr_Occurred() != nullptr) return nullptr;
    pertoken_ticket* ticket = nb::inst_ptr<Ticket>(self)->held.get();
    PyThreadState* thread = PyEval_SaveThread();
    const pertoken_read_state state = pertoken_ticket_wait(ticket, timeout_ns);
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(state != PERTOKEN_READ_PENDING);
}

PyMethodDef ticket_methods[] = {{"wait", wait_for_ticket, METH_O, nullptr}, {}};
PyType_Slot ticket_slots[] = {{Py_tp_methods, ticket_methods}, {}};

}  // namespace

void bind_reads(nb::module_& module) {
    module.def("tracker_register", register_tracker);
    module.def("tracker_use", [](uint32_t tracker, uint32_t layer, uint32_t kind, handle item, bool hit) {
        const auto number = whole<int64_t>(item, "item");
        if (PERTOKEN_ON()) follow_context();
        pertoken_read_tracker_use({tracker}, layer, kind, number, hit);
    });
    module.def("tracker_snapshot", [](uint32_t tracker) { return adopt(pertoken_read_tracker_snapshot({tracker})); });
    module.def("ticket_create", create_ticket);
    nb::class_<Ticket>(module, "Ticket", nb::type_slots(ticket_slots))
        .def("begin", [](const Ticket& self) { pertoken_ticket_begin(self.held.get()); })
        .def("finish", [](const Ticket& self, int64_t bytes) { pertoken_ticket_finish(self.held.get(), bytes); })
        .def("done", [](const Ticket& self) { return pertoken_ticket_state(self.held.get()) != PERTOKEN_READ_PENDING; })
        .def("failed",
             [](const Ticket& self) { return pertoken_ticket_state(self.held.get()) == PERTOKEN_READ_FAILED; });
}

}  // namespace ptk::python
