// dyld interposes only what is loaded at launch. An engine that is opened later, as Python opens MLX, has the pointers
// of its callers replaced here, after they are bound and before their code runs.
#ifdef __APPLE__

#include <dlfcn.h>
#include <mach-o/dyld.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/macho_imports.hpp"
#include "common/program.hpp"
#include "common/symbols.hpp"
#include "core/platform/host_state.hpp"

namespace ptk::probe {
namespace {

std::span<const Hook> find_hooks() {
    Dl_info self{};
    if (dladdr(static_cast<const void*>(&engine_name), &self) == 0) return {};
    return macho::section_of<Hook>(*static_cast<const macho::Header*>(self.dli_fbase), "__ptk_hooks");
}

const Hook* hook_of(std::span<const Hook> hooks, std::string_view symbol) {
    for (const Hook& hook : hooks) {
        if (hook.symbol == symbol) return &hook;
    }
    return nullptr;
}

void* engines_function(const Hook& hook) {
    return hook.functions->engines != nullptr ? hook.functions->engines : hook.real->bound();
}

bool is_systems(const mach_header* image) { return image == nullptr || (image->flags & MH_DYLIB_IN_CACHE) != 0; }

bool replace(const macho::Import& import, void* function) {
    const auto page_bytes = static_cast<uintptr_t>(getpagesize());
    void* page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(import.pointer) / page_bytes * page_bytes);
    if (import.is_read_only && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return false;
    store_release(*import.pointer, function);
    if (import.is_read_only) mprotect(page, page_bytes, PROT_READ);
    return true;
}

void on_image(const mach_header* image, intptr_t slide) {
    if (is_systems(image)) return;
    const KeepErrno kept;
    const std::span<const Hook> hooks = find_hooks();
    const auto& header = *reinterpret_cast<const macho::Header*>(image);
    macho::for_each_import(header, static_cast<uintptr_t>(slide), [&](const macho::Import& import) {
        const Hook* hook = hook_of(hooks, import.symbol);
        if (hook == nullptr || hook->functions->engines != nullptr || *import.pointer == nullptr) return;
        // A pointer that is bound only on first use, as before macOS 12, leads into its own image.
        if (Dl_info target{}; dladdr(*import.pointer, &target) == 0 || target.dli_fbase == image) return;
        if (!hook->real->bind(*import.pointer)) {
            found_second_engine();
        } else if (!replace(import, hook->functions->ours)) {
            note_about_engine("macOS did not let the probe follow the calls to", ".");
        }
    });
}

__attribute__((constructor)) void watch_images() { _dyld_register_func_for_add_image(on_image); }

/// In the library or its dependencies. If it is there, the library is kept loaded, so that the address stays good.
void* find_within(const char* path, const char* symbol) {
    void* handle = path != nullptr ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_LOCAL) : nullptr;
    void* function = handle != nullptr ? dlsym(handle, symbol) : nullptr;
    if (handle != nullptr && function == nullptr) dlclose(handle);
    return function;
}

}  // namespace

void* find_symbol(const char* symbol) {
    const KeepErrno kept;
    // For a function that is interposed, dlsym() gives ours.
    const Hook* hook = hook_of(find_hooks(), symbol);
    void* function = hook != nullptr ? engines_function(*hook) : nullptr;
    for (uint32_t i = 0; function == nullptr && i < _dyld_image_count(); ++i) {
        if (!is_systems(_dyld_get_image_header(i))) function = find_within(_dyld_get_image_name(i), symbol);
    }
    dlerror();
    return function;
}

bool has_library(std::string_view prefix) {
    for (uint32_t i = 0; i < _dyld_image_count(); ++i) {
        const char* path = _dyld_get_image_name(i);
        std::string_view name = path != nullptr ? path : "";
        name.remove_prefix(name.rfind('/') + 1);
        if (name.starts_with(prefix)) return true;
    }
    return false;
}

bool hooks_were_called() {
    for (const Hook& hook : find_hooks()) {
        if (hook.real->bound() != nullptr) return true;
    }
    return false;
}

void* HookedSymbol::resolve(const void* /*caller*/) {
    if (const Hook* hook = hook_of(find_hooks(), symbol_)) bind(engines_function(*hook));
    return bound();
}

}  // namespace ptk::probe

#endif
