// The C ABI for pertoken's own Python code, with handles as integers. _native.pyi lists what is here.
#include <cerrno>

#include "parts.hpp"

NB_MODULE(_native, module) {
    using namespace ptk::python;
    // Instruments may be globals, and the library never prints unasked.
    nb::set_leak_warnings(false);

    module.attr("version") = pertoken_version();
    module.def("enabled", [] { return pertoken_enabled(); });
    module.def("set_enabled", [](bool enabled) { pertoken_set_enabled(enabled); });
    module.def("share", [] { return pertoken_share() == PERTOKEN_OK ? 0 : errno; });
    module.def("now", [] { return pertoken_now().value; });
    bind_spans(module);
    bind_timed_call(module);
    bind_steps(module);
    bind_generation(module);
    bind_counts(module);
    bind_metrics(module);
    bind_snapshots(module);
    bind_reads(module);
    bind_devices(module);
}
