// Finding the engine's own functions behind the probe's.
#pragma once

#include <array>
#include <cstdint>

#include "core/base/atomics.hpp"

// PERTOKEN_HOOK defines an interposed function. Its C++ name is ours, and `symbol` is the engine's.
#ifdef __APPLE__
// dyld reads the first section, for an engine that is loaded at launch. macos_symbols.cpp reads the second.
#define PERTOKEN_HOOK(result, name, symbol, ...)                                                                       \
    result name(__VA_ARGS__);                                                                                          \
    __attribute__((weak_import, visibility("default"))) result name##_at_launch(__VA_ARGS__) __asm__("_" symbol);      \
    constinit ptk::probe::Hooked<decltype(name)> real_##name{symbol};                                                  \
    [[gnu::used, gnu::section("__DATA,__interpose")]] static const ptk::probe::Interposition name##_entry{             \
        reinterpret_cast<void*>(name), reinterpret_cast<void*>(name##_at_launch)};                                     \
    [[gnu::used, gnu::section("__DATA,__ptk_hooks")]] static const ptk::probe::Hook name##_hook{symbol, &name##_entry, \
                                                                                                &real_##name};         \
    result name(__VA_ARGS__)
#define PERTOKEN_BY_CXX_LIBRARY(libstdcxx, libcxx) libcxx
#else
#define PERTOKEN_HOOK(result, name, symbol, ...)                                     \
    __attribute__((visibility("default"))) result name(__VA_ARGS__) __asm__(symbol); \
    constinit ptk::probe::Hooked<decltype(name)> real_##name{symbol};                \
    result name(__VA_ARGS__)
/// For a symbol that spells out a type of the standard library.
#define PERTOKEN_BY_CXX_LIBRARY(libstdcxx, libcxx) libstdcxx
#endif

/// Within a hook: the function that its caller would have reached without the probe.
#define PERTOKEN_REAL(name) real_##name.for_caller(__builtin_return_address(0))

namespace ptk::probe {

/// What notes call the engine. The probe defines it.
extern const char* const engine_name;
/// Records a note with that name in its middle.
void note_about_engine(const char* before, const char* after);

/// A definition of `symbol`, from the copy of the engine whose hooks have been called if that has one. Its library
/// then stays loaded. Null if there is none.
void* find_symbol(const char* symbol);

/// False once two copies of the engine have been seen in this process. Their structures may differ, and
/// nothing says which copy made an object, so the hooks then only pass calls on.
bool engine_is_unique();
void found_second_engine();

/// Whether any hook has been called.
bool hooks_were_called();

class HookedSymbol {
public:
    constexpr explicit HookedSymbol(const char* symbol) : symbol_(symbol) {}

    /// Gives it the engine's function, for every caller. False if it has another already.
    bool bind(void* function) {
        void* had = nullptr;
        return __atomic_compare_exchange_n(&global_, &had, function, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED) ||
               had == function;
    }
    void* bound() const { return load_acquire(global_); }

protected:
    void* find(const void* caller) {
        if (void* global = load_acquire(global_)) [[likely]] {
            return global;
        }
        const auto address = reinterpret_cast<uintptr_t>(caller);
        for (uint32_t i = 0, count = load_acquire(caller_count_); i < count; ++i) {
            if (address >= callers_[i].begin && address < callers_[i].end) return callers_[i].function;
        }
        return resolve(caller);
    }

private:
    /// A library that was opened with RTLD_LOCAL, as plug-ins and ctypes do, binds within its own dependencies.
    struct Caller {
        uintptr_t begin;
        uintptr_t end;
        void* function;
    };

    void* resolve(const void* caller);

    const char* symbol_;
    void* global_ = nullptr;
    uint32_t caller_count_ = 0;
    [[maybe_unused]] uint32_t callers_taken_ = 0;
    std::array<Caller, 16> callers_{};
};

struct Interposition {
    void* ours;
    void* engines;  ///< null unless the engine was loaded at launch
};

struct Hook {
    const char* symbol;
    const Interposition* functions;
    HookedSymbol* real;
};

template <class Function>
class Hooked;

template <class Result, class... Arguments>
class Hooked<Result(Arguments...)> : public HookedSymbol {
public:
    using HookedSymbol::HookedSymbol;
    using Pointer = Result (*)(Arguments...);

    /// Never null: where the engine has no such function, only a look-up by name can have led here.
    Pointer for_caller(const void* caller) {
        void* function = find(caller);
        return function != nullptr ? reinterpret_cast<Pointer>(function) : [](Arguments...) { return Result(); };
    }
};

/// A function of the engine that the probe calls, found on first use.
template <class Function>
class Imported;

template <class Result, class... Arguments>
class Imported<Result(Arguments...)> {
public:
    constexpr explicit Imported(const char* symbol) : symbol_(symbol) {}

    bool exists() {
        if (!load_acquire(sought_)) [[unlikely]] {
            store_relaxed(function_, find_symbol(symbol_));
            store_release(sought_, true);
        }
        return load_relaxed(function_) != nullptr;
    }
    /// Zero or null where this build lacks it.
    Result operator()(Arguments... arguments) {
        return exists() ? reinterpret_cast<Result (*)(Arguments...)>(load_relaxed(function_))(arguments...) : Result();
    }

private:
    const char* symbol_;
    void* function_ = nullptr;
    bool sought_ = false;
};

}  // namespace ptk::probe
