// A callable that puts a span around another, with no Python frame of its own. It wraps each module of a model.
#include <Python.h>
#include <structmember.h>

#include "parts.hpp"

namespace ptk::python {
namespace {

struct TimedCall {
    PyObject head;
    PyObject* function;
    pertoken_site site;
};

/// Nothing here has a destructor, as Python may end a daemon thread by unwinding through it.
PyObject* call(PyObject* self, PyObject* arguments, PyObject* keywords) {
    const auto* timed = reinterpret_cast<TimedCall*>(self);
    const pertoken_span span = pertoken_span_begin(timed->site);
    PyObject* result = PyObject_Call(timed->function, arguments, keywords);
    pertoken_span_end(span);
    return result;
}

void destroy(PyObject* self) {
    PyTypeObject* type = Py_TYPE(self);
    Py_DECREF(reinterpret_cast<TimedCall*>(self)->function);
    type->tp_free(self);
    Py_DECREF(type);
}

PyMemberDef members[] = {{"function", T_OBJECT_EX, offsetof(TimedCall, function), READONLY, nullptr}, {}};
PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call)},
                       {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                       {Py_tp_members, members},
                       {}};
PyType_Spec spec{"pertoken._native.TimedCall", sizeof(TimedCall), 0,
                 Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

}  // namespace

void bind_timed_call(nb::module_& module) {
    auto* type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
    if (type == nullptr) throw nb::python_error{};

    module.def(
        "timed_call",
        [type](nb::handle function, nb::handle line, nb::handle name, nb::handle layer) {
            const pertoken_site site = site_of(line, name, layer);
            TimedCall* timed = PyObject_New(TimedCall, type);
            if (timed == nullptr) throw nb::python_error{};
            timed->function = function.inc_ref().ptr();
            timed->site = site;
            return nb::steal(&timed->head);
        },
        nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
    // torch.compile traces the __call__ that it finds in the type, and cannot trace C. Python itself calls the slot,
    // which setattr would replace too.
    module.def("trace_timed_call_as", [type](nb::handle method) {
        nb::borrow<nb::dict>(type->tp_dict)["__call__"] = method;
        PyType_Modified(type);
    });
}

}  // namespace ptk::python
