// Spans around a torch model's modules, with no Python frame of their own.
//
// Module.__call__ goes through `_compiled_call_impl` where that is set. Hooks would put every call on its slow path.
#include "parts.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::python {
namespace {

PyObject* call_attribute = nullptr;
PyObject* plain_call = nullptr;

struct TimedCall {
    /// Weak, so that a model is freed as it would have been.
    Object reference;
    pertoken_site site;
};

/// It gives up the GIL, and so cannot be guarded.
PyObject* call_module(Handle self, Handle arguments, Handle keywords) {
    const TimedCall& timed = Class<TimedCall>::of(self);
    PyObject* module = PyObject_CallNoArgs(timed.reference.get());
    PyObject* method = module != nullptr ? PyObject_GetAttr(module, plain_call) : nullptr;
    Py_XDECREF(module);
    if (method == nullptr) return nullptr;
    const pertoken_span span = pertoken_span_begin(timed.site);
    PyObject* result = PyObject_Call(method, arguments, keywords);
    pertoken_span_end(span);
    Py_DECREF(method);
    return result;
}

/// Blocks may nest and overlap. The first puts the spans in, and the last takes them out.
class ModuleSpans {
public:
    void add(Handle module, bool computes, Handle name, int32_t layer, bool has_weight) {
        const std::string named = text(name, "a module's name");
        const SiteFields fields{.line = computes ? Line::op : Line::encode,
                                .name = named,
                                .weight = has_weight ? std::string_view{named} : "",
                                .layer = layer};
        calls_.push_back(Class<TimedCall>::make(
            {Object{PyWeakref_NewRef(module, nullptr)}, pertoken_private_site_register(&fields)}));
    }

    void apply() {
        if (users_++ != 0) return;
        for_each_module([](Handle attributes, Handle call) {
            if (PyDict_GetItem(attributes, call_attribute) == nullptr)
                succeed(PyDict_SetItem(attributes, call_attribute, call));
        });
    }

    void undo() {
        if (users_ != 0 && --users_ == 0) take_out();
    }

    /// Takes the spans out for good.
    void clear() {
        take_out();
        calls_.clear();
    }

    bool is_applied() const { return users_ != 0; }

private:
    void take_out() const {
        for_each_module([](Handle attributes, Handle call) {
            if (PyDict_GetItem(attributes, call_attribute) == call) succeed(PyDict_DelItem(attributes, call_attribute));
        });
    }

    template <class Visit>
    void for_each_module(Visit visit) const {
        for (const Object& call : calls_) {
            const Object module{PyObject_CallNoArgs(Class<TimedCall>::of(call.get()).reference.get())};
            if (module.get() != Py_None)
                visit(Object{PyObject_GenericGetDict(module.get(), nullptr)}.get(), call.get());
        }
    }

    std::vector<Object> calls_;
    uint32_t users_ = 0;
};

}  // namespace

void bind_module_spans(Handle module) {
    call_attribute = Object{PyUnicode_InternFromString("_compiled_call_impl")}.release();
    plain_call = Object{PyUnicode_InternFromString("_call_impl")}.release();
    Class<TimedCall>::add_to(module, "pertoken._native.TimedCall", {},
                             {{Py_tp_call, reinterpret_cast<void*>(call_module)}});
    using Made = Class<ModuleSpans>;
    Made::add_to(module, "pertoken._native.ModuleSpans",
                 {Made::method<&ModuleSpans::add>("add"), Made::method<&ModuleSpans::apply>("apply"),
                  Made::method<&ModuleSpans::undo>("undo"), Made::method<&ModuleSpans::clear>("clear"),
                  Made::method<&ModuleSpans::is_applied>("is_applied")});
    define(module, "module_spans", [] { return Made::make({}); });
}

}  // namespace ptk::python
