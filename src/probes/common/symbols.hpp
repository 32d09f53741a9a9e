// Finding the engine's own functions behind the probe's.
#pragma once

#include <array>
#include <cstdint>

#include "core/base/atomics.hpp"

/// Defines an interposed function. Its C++ name is ours, and `symbol` is the engine's.
#define PERTOKEN_HOOK(result, name, symbol, ...)                                     \
    __attribute__((visibility("default"))) result name(__VA_ARGS__) __asm__(symbol); \
    constinit ptk::probe::Hooked<decltype(name)> real_##name{symbol};                \
    result name(__VA_ARGS__)

/// Within a hook: the function that its caller would have reached without the probe.
#define PERTOKEN_REAL(name) real_##name.for_caller(__builtin_return_address(0))

namespace ptk::probe {

/// What notes call the engine. The probe defines it.
extern const char* const engine_name;

/// A definition of `symbol`, from the copy of the engine whose hooks have been called if that has one. Its library
/// then stays loaded. Null if there is none.
void* find_symbol(const char* symbol);

/// False once two copies of the engine have been seen in this process. Their structures may differ, and
/// nothing says which copy made an object, so the hooks then only pass calls on.
bool engine_is_unique();

/// Whether any hook has been called.
bool hooks_were_called();

class HookedSymbol {
public:
    constexpr explicit HookedSymbol(const char* symbol) : symbol_(symbol) {}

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
    uint32_t callers_taken_ = 0;
    std::array<Caller, 16> callers_{};
};

template <class Function>
class Hooked;

template <class Result, class... Arguments>
class Hooked<Result(Arguments...)> : HookedSymbol {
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
