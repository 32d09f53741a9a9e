// An engine that marks its steps and knows nothing else of pertoken. With an argument, it lists the devices.
#include <objc/objc.h>
#include <pertoken/pertoken.h>

typedef struct {
    unsigned long x, y, z;
} Size;

@protocol Metal
- (id)objectAtIndex:(unsigned long)index;
- (id)newCommandQueue;
- (id)newBufferWithLength:(unsigned long)bytes options:(unsigned long)options;
- (id)newResidencySetWithDescriptor:(id)descriptor error:(id*)error;
- (id)commandBuffer;
- (id)computeCommandEncoder;
- (id)computeCommandEncoderWithDispatchType:(unsigned long)type;
- (void)dispatchThreadgroups:(Size)groups threadsPerThreadgroup:(Size)threads;
- (void)dispatchThreads:(Size)grid threadsPerThreadgroup:(Size)threads;
- (void)memoryBarrierWithScope:(unsigned long)scope;
- (void)commit;
- (void)waitUntilCompleted;
@end

id MTLCreateSystemDefaultDevice(void);
id MTLCopyAllDevices(void);

int main(int argc, char** argv) {
    id device = argc > 1 ? [MTLCopyAllDevices() objectAtIndex:0] : MTLCreateSystemDefaultDevice();
    id queue = [device newCommandQueue];
    id resident = [device newResidencySetWithDescriptor:nil error:0];
    for (unsigned long token = 0; token < 8; ++token) {
        const pertoken_step step = pertoken_step_begin((pertoken_lane){0}, PERTOKEN_PHASE_DECODE, 1, 1);
        [device newBufferWithLength:4096 + token options:16];
        [resident commit];
        for (int half = 0; half < 2; ++half) {
            id buffer = [queue commandBuffer];
            id encoder = half ? [buffer computeCommandEncoderWithDispatchType:1] : [buffer computeCommandEncoder];
            [encoder dispatchThreadgroups:(Size){token, 2, 3} threadsPerThreadgroup:(Size){4, 5, 6}];
            [encoder memoryBarrierWithScope:1];
            [encoder dispatchThreads:(Size){7, 8, 9} threadsPerThreadgroup:(Size){10, 11, 12}];
            [buffer commit];
            [buffer waitUntilCompleted];
        }
        pertoken_step_end(step);
    }
}
