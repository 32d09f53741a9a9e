/* How a program plays CUDA's part towards the stand-in for CUPTI. Times are nanoseconds on CUPTI's clock. */
#ifndef STAND_IN_CUPTI_H
#define STAND_IN_CUPTI_H

#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <cupti_version.h>

/* The newest records of the release whose headers these are. The test names them. */
typedef KERNEL_RECORD KernelRecord;
typedef COPY_RECORD CopyRecord;
typedef PEER_COPY_RECORD PeerCopyRecord;
typedef FILL_RECORD FillRecord;
typedef DEVICE_RECORD DeviceRecord;

#ifdef __cplusplus
extern "C" {
#endif

/* The kernel that the next calls launch. */
extern const char* stand_in_symbol;

/* Calls back, if the subscriber asked for that. */
void stand_in_call(CUpti_CallbackDomain domain, uint32_t id, CUpti_ApiCallbackSite site, uint32_t correlation,
                   int result);

/* Adds a record to the current buffer, which a plain flush keeps back until `end`. */
void stand_in_record(const void* record, size_t bytes, uint64_t end);

void stand_in_drop(size_t records);

#ifdef __cplusplus
}
#endif

#endif
