// Follows Metal in an unmodified program. Its classes are private and differ from one GPU to the next, so each is found
// from an object that the program is given: the device, then its queues, their buffers, and those buffers' encoders.
#include <pthread.h>

#include <cstdio>
#include <pertoken/pertoken.hpp>

#include "common/call_scope.hpp"
#include "common/threads.hpp"
#include "core/platform/host_state.hpp"
#include "core/platform/lock.hpp"
#include "metal/attach/buffer_times.hpp"
#include "metal/attach/methods.hpp"
#include "runtime/devices/device_api.hpp"

namespace ptk {
namespace metal {
namespace {

/// Metal's methods call one another, as a layer's call the driver's.
enum class Call : uint8_t { any, count };

enum class Role : uint8_t { device, queue, buffer, encoder, residency_set, event, none };

constinit Mutex classes_mutex;
constinit std::array<std::array<Class, most_classes>, index_of(Role::none)> classes{};
constinit bool is_off = false;
constinit pertoken_count_id encoders_count = 0;

void follow(Role role, Object object);

void turn_off(const char* what) {
    if (__atomic_exchange_n(&is_off, true, __ATOMIC_RELAXED)) return;
    std::array<char, 256> note{};
    std::snprintf(note.data(), note.size(), "Metal's %s is not as pertoken expects, so it stopped following Metal.",
                  what);
    pertoken_detail_note(note.data());
}

/// `Record` is what a method means to the profile, and `made` the role of the object that it returns.
template <class Record, Role made = Role::none>
struct Watch {
    template <class Original>
    auto operator()(Object self, Original original) const {
        const probe::CallScope<Call> scope{Call::any};
        const bool is_recorded = scope.outermost() && !load_relaxed(is_off);
        if (is_recorded) Record{}(self, scope);
        if constexpr (made == Role::none) {
            return original();
        } else {
            auto* const object = original();
            if (is_recorded || !probe::probing()) follow(made, object);
            return object;
        }
    }
};
using Scope = probe::CallScope<Call>;

void count(pertoken_count_id id) {
    if (!pertoken_private_engine_times_ops()) pertoken_count(id, 1);
}

struct Nothing {
    void operator()(Object /*self*/, const Scope& /*scope*/) const {}
};
template <pertoken_count_id id>
struct Counted {
    void operator()(Object /*self*/, const Scope& /*scope*/) const { count(id); }
};
struct Encodes {
    void operator()(Object /*self*/, const Scope& /*scope*/) const { count(load_relaxed(encoders_count)); }
};
struct Allocates {
    void operator()(Object /*self*/, const Scope& scope) const {
        count(PERTOKEN_COUNT_COLD_ALLOCS);
        scope.begin_span(PERTOKEN_SITE(alloc, "new Metal buffer").handle());
    }
};
struct Commits {
    void operator()(Object buffer, const Scope& scope) const {
        count(PERTOKEN_COUNT_COMMITS);
        scope.begin_span(PERTOKEN_SITE(encode, "commit").handle());
        time_buffer(buffer);
    }
};
struct Waits {
    void operator()(Object /*self*/, const Scope& scope) const {
        scope.begin_span(PERTOKEN_SITE(sync, "wait for Metal").handle());
    }
};

/// The methods of one class. One that an older system lacks is left out, unless it is needed.
struct Methods {
    Class type;
    size_t place;

