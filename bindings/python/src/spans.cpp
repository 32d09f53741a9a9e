// Spans, and the step that follows a Python context from thread to thread.
#include <algorithm>

#include "parts.hpp"

namespace ptk::python {
namespace {

constexpr uint64_t unknown_step = UINT64_MAX;

/// The methods of a ContextVar with a step's id. Tasks share a thread, so the runtime's own idea of the thread's step
/// is not enough.
PyObject* get_context_step = nullptr;
PyObject* set_context_step = nullptr;
thread_local uint64_t followed_step = 0;

uint64_t step_of_context() { return from_python<uint64_t>(Object{PyObject_CallNoArgs(get_context_step)}.get()); }

void set_step_of_context(uint64_t step) {
    const Object token{PyObject_CallFunctionObjArgs(set_context_step, to_python(step).get(), nullptr)};
}

/// Sites by (line, name, layer), so that only the first use takes the runtime's lock.
PyObject* sites = nullptr;

/// A span whose `with` block was exited on another thread. Only the thread that began a span can end it, so it is kept
/// until that thread next calls follow_context().
struct Orphan {
    unsigned long thread;
    pertoken_span span;
};
std::vector<Orphan> orphans;

void end_orphans() {
    std::erase_if(orphans, [](const Orphan& orphan) {
        const bool is_ours = orphan.thread == PyThread_get_thread_ident();
        if (is_ours) pertoken_span_end(orphan.span);
        return is_ours;
    });
}

/// The caller's frame if it is a generator's or a coroutine's, which may be resumed on any thread.
const void* suspendable_frame() {
    PyFrameObject* frame = PyEval_GetFrame();
    if (frame == nullptr) return nullptr;
    static PyObject* const flags_name = PyUnicode_InternFromString("co_flags");
    // As the module inspect has them: CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR.
    constexpr uint32_t suspending = 0x20 | 0x80 | 0x200;
    const Object code{reinterpret_cast<PyObject*>(PyFrame_GetCode(frame))};
    const auto flags = from_python<uint32_t>(Object{PyObject_GetAttr(code.get(), flags_name)}.get());
    return (flags & suspending) != 0 ? frame : nullptr;
}

/// One object may be entered by several threads and tasks at once, and within itself.
class Span {
public:
    Span(Handle line, Handle name, Handle layer, Handle bytes, Handle flops)
        : site_(site_of(line, name, layer)),
          work_{sizeof work_, bytes != nullptr ? whole(bytes, "bytes") : 0,
                flops != nullptr ? whole(flops, "flops") : 0},
          line_(Object::kept(line)),
          name_(Object::kept(name)),
          layer_(Object::kept(layer)) {}

    void enter() {
        // If this Span has open entries, even one that records nothing must be listed, or its exit would end another.
        if (!PERTOKEN_ON() && entries_.empty()) return;
        Entry& entry = entries_.emplace_back();
        entry = {.thread = PyThread_get_thread_ident(), .frame = suspendable_frame()};
        if (!PERTOKEN_ON()) return;
        entry.step = follow_context();
        if (entry.frame != nullptr || work_.bytes != 0 || work_.flops != 0) {
            entry.start = pertoken_now();
        } else {
            entry.span = pertoken_span_begin(site_);
        }
    }

    void exit(Handle /*kind*/, Handle /*error*/, Handle /*traceback*/) {
        if (entries_.empty()) return;
        const unsigned long thread = PyThread_get_thread_ident();
        const auto found = entries_.size() == 1 ? entries_.rbegin() : own_entry(thread);
        const Entry entry = *found;
        entries_.erase(std::next(found).base());
        if (entry.start.value != 0) {
            follow_context();
            pertoken_op_since(site_, entry.start, &work_, entry.step);
        } else if (entry.thread == thread) {
            pertoken_span_end(entry.span);
        } else if (entry.span.id != 0) {
            orphans.push_back({entry.thread, entry.span});
        }
    }

    Object decorate(Handle function) const {
        const Object decorators{PyImport_ImportModule("pertoken._decorators")};
        return Object{PyObject_CallMethod(decorators.get(), "in_span", "OOOOKK", function, line_.get(), name_.get(),
                                          layer_.get(), work_.bytes, work_.flops)};
    }

private:
    struct Entry {
        unsigned long thread = 0;
        const void* frame = nullptr;
        pertoken_span span{};
        pertoken_ticks start{};  ///< set if it is recorded after the fact
        pertoken_step step{};
    };

    /// The entry that an exit belongs to: the latest from the same frame, else from the same thread, else of all.
    std::vector<Entry>::reverse_iterator own_entry(unsigned long thread) {
        const void* frame = suspendable_frame();
        const auto likeness = [&](const Entry& entry) {
            return 2 * int{entry.frame == frame && (frame != nullptr || entry.thread == thread)} +
                   int{entry.thread == thread};
        };
        return std::max_element(entries_.rbegin(), entries_.rend(),
                                [&](const Entry& a, const Entry& b) { return likeness(a) < likeness(b); });
    }

