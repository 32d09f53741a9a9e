#include "cli/io/network_module.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "cli/attach/attach.hpp"
#include "trace/error.hpp"

namespace ptk {

Network& load_network() {
    void* module = dlopen((library_folder() + "/pertoken/network.so").c_str(), RTLD_NOW);
    void* entry = module != nullptr ? dlsym(module, "pertoken_network") : nullptr;
    if (entry == nullptr) throw Error(fmt::format("cannot load pertoken's network module: {}", dlerror()));
    return *reinterpret_cast<decltype(&pertoken_network)>(entry)();
}

}  // namespace ptk