    static void check(Found found, const char* name, bool is_needed) {
        if (found == Found::unexpected || (found == Found::missing && is_needed)) turn_off(name);
    }
    template <Name name, class Around, class Signature>
    void replace(bool is_needed = false) const {
        if (!load_relaxed(is_off))
            check(Replaced<name, Around, Signature>::in(type, place), name.text.data(), is_needed);
    }
    template <class Result, class... Arguments>
    void need(const char* name) const {
        check(find_method<Result, Arguments...>(type, name), name, true);
    }
};

void follow_device(const Methods& device) {
    using MakesQueue = Watch<Nothing, Role::queue>;
    device.need<Object>("name");
    device.replace<"newCommandQueue", MakesQueue, Object()>(true);
    device.replace<"newCommandQueueWithMaxCommandBufferCount:", MakesQueue, Object(UInteger)>();
    device.replace<"newCommandQueueWithDescriptor:", MakesQueue, Object(Object)>();
    device.replace<"newBufferWithLength:options:", Watch<Allocates>, Object(UInteger, UInteger)>(true);
    device.replace<"newBufferWithBytes:length:options:", Watch<Allocates>, Object(void*, UInteger, UInteger)>();
    device.replace<"newBufferWithBytesNoCopy:length:options:deallocator:", Watch<Allocates>,
                   Object(void*, UInteger, UInteger, void*)>();
    device
        .replace<"newResidencySetWithDescriptor:error:", Watch<Nothing, Role::residency_set>, Object(Object, void*)>();
    device.replace<"newSharedEvent", Watch<Nothing, Role::event>, Object()>();
}

void follow_queue(const Methods& queue) {
    using MakesBuffer = Watch<Nothing, Role::buffer>;
    queue.replace<"commandBuffer", MakesBuffer, Object()>(true);
    queue.replace<"commandBufferWithUnretainedReferences", MakesBuffer, Object()>();
    queue.replace<"commandBufferWithDescriptor:", MakesBuffer, Object(Object)>();
}

void follow_buffer(const Methods& buffer) {
    using MakesEncoder = Watch<Encodes, Role::encoder>;
    buffer.need<void, void*>("addCompletedHandler:");
    buffer.need<double>("GPUStartTime");
    buffer.need<double>("GPUEndTime");
    buffer.need<UInteger>("status");
    buffer.need<Object>("commandQueue");
    buffer.need<Object>("device");
    buffer.replace<"commit", Watch<Commits>, void()>(true);
    buffer.replace<"waitUntilCompleted", Watch<Waits>, void()>(true);
    buffer.replace<"computeCommandEncoder", MakesEncoder, Object()>(true);
    buffer.replace<"computeCommandEncoderWithDispatchType:", MakesEncoder, Object(UInteger)>();
    buffer.replace<"computeCommandEncoderWithDescriptor:", MakesEncoder, Object(Object)>();
    buffer.replace<"blitCommandEncoder", Watch<Encodes>, Object()>();
    if (load_relaxed(is_off)) return;
    pertoken_private_declare_measured(bit_of(Line::gap) | bit_of(Line::alloc) | bit_of(Line::sync),
                                      bit_of(PERTOKEN_COUNT_DISPATCHES) | bit_of(PERTOKEN_COUNT_BARRIERS) |
                                          bit_of(PERTOKEN_COUNT_COMMITS) | bit_of(PERTOKEN_COUNT_COLD_ALLOCS) |
                                          bit_of(PERTOKEN_COUNT_RESIDENCY_FLUSHES) | bit_of(PERTOKEN_COUNT_SYNC_WAITS) |
                                          bit_of(PERTOKEN_COUNT_SYNC_WAIT_NS));
}

void follow_encoder(const Methods& encoder) {
    using Dispatches = Watch<Counted<PERTOKEN_COUNT_DISPATCHES>>;
    using Barrier = Watch<Counted<PERTOKEN_COUNT_BARRIERS>>;
    encoder.replace<"dispatchThreadgroups:threadsPerThreadgroup:", Dispatches, void(Size, Size)>(true);
    encoder.replace<"dispatchThreads:threadsPerThreadgroup:", Dispatches, void(Size, Size)>();
    encoder.replace<"dispatchThreadgroupsWithIndirectBuffer:indirectBufferOffset:threadsPerThreadgroup:", Dispatches,
                    void(Object, UInteger, Size)>();
    encoder.replace<"memoryBarrierWithScope:", Barrier, void(UInteger)>();
    encoder.replace<"memoryBarrierWithResources:count:", Barrier, void(void*, UInteger)>();
}

void follow_residency_set(const Methods& set) {
    set.replace<"commit", Watch<Counted<PERTOKEN_COUNT_RESIDENCY_FLUSHES>>, void()>(true);
}

void follow_event(const Methods& event) {
    event.replace<"waitUntilSignaledValue:timeoutMS:", Watch<Waits>, Boolean(UInteger, UInteger)>();
}

void follow(Role role, Object object) {
    if (object == nullptr || load_relaxed(is_off)) return;
    auto* const type = object_getClass(object);
    auto& known = classes[index_of(role)];
    const auto is_it = [type](const Class& each) { return load_acquire(each) == type; };
    if (std::ranges::any_of(known, is_it)) return;
    const KeepErrno kept;
    probe::register_thread();
    const Locked lock{classes_mutex};
    if (std::ranges::any_of(known, is_it)) return;
    auto* const free = std::ranges::find(known, nullptr);
    if (free == known.end()) return turn_off("number of classes");
    constexpr std::array followers{follow_device,  follow_queue,         follow_buffer,
                                   follow_encoder, follow_residency_set, follow_event};
    followers[index_of(role)]({type, static_cast<size_t>(free - known.begin())});
    store_release(*free, type);
}

}  // namespace

PERTOKEN_HOOK(Object, on_default_device, "MTLCreateSystemDefaultDevice") {
    auto* const device = PERTOKEN_REAL(on_default_device)();
    follow(Role::device, device);
    return device;
}

PERTOKEN_HOOK(Object, on_all_devices, "MTLCopyAllDevices") {
    auto* const devices = PERTOKEN_REAL(on_all_devices)();
    for (UInteger i = 0, all = send<UInteger>(devices, "count"); i < all; ++i)
        follow(Role::device, send<Object>(devices, "objectAtIndex:", i));
    return devices;
}

}  // namespace metal

const char* const probe::engine_name = "Metal";

void probe::prepare_process() {
    store_relaxed(metal::encoders_count, pertoken_count_register("encoders"));
    pthread_atfork(nullptr, nullptr, [] {
        metal::classes_mutex.reset_in_child();
        metal::forget_buffers();
    });
}

void probe::release_thread() {}

}  // namespace ptk
