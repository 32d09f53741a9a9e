#include "metal/stand_in.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <set>
#include <thread>

#include "core/platform/ticks.hpp"
#include "metal/messages.hpp"

namespace ptk::test {
namespace {

using metal::Implementation;
using metal::Selector;
using Self = MetalObject*;
using Methods = std::map<std::string, Implementation>;

std::deque<MetalObject> objects;

/// 24 MHz, from an origin of its own.
uint64_t ticks_at(int64_t ns) { return 1'000'000 + static_cast<uint64_t>(ns) * 3 / 125; }

Self autoreleased(MetalObject object) {
    object.references = 0;
    return &objects.emplace_back(std::move(object));
}

template <class Lambda>
Implementation method(Lambda lambda) {
    return reinterpret_cast<Implementation>(+lambda);
}

Self counter_sets(Self /*device*/, Selector /*selector*/) {
    Self sets = autoreleased({.type = "NSArray"});
    for (const std::string& name : stand_in.counter_sets) {
        sets->items.push_back(autoreleased({.type = "MTLCounterSet", .text = name}));
    }
    return sets;
}

Self new_sample_buffer(Self /*device*/, Selector /*selector*/, Self descriptor, Self* /*error*/) {
    EXPECT_EQ(descriptor->target->text, "timestamp");
    if (descriptor->sample_count > 4096 || references_to("MTLCounterSampleBuffer") >= stand_in.most_sample_buffers) {
        return nullptr;
    }
    Self buffer = make_object("MTLCounterSampleBuffer");
    buffer->samples.resize(descriptor->sample_count);
    buffer->storage_mode = descriptor->storage_mode;
    return buffer;
}

void sample_timestamps(Self /*device*/, Selector /*selector*/, uint64_t* cpu, uint64_t* gpu) {
    const int64_t now_ns = monotonic_ns();
    *cpu = static_cast<uint64_t>(now_ns);
    *gpu = stand_in.has_clock ? ticks_at(now_ns) : 0;
}

Self resolve_range(Self buffer, Selector /*selector*/, metal::Range range) {
    if (!stand_in.resolves || buffer->storage_mode != 0) return nullptr;
    Self data = autoreleased({.type = "NSData"});
    for (uintptr_t i = 0; i < range.length; ++i) data->samples.push_back(buffer->samples.at(range.location + i));
    return data;
}

/// An encoder is a copy of its pass's attachment as that was at the time.
Self add_encoder(Self command_buffer, const MetalObject& attachment) {
    return command_buffer->items.emplace_back(autoreleased(attachment));
}

Self attachments(Self pass, Selector /*selector*/) {
    if (pass->target == nullptr) pass->target = autoreleased({.type = "attachment"});
    return autoreleased({.type = "attachments", .items = {pass->target}});
}

const std::map<std::string, Methods>& classes();

Implementation find_method(const std::string& type, Selector selector) {
    for (const std::string& each : {type, std::string{"NSObject"}}) {
        const auto methods = classes().find(each);
        if (methods == classes().end()) continue;
        const auto found = methods->second.find(reinterpret_cast<const char*>(selector));
        if (found != methods->second.end()) return found->second;
    }
    return nullptr;
}

const std::map<std::string, Methods>& classes() {
    const Implementation name =
        method([](Self self, Selector) { return autoreleased({.type = "NSString", .text = self->text}); });
    const Implementation item = method([](Self self, Selector, uintptr_t index) { return self->items.at(index); });
    const Implementation set_target = method([](Self self, Selector, Self target) { self->target = target; });
    static const std::map<std::string, Methods> all{
        {"Class", {{"alloc", method([](Self self, Selector) { return make_object(self->text); })}}},
        {"NSObject",
         {{"init", method([](Self self, Selector) { return self; })},
          {"retain", method([](Self self, Selector) { return ++self->references, self; })},
          {"release", method([](Self self, Selector) { EXPECT_GE(--self->references, 0) << self->type; })},
          {"respondsToSelector:", method([](Self self, Selector, Selector asked) -> uint8_t {
               return find_method(self->type, asked) != nullptr;
           })}}},
        {"NSString",
         {{"UTF8String", method([](Self self, Selector) { return self->text.c_str(); })},
          {"isEqualToString:",
           method([](Self self, Selector, Self other) -> uint8_t { return self->text == other->text; })}}},
        {"NSArray",
         {{"count", method([](Self self, Selector) { return self->items.size(); })}, {"objectAtIndex:", item}}},
        {"NSData",
         {{"length", method([](Self self, Selector) { return self->samples.size() * 8; })},
          {"bytes", method([](Self self, Selector) { return self->samples.data(); })}}},
        {"MTLCounterSet", {{"name", name}}},
        {"old MTLDevice", {{"name", name}}},
        {"MTLDevice",
         {{"name", name},
          {"counterSets", method(counter_sets)},
          {"supportsCounterSampling:", method([](Self, Selector, uintptr_t point) -> uint8_t {
               return (point == 0) == stand_in.samples_at_stage_boundary;
           })},
          {"newCounterSampleBufferWithDescriptor:error:", method(new_sample_buffer)},
          {"sampleTimestamps:gpuTimestamp:", method(sample_timestamps)}}},
        {"MTLCounterSampleBufferDescriptor",
         {{"setCounterSet:", set_target},
          {"setStorageMode:", method([](Self self, Selector, uintptr_t mode) { self->storage_mode = mode; })},
          {"setSampleCount:", method([](Self self, Selector, uintptr_t count) { self->sample_count = count; })}}},
        {"MTLCounterSampleBuffer", {{"resolveCounterRange:", method(resolve_range)}}},
        {"MTLComputePassDescriptor", {{"sampleBufferAttachments", method(attachments)}}},
        {"attachments", {{"objectAtIndexedSubscript:", item}}},
        {"attachment",
         {{"setSampleBuffer:", set_target},
          {"setStartOfEncoderSampleIndex:",
           method([](Self self, Selector, uintptr_t index) { self->start_index = index; })},
          {"setEndOfEncoderSampleIndex:",
           method([](Self self, Selector, uintptr_t index) { self->end_index = index; })}}},
        {"MTLCommandBuffer",
         {{"computeCommandEncoder", method([](Self self, Selector) { return add_encoder(self, {}); })},
          {"computeCommandEncoderWithDescriptor:",
           method([](Self self, Selector, Self pass) { return add_encoder(self, *pass->target); })},
          {"status", method([](Self self, Selector) { return self->status; })},
          {"GPUStartTime", method([](Self self, Selector) { return self->gpu_start; })},
          {"GPUEndTime", method([](Self self, Selector) { return self->gpu_end; })}}},
    };
    return all;
}

MetalObject timestamp_name{.type = "NSString", .text = "timestamp"};

}  // namespace

MetalObject* make_object(const std::string& type) { return &objects.emplace_back(MetalObject{.type = type}); }

int references_to(const std::string& type) {
    int references = 0;
    for (const MetalObject& object : objects) references += object.type == type ? object.references : 0;
    return references;
}

void run_on_device(MetalObject* command_buffer, const std::vector<Work>& work) {
    ASSERT_EQ(work.size(), command_buffer->items.size());
    int64_t at_ns = monotonic_ns();
    command_buffer->gpu_start = static_cast<double>(at_ns) / 1e9;
    for (size_t i = 0; i < work.size(); ++i) {
        const MetalObject& encoder = *command_buffer->items[i];
        const int64_t begin_ns = at_ns + work[i].idle_ns;
        at_ns = begin_ns + work[i].run_ns.value_or(0);
        if (encoder.target == nullptr || !work[i].run_ns || !stand_in.writes_samples) continue;
        encoder.target->samples.at(encoder.start_index) = ticks_at(begin_ns);
        encoder.target->samples.at(encoder.end_index) = ticks_at(at_ns);
    }
    command_buffer->gpu_end = static_cast<double>(at_ns) / 1e9;
    std::this_thread::sleep_for(std::chrono::nanoseconds{at_ns - monotonic_ns()});
    command_buffer->status = 4;
}

}  // namespace ptk::test

using ptk::test::MetalObject;

void* const MTLCommonCounterSetTimestamp = &ptk::test::timestamp_name;

namespace ptk::metal {

Selector sel_registerName(const char* name) {
    static std::set<std::string> names;
    return reinterpret_cast<Selector>(const_cast<char*>(names.emplace(name).first->c_str()));
}

Class objc_lookUpClass(const char* name) {
    const bool known = ptk::test::classes().contains(name) || std::string{name} == "NSAutoreleasePool";
    return known ? reinterpret_cast<Class>(ptk::test::autoreleased({.type = "Class", .text = name})) : nullptr;
}

Class object_getClass(Object object) { return reinterpret_cast<Class>(object); }

Implementation class_getMethodImplementation(Class type, Selector selector) {
    const std::string& name = reinterpret_cast<MetalObject*>(type)->type;
    if (const Implementation found = ptk::test::find_method(name, selector)) return found;
    std::fprintf(stderr, "-[%s %s]: unrecognized selector\n", name.c_str(), reinterpret_cast<const char*>(selector));
    std::abort();
}

}  // namespace ptk::metal
