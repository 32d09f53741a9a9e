// The C ABI for pertoken's own Python code, with handles as integers. _native.pyi lists what is here.
#include <cerrno>

#include "parts.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) PyObject* PyInit__native() {
    using namespace ptk::python;
    static PyModuleDef definition{.m_base = PyModuleDef_HEAD_INIT, .m_name = "_native"};
    return guarded([] {
        Object made{PyModule_Create(&definition)};
        Handle module = made.get();
        succeed(PyModule_AddStringConstant(module, "version", pertoken_version()));
        define(module, "enabled", [] { return pertoken_enabled(); });
        define(module, "set_enabled", [](bool enabled) { pertoken_set_enabled(enabled); });
        define(module, "share", [] { return pertoken_share() == PERTOKEN_OK ? 0 : errno; });
        define(module, "now", [] { return pertoken_now().value; });
        for (const auto bind : {bind_spans, bind_module_spans, bind_callers, bind_engines, bind_steps, bind_requests,
                                bind_generation, bind_counts, bind_metrics, bind_snapshots, bind_reads, bind_devices}) {
            bind(module);
        }
        return made;
    });
}
