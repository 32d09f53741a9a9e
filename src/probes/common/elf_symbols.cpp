#ifndef __APPLE__

#include <dlfcn.h>
#include <link.h>

#include <climits>
#include <cstdio>

#include "common/program.hpp"
#include "common/symbols.hpp"
#include "core/platform/host_state.hpp"

namespace ptk::probe {
namespace {

/// Functions that hooks have been bound to, and so addresses in the copy of the engine that is in use.
constinit std::array<void*, 128> bound{};
constinit uint32_t bound_count = 0;

struct Library {
    std::array<char, PATH_MAX> path{};
    uintptr_t begin = UINTPTR_MAX;
    uintptr_t end = 0;
};

/// Copies out the loaded library for which `wanted(index, library)` holds. Nothing may be opened during the walk,
/// which holds the loader's lock.
template <class Wanted>
bool find_library(Library& found, Wanted wanted) {
    struct Walk {
        Library& found;
        Wanted& wanted;
        size_t index;
    } walk{found, wanted, 0};
    const auto visit = [](dl_phdr_info* info, size_t, void* data) {
        Walk& state = *static_cast<Walk*>(data);
        Library& library = state.found;
        library.begin = UINTPTR_MAX;
        library.end = 0;
        for (int i = 0; i < info->dlpi_phnum; ++i) {
            const ElfW(Phdr)& part = info->dlpi_phdr[i];
            if (part.p_type != PT_LOAD) continue;
            const uintptr_t begin = info->dlpi_addr + part.p_vaddr;
            if (begin < library.begin) library.begin = begin;
            if (begin + part.p_memsz > library.end) library.end = begin + part.p_memsz;
        }
        if (!state.wanted(state.index++, library)) return 0;
        std::snprintf(library.path.data(), library.path.size(), "%s", info->dlpi_name);
        return 1;
    };
    return dl_iterate_phdr(visit, &walk) != 0;
}

bool find_library_at(Library& found, const void* pointer) {
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    return find_library(found,
                        [address](size_t, const Library& each) { return address >= each.begin && address < each.end; });
}

/// Another copy of the probe counts too, or two copies would call each other for ever.
bool is_a_probe(void* function) {
    Dl_info info{};
    return dladdr(function, &info) != 0 && info.dli_fname != nullptr &&
           std::string_view{info.dli_fname}.find("/libpertoken-") != std::string_view::npos;
}

/// In the library or its dependencies. If it is there, the library is kept loaded, so that the address stays good.
void* find_within(const Library& library, const char* symbol) {
    void* handle = library.path[0] != '\0' ? dlopen(library.path.data(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (handle == nullptr) return nullptr;
    void* function = dlsym(handle, symbol);
    if (function != nullptr && !is_a_probe(function)) return function;
    dlclose(handle);
    return nullptr;
}

/// A failed look-up must not show in the host's errno or dlerror().
struct Tidy {
    KeepErrno kept;
    ~Tidy() { dlerror(); }
};

void* find_anywhere(const char* symbol) {
    void* function = nullptr;
    Library library;
    for (size_t next = 0; function == nullptr; ++next) {
        if (!find_library(library, [next](size_t index, const Library&) { return index == next; })) break;
        function = find_within(library, symbol);
    }
    return function;
}

/// In the global scope, after the probe.
void* find_next(const char* symbol) {
    void* function = dlsym(RTLD_NEXT, symbol);
    if (Library library; function != nullptr && find_library_at(library, function)) find_within(library, symbol);
    return function;
}

void* note_bound(void* function) {
    const uint32_t index = __atomic_fetch_add(&bound_count, 1, __ATOMIC_RELAXED);
    if (index < bound.size()) store_release(bound[index], function);
    return function;
}

}  // namespace

void* find_symbol(const char* symbol) {
    const Tidy tidy;
    Library library;
    for (void* const& each : bound) {
        const void* near = load_acquire(each);
        void* function = near != nullptr && find_library_at(library, near) ? find_within(library, symbol) : nullptr;
        if (function != nullptr) return function;
    }
    void* function = find_next(symbol);
    return function != nullptr ? function : find_anywhere(symbol);
}

bool has_library(std::string_view prefix) {
    const auto is_it = [](dl_phdr_info* library, size_t, void* wanted) -> int {
        std::string_view name = library->dlpi_name;
        name.remove_prefix(name.rfind('/') + 1);
        return name.starts_with(*static_cast<std::string_view*>(wanted));
    };
    return dl_iterate_phdr(is_it, &prefix) != 0;
}

bool hooks_were_called() { return load_relaxed(bound_count) != 0; }

void* HookedSymbol::resolve(const void* caller) {
    const Tidy tidy;
    // Callers that were bound before a global copy was opened keep their own.
    if (void* global = load_acquire(caller_count_) == 0 ? find_next(symbol_) : nullptr) {
        store_release(global_, global);
        return note_bound(global);
    }
    const auto address = reinterpret_cast<uintptr_t>(caller);
    Library library;
    const bool known = find_library_at(library, caller);
    void* function = known ? find_within(library, symbol_) : nullptr;
    // After a tail call, the return address is in whoever called the library.
    if (function == nullptr) function = find_symbol(symbol_);
    if (function == nullptr) return nullptr;
    note_bound(function);

    if (load_acquire(caller_count_) != 0 && callers_[0].function != function) found_second_engine();
    // One thread at a time appends; the others look it up again next time.
    uint32_t index = load_acquire(caller_count_);
    if (index < callers_.size() &&
        __atomic_compare_exchange_n(&callers_taken_, &index, index + 1, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
        callers_[index] = known ? Caller{library.begin, library.end, function} : Caller{address, address + 1, function};
        store_release(caller_count_, index + 1);
    }
    return function;
}

}  // namespace ptk::probe

#endif
