// Replaces methods of Objective-C classes, once their types are seen to be as expected.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <type_traits>
#include <utility>

#include "core/base/atomics.hpp"
#include "metal/messages.hpp"

namespace ptk::metal {

struct Size {
    UInteger width;
    UInteger height;
    UInteger depth;
};

/// Whether a value of the encoded type is passed as a `Type` is.
template <class Type>
bool is_passed_as(std::string_view encoded) {
    encoded.remove_prefix(std::min(encoded.find_first_not_of("rnNoORV"), encoded.size()));
    const auto is_any = [&](std::string_view codes) {
        return !encoded.empty() && codes.find(encoded[0]) != codes.npos;
    };
    if constexpr (std::is_same_v<Type, Size>) {
        return is_any("{") && (encoded.find("=QQQ}") != encoded.npos || encoded.find("=LLL}") != encoded.npos);
    } else {
        return is_any(std::is_void_v<Type>             ? "v"
                      : std::is_pointer_v<Type>        ? "@^*#:"
                      : std::is_same_v<Type, double>   ? "d"
                      : std::is_same_v<Type, UInteger> ? "QqLl"
                                                       : "BcC");
    }
}

enum class Found : uint8_t { missing, unexpected, as_expected };

template <class Result, class... Arguments>
Found find_method(Class type, const char* name) {
    auto* const method = class_getInstanceMethod(type, sel_registerName(name));
    if (method == nullptr) return Found::missing;
    std::array<char, 128> encoded{};
    method_getReturnType(method, encoded.data(), encoded.size() - 1);
    bool fits = method_getNumberOfArguments(method) == 2 + sizeof...(Arguments) && is_passed_as<Result>(encoded.data());
    unsigned index = 2;
    [[maybe_unused]] const auto next_argument = [&] {
        method_getArgumentType(method, index++, encoded.data(), encoded.size() - 1);
        return std::string_view{encoded.data()};
    };
    fits = fits && (is_passed_as<Arguments>(next_argument()) && ...);
    return fits ? Found::as_expected : Found::unexpected;
}

template <size_t Length>
struct Name {
    constexpr Name(const char (&given)[Length]) { std::ranges::copy(given, text.begin()); }  // NOLINT
    std::array<char, Length> text{};
};

inline constexpr size_t most_classes = 8;

/// `Around{}(receiver, call)` runs in place of the method, and must return what `call()` does.
template <Name name, class Around, class Signature>
class Replaced;

template <Name name, class Around, class Result, class... Arguments>
class Replaced<name, Around, Result(Arguments...)> {
public:
    /// In `type` alone, and not in the class that it may inherit it from. Calls must not race.
    static Found in(Class type, size_t place) {
        const Found found = find_method<Result, Arguments...>(type, name.text.data());
        if (found != Found::as_expected) return found;
        auto* const selector = sel_registerName(name.text.data());
        auto* const method = class_getInstanceMethod(type, selector);
        store_release(originals[place], reinterpret_cast<Function>(class_getMethodImplementation(type, selector)));
        const auto ours =
            reinterpret_cast<Implementation>(function_at(place, std::make_index_sequence<most_classes>{}));
        if (!class_addMethod(type, selector, ours, method_getTypeEncoding(method)))
            method_setImplementation(method, ours);
        return found;
    }

private:
    using Function = Result (*)(Object, Selector, Arguments...);

    /// Each class has a function of its own, since a method may call that of its superclass with the same receiver.
    template <size_t place>
    static Result function(Object self, Selector selector, Arguments... arguments) {
        return Around{}(self, [&] { return load_acquire(originals[place])(self, selector, arguments...); });
    }

    template <size_t... places>
    static Function function_at(size_t place, std::index_sequence<places...> /*all*/) {
        return std::array<Function, most_classes>{function<places>...}[place];
    }

    static constinit inline std::array<Function, most_classes> originals{};
};

}  // namespace ptk::metal
