/* Times the encoders of Metal command buffers, for the ledger and for buffer profiles. Link pertoken::metal.
 * It is tested against a stand-in device, and has not run on Apple hardware.
 *
 * Metal's objects are passed as plain pointers: (__bridge void*)device in Objective-C, or metal-cpp's own. */
#ifndef PERTOKEN_METAL_H
#define PERTOKEN_METAL_H

#include <pertoken/pertoken.h>

/* The timing of one command queue. Any thread may use it. */
typedef struct pertoken_metal pertoken_metal;
/* The timing of one command buffer. One thread at a time may use it. Null is valid in every call, and times nothing. */
typedef struct pertoken_metal_buffer pertoken_metal_buffer;

/* `device` is an MTLDevice, which is retained. Slow. Null if it is null or memory ran out. */
PERTOKEN_API pertoken_metal* pertoken_metal_create(void* device, const char* queue_name);
/* Every buffer must have been finished. */
PERTOKEN_API void pertoken_metal_destroy(pertoken_metal* metal);

/* Begins to time a command buffer. Null unless pertoken_ops_wanted(). */
PERTOKEN_API pertoken_metal_buffer* pertoken_metal_begin(pertoken_metal* metal);

/* Makes a compute encoder on `command_buffer` that is timed as one op, as -computeCommandEncoder would make an untimed
 * one: it is autoreleased, and the caller ends it. */
PERTOKEN_API void* pertoken_metal_encoder(pertoken_metal_buffer* buffer, void* command_buffer, pertoken_site op);

/* For an engine that makes its own encoders: times the next one that is made from `pass`, an MTLComputePassDescriptor
 * or an MTLBlitPassDescriptor, as one op. It sets or clears the pass's first sample buffer attachment. */
PERTOKEN_API void pertoken_metal_attach(pertoken_metal_buffer* buffer, void* pass, pertoken_site op);

/* Call it just before -commit, in the step that the buffer is for. */
PERTOKEN_API void pertoken_metal_will_commit(pertoken_metal_buffer* buffer);

/* Call it once `command_buffer` has completed or failed, such as in its completed handler, or if it will never be
 * committed. It reports the times and frees `buffer`. It never waits: while the command buffer is still running it
 * returns PERTOKEN_UNAVAILABLE, and must be called again. Unless `profile` is null, it is set to the buffer's profile,
 * for pertoken_profile_free(), or to null. */
PERTOKEN_API pertoken_status pertoken_metal_finish(pertoken_metal_buffer* buffer, void* command_buffer,
                                                   pertoken_profile** profile);

#endif
