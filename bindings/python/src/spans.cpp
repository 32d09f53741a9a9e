// Spans, and the step that follows a Python context from thread to thread.
#include <algorithm>

#include "parts.hpp"

namespace ptk::python {
namespace {

constexpr uint64_t unknown_step = UINT64_MAX;

/// A ContextVar with a step's id. Tasks share a thread, so the runtime's own idea of the thread's step is not enough.
PyObject* context_step = nullptr;
thread_local uint64_t followed_step = 0;

uint64_t step_of_context() {
    PyObject* value = nullptr;
    if (PyContextVar_Get(context_step, nullptr, &value) != 0) throw nb::python_error{};
    return value != nullptr ? PyLong_AsUnsignedLongLong(nb::steal(value).ptr()) : 0;
}

void set_step_of_context(uint64_t step) {
    if (!nb::steal(PyContextVar_Set(context_step, nb::int_{step}.ptr())).is_valid()) throw nb::python_error{};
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
    PyCodeObject* code = PyFrame_GetCode(frame);
    const bool suspends = (code->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) != 0;
    Py_DECREF(code);
    return suspends ? frame : nullptr;
}

/// One object may be entered by several threads and tasks at once, and within itself.
class Span {
public:
    Span(nb::handle line, nb::handle name, nb::handle layer)
        : site_(site_of(line, name, layer)),
          line_(nb::borrow(line)),
          name_(nb::borrow(name)),
          layer_(nb::borrow(layer)) {}

    void enter() {
        // If this Span has open entries, even one that records nothing must be listed, or its exit would end another.
        if (!PERTOKEN_ON() && entries_.empty()) return;
        Entry& entry = entries_.emplace_back();
        entry = {.thread = PyThread_get_thread_ident(), .frame = suspendable_frame()};
        if (!PERTOKEN_ON()) return;
        entry.step = follow_context();
        if (entry.frame != nullptr) {
            entry.start = pertoken_now();
        } else {
            entry.span = pertoken_span_begin(site_);
        }
    }

    void exit() {
        if (entries_.empty()) return;
        const unsigned long thread = PyThread_get_thread_ident();
        const auto found = entries_.size() == 1 ? entries_.rbegin() : own_entry(thread);
        const Entry entry = *found;
        entries_.erase(std::next(found).base());
        if (entry.start.value != 0) {
            follow_context();
            pertoken_span_since(site_, entry.start, entry.step);
        } else if (entry.thread == thread) {
            pertoken_span_end(entry.span);
        } else if (entry.span.id != 0) {
            orphans.push_back({entry.thread, entry.span});
        }
    }

    nb::object decorate(nb::handle function) const {
        return nb::module_::import_("pertoken._decorators").attr("in_span")(function, line_, name_, layer_);
    }

private:
    struct Entry {
        unsigned long thread = 0;
        const void* frame = nullptr;  ///< set if it is recorded after the fact, from `start`
        pertoken_span span{};
        pertoken_ticks start{};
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
    nb::object line_;
    nb::object name_;
    nb::object layer_;
    std::vector<Entry> entries_;
};

}  // namespace

pertoken_site site_of(nb::handle line, nb::handle name, nb::handle layer) {
    const nb::tuple key = nb::make_tuple(line, name, layer);
    if (PyObject* known = PyDict_GetItem(sites, key.ptr())) return {static_cast<uint32_t>(PyLong_AsLong(known))};
    const int index = choice(line, "a span's line", "op comm read transfer - alloc encode sample sync host");
    const std::string named = text(name.is_none() ? line : name, "a span's name");
    const pertoken_site site = pertoken_site_register(static_cast<pertoken_line>(index), named.c_str(),
                                                      whole_or_none<int32_t>(layer, "layer"));
    // Names past the runtime's limit are not kept here either, and nor is a layer that is a tensor.
    if (site.id != 0 && (layer.is_none() || PyLong_Check(layer.ptr()))) nb::borrow<nb::dict>(sites)[key] = site.id;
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

void bind_spans(nb::module_& module) {
    using namespace nb::literals;
    sites = nb::dict{}.release().ptr();
    context_step = PyContextVar_New("pertoken step", nullptr);
    if (context_step == nullptr) throw nb::python_error{};

    nb::class_<Span>(module, "Span", nb::is_final(),
                     "A stretch of time on one line of the ledger, as a context manager or a decorator.")
        .def(nb::init<nb::handle, nb::handle, nb::handle>(), "line"_a.none(), "name"_a.none() = nb::none(),
             nb::kw_only(), "layer"_a.none() = nb::none())
        .def("__enter__", &Span::enter)
        .def(
            "__exit__", [](Span& span, nb::handle, nb::handle, nb::handle) { span.exit(); }, nb::arg().none(),
            nb::arg().none(), nb::arg().none())
        .def("__call__", &Span::decorate, nb::arg().none())
        .attr("__module__") = "pertoken";
}

}  // namespace ptk::python
