// Whose Python it was: marks that name a function, the garbage collector's time, and the clock that leaves out both
// that and MLX's waits.
#include <pertoken/pertoken.hpp>

#include "core/base/atomics.hpp"
#include "parts.hpp"
#include "runtime/probe_api/eval_bridge.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::python {
namespace {

constexpr int64_t shortest_collection_ns = 100'000;

EvalBridge* bridge = nullptr;
/// Takes no arguments. Null once Python is shutting down.
PyObject* record_waits_caller = nullptr;

pertoken_ticks collection_start{};
int64_t collection_start_ns = 0;
int64_t collected_ns = 0;

void on_collection(bool starts) {
    if (starts) {
        collection_start = pertoken_now();
        collection_start_ns = monotonic_ns();
        return;
    }
    if (collection_start_ns == 0) return;
    const int64_t ns = monotonic_ns() - std::exchange(collection_start_ns, 0);
    collected_ns += ns;
    if (ns >= shortest_collection_ns)
        pertoken_span_since(PERTOKEN_SITE(host, "garbage collector").handle(), collection_start, {});
}

/// The binding has given up the GIL, and takes it again as soon as MLX returns. This cannot be guarded.
bool record_caller_of_wait() {
    if (load_acquire(record_waits_caller) == nullptr || PyGILState_GetThisThreadState() == nullptr) return false;
    const PyGILState_STATE state = PyGILState_Ensure();
    bool has_recorded = false;
    if (record_waits_caller != nullptr && PyErr_Occurred() == nullptr && PyEval_GetFrame() != nullptr) {
        PyObject* result = PyObject_CallNoArgs(record_waits_caller);
        has_recorded = result != nullptr;
        Py_XDECREF(result);
        // An interrupt that arrived meanwhile is the program's.
        const bool was_interrupted = result == nullptr && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt) != 0;
        PyErr_Clear();
        if (was_interrupted) PyErr_SetInterrupt();
    }
    PyGILState_Release(state);
    return has_recorded;
}

}  // namespace

void bind_callers(Handle module) {
    bridge = find_eval_bridge();
    define(module, "python_clock", [] {
        return monotonic_ns() - collected_ns - (bridge != nullptr ? static_cast<int64_t>(bridge->waited_ns()) : 0);
    });
    define(module, "take_first_eval_return",
           [] { return bridge != nullptr ? __atomic_exchange_n(&bridge->first_return, 0, __ATOMIC_RELAXED) : 0; });
    define(module, "on_collection", [](Handle phase, Handle /*details*/) {
        on_collection(PyUnicode_CompareWithASCIIString(phase, "start") == 0);
    });
    define(module, "caller_record", [](int64_t deed, int64_t amount, Handle function, Handle file, int64_t line) {
        const std::string name = text(function, "a function's name");
        const std::string place = text(file, "a file's name");
        const SiteFields site{.line = Line::host, .name = name, .tensor = place};
        const MarkFields mark{
            .kind = MarkKind::caller, .site = pertoken_private_site_register(&site), .values = {deed, amount, line}};
        pertoken_private_record_mark(&mark);
    });
    define(module, "on_many_waits", [](Handle record) {
        store_release(record_waits_caller, record == Py_None ? nullptr : Py_NewRef(record));
        if (bridge != nullptr) store_release(bridge->record_caller, &record_caller_of_wait);
    });
}

}  // namespace ptk::python