    pertoken_site site_;
    pertoken_op_work work_;
    Object line_;
    Object name_;
    Object layer_;
    std::vector<Entry> entries_;
};

PyObject* make_span(PyTypeObject* /*type*/, Handle arguments, Handle keywords) {
    static const char* names[] = {"line", "name", "layer", "bytes", "flops", nullptr};
    Handle line = nullptr;
    Handle name = Py_None;
    Handle layer = Py_None;
    Handle bytes = nullptr;
    Handle flops = nullptr;
    if (PyArg_ParseTupleAndKeywords(arguments, keywords, "O|O$OOO:Span", const_cast<char**>(names), &line, &name,
                                    &layer, &bytes, &flops) == 0) {
        return nullptr;
    }
    return guarded([&] { return Class<Span>::make({line, name, layer, bytes, flops}); });
}

PyObject* call_span(Handle self, Handle arguments, Handle /*keywords*/) {
    Handle function = nullptr;
    if (PyArg_ParseTuple(arguments, "O:Span", &function) == 0) return nullptr;
    return guarded([&] { return Class<Span>::of(self).decorate(function); });
}

void make_context_step() {
    const Object kind{PyObject_GetAttrString(Object{PyImport_ImportModule("_contextvars")}.get(), "ContextVar")};
    const Object variable{PyObject_Call(kind.get(), Object{Py_BuildValue("(s)", "pertoken step")}.get(),
                                        Object{Py_BuildValue("{si}", "default", 0)}.get())};
    get_context_step = Object{PyObject_GetAttrString(variable.get(), "get")}.release();
    set_context_step = Object{PyObject_GetAttrString(variable.get(), "set")}.release();
}

}  // namespace

pertoken_site site_of(Handle line, Handle name, Handle layer) {
    const Object key{PyTuple_Pack(3, line, name, layer)};
    if (Handle known = PyDict_GetItem(sites, key.get())) return {from_python<uint32_t>(known)};
    const int index = choice(line, "a span's line", "op comm read transfer - alloc encode sample sync host");
    const std::string named = text(name == Py_None ? line : name, "a span's name");
    const pertoken_site site = pertoken_site_register(static_cast<pertoken_line>(index), named.c_str(),
                                                      whole_or_none<int32_t>(layer, "layer"));
    // Names past the runtime's limit are not kept here either, and nor is a layer that is a tensor.
    if (site.id != 0 && (layer == Py_None || PyLong_Check(layer)))
        succeed(PyDict_SetItem(sites, key.get(), to_python(site.id).get()));
    return site;
}

pertoken_step follow_context() {
    if (!orphans.empty()) end_orphans();
    const uint64_t id = step_of_context();
    if (id != followed_step) pertoken_step_join({followed_step = id});
    // A task keeps the context that it was made in, whose step may have ended since.
    return {id != 0 && pertoken_step_current().id == id ? id : 0};
}

pertoken_step begin_step(pertoken_lane lane, pertoken_phase phase, uint32_t input_tokens, uint32_t output_tokens) {
    const pertoken_step step = pertoken_step_begin(lane, phase, input_tokens, output_tokens);
    if (step.id != 0) followed_step = unknown_step;
    return step;
}

void end_step(pertoken_step step) {
    pertoken_step_end(step);
    followed_step = unknown_step;
}

uint64_t enter_step(uint64_t step) {
    const uint64_t outer = step_of_context();
    if (step != 0) set_step_of_context(step);
    return outer;
}

void leave_step(uint64_t step, uint64_t outer) {
    // A generator may end its step in another context, or after a later one has begun. Neither may be disturbed.
    if (step != 0 && step_of_context() == step) set_step_of_context(outer);
}

void bind_spans(Handle module) {
    if (sites == nullptr) {
        make_context_step();
        sites = Object{PyDict_New()}.release();
    }
    static char manual[] =
        "Span(line, name=None, *, layer=None, bytes=0, flops=0)\n--\n\n"
        "A stretch of time on one line of the ledger, as a context manager or a decorator.\n\n"
        "An op's `bytes` (read and written) and `flops` give its GB/s and GFLOP/s.";
    using Made = Class<Span>;
    Made::add_to(module, "pertoken.Span",
                 {Made::method<&Span::enter>("__enter__"), Made::method<&Span::exit>("__exit__")},
                 {{Py_tp_new, reinterpret_cast<void*>(make_span)},
                  {Py_tp_call, reinterpret_cast<void*>(call_span)},
                  {Py_tp_doc, manual}});
}

}  // namespace ptk::python
