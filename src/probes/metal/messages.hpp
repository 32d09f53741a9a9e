// Objective-C messages, sent from C++. The selectors, types and constants are those of Apple's metal-cpp.
#pragma once

#include <cstdint>

#include "metal/objc_runtime.hpp"

/// An NSString.
extern "C" void* const MTLCommonCounterSetTimestamp;  // NOLINT(readability-identifier-naming)

namespace ptk::metal {

using UInteger = uintptr_t;
/// BOOL is a bool on Arm and a signed char on Intel.
using Boolean = uint8_t;

struct Range {
    UInteger location;
    UInteger length;
};

inline constexpr UInteger sampling_at_stage_boundary = 0;
inline constexpr UInteger storage_mode_shared = 0;
inline constexpr UInteger status_committed = 2;
inline constexpr UInteger status_scheduled = 3;
inline constexpr UInteger status_completed = 4;

/// The arguments must have exactly the method's types. A message to null gives zero.
template <class Result = void, class... Arguments>
Result send(Object receiver, const char* name, Arguments... arguments) {
    if (receiver == nullptr) return Result();
    auto* const selector = sel_registerName(name);
    const Implementation method = class_getMethodImplementation(object_getClass(receiver), selector);
    return reinterpret_cast<Result (*)(Object, Selector, Arguments...)>(method)(receiver, selector, arguments...);
}

inline bool responds(Object receiver, const char* name) {
    return send<Boolean>(receiver, "respondsToSelector:", sel_registerName(name)) != 0;
}

/// The text of an NSString, which lasts as long as the current autorelease pool.
inline const char* text_of(Object string) {
    const char* text = send<const char*>(string, "UTF8String");
    return text != nullptr ? text : "";
}

/// A new object of a class, for as long as the scope. It is null where the system is too old to have the class.
class Instance {
public:
    explicit Instance(const char* class_name)
        : object_(send<Object>(send<Object>(objc_lookUpClass(class_name), "alloc"), "init")) {}
    Instance(const Instance&) = delete;
    Instance& operator=(const Instance&) = delete;
    ~Instance() { send(object_, "release"); }

    Object get() const { return object_; }

private:
    Object object_;
};

/// The caller's thread may have no autorelease pool of its own.
struct AutoreleasePool : Instance {
    AutoreleasePool() : Instance("NSAutoreleasePool") {}
};

}  // namespace ptk::metal
