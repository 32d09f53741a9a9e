// Stands in for Metal on GNU's Objective-C runtime, with the selectors and types of metal-cpp. It prints all that is
// encoded. A buffer runs while it is waited for, for as many milliseconds as it has dispatches, after one of waiting.
#include <objc/runtime.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    unsigned long x, y, z;
} Size;

void* _NSConcreteGlobalBlock[32];
// GNU's runtime has this only inline, under the same name.
Class exported_class_of(id object) __asm__("object_getClass");
Class exported_class_of(id object) { return *(Class*)object; }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

__attribute__((objc_root_class))
@interface Root {
    Class isa;
}
@end
@implementation Root
+ (id)make { return class_createInstance(self, 0); }
- (const char*)UTF8String { return "stand-in GPU"; }
@end

static id device;
static id queue;
static int dispatches;

@interface Encoder : Root
@end
@implementation Encoder
- (void)dispatchThreadgroups:(Size)groups threadsPerThreadgroup:(Size)threads {
    printf("dispatch %lu %lu %lu of %lu %lu %lu\n", groups.x, groups.y, groups.z, threads.x, threads.y, threads.z);
    ++dispatches;
}
- (void)dispatchThreads:(Size)grid threadsPerThreadgroup:(Size)threads {
    [self dispatchThreadgroups:grid threadsPerThreadgroup:threads];
}
- (void)memoryBarrierWithScope:(unsigned long)scope { printf("barrier %lu\n", scope); }
@end

@interface ConcurrentEncoder : Encoder
@end
@implementation ConcurrentEncoder
- (void)dispatchThreadgroups:(Size)groups threadsPerThreadgroup:(Size)threads {
    [super dispatchThreadgroups:groups threadsPerThreadgroup:threads];
}
@end

struct Block {
    void* type;
    int flags[2];
    void (*invoke)(struct Block* block, id buffer);
};

@interface BaseBuffer : Root {
    struct Block* handler;
    unsigned long status;
    double begin, end;
}
@end
@implementation BaseBuffer
- (void)addCompletedHandler:(void*)block { handler = block; }
- (unsigned long)status { return status; }
- (id)commandQueue { return queue; }
- (id)device { return device; }
#if defined(CHANGED)
- (float)GPUStartTime { return 0; }
#elif !defined(MISSING)
- (double)GPUStartTime { return begin; }
#endif
- (double)GPUEndTime { return end; }
- (void)commit { status = 2; puts("commit"); }
- (void)waitUntilCompleted {
    begin = now() + 0.001;
    end = begin + dispatches * 0.001;
    while (now() < end) usleep(200);
    dispatches = 0;
    status = 4;
    if (handler != NULL) handler->invoke(handler, self);
}
@end

@interface Buffer : BaseBuffer
@end
@implementation Buffer
- (id)computeCommandEncoder { return [self computeCommandEncoderWithDispatchType:0]; }
- (id)computeCommandEncoderWithDispatchType:(unsigned long)type {
    printf("encoder %lu\n", type);
    return type == 0 ? [Encoder make] : [ConcurrentEncoder make];
}
@end

@interface Queue : Root
@end
@implementation Queue
- (id)commandBuffer { return [Buffer make]; }
@end

@interface ResidencySet : Root
@end
@implementation ResidencySet
- (void)commit { puts("resident"); }
@end

@interface Device : Root
@end
@implementation Device
- (id)name { return self; }
- (id)newCommandQueue { return queue = [Queue make]; }
- (id)newBufferWithLength:(unsigned long)bytes options:(unsigned long)options {
    printf("buffer %lu %lu\n", bytes, options);
    return [Root make];
}
- (id)newResidencySetWithDescriptor:(id)descriptor error:(id*)error { return [ResidencySet make]; }
- (unsigned long)count { return 1; }
- (id)objectAtIndex:(unsigned long)index { return self; }
@end

id MTLCreateSystemDefaultDevice(void) { return device = [Device make]; }
id MTLCopyAllDevices(void) { return MTLCreateSystemDefaultDevice(); }
