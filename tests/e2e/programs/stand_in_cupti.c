/* Stands in for the parts of CUPTI that need a GPU. The others, such as the walk through a buffer, are the real
 * library's, at REAL_CUPTI. FAULT names a way to fail. */
#include "stand_in_cupti.h"

#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#define REAL(name) ((__typeof__(name)*)dlsym(dlopen(REAL_CUPTI, RTLD_NOW | RTLD_DEEPBIND), #name))

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static CUpti_CallbackFunc callback;
static char wanted_calls[8][4096];
static char wanted_kinds[CUPTI_ACTIVITY_KIND_COUNT];
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint8_t* buffer;
static size_t buffer_bytes, used_bytes, dropped;
static uint64_t busy_until;
const char* stand_in_symbol;

static int is(const char* fault) { return getenv("FAULT") != NULL && strcmp(getenv("FAULT"), fault) == 0; }

CUptiResult cuptiGetVersion(uint32_t* version) {
    *version = is("CUDA 14") ? 140000 : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
    return REAL(cuptiGetResultString)(result, text);
}

CUptiResult cuptiGetTimestamp(uint64_t* ns) {
    static __typeof__(cuptiGetTimestamp)* real;
    if (real == NULL) real = REAL(cuptiGetTimestamp);
    return real(ns);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
    return REAL(cuptiGetCallbackName)(domain, id, name);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* from, size_t valid_bytes, CUpti_Activity** record) {
#ifdef OWN_WALK
    /* For a release whose library does nothing without a driver. REAL_CUPTI is then an older one. */
    uint8_t* at = *record != NULL ? (uint8_t*)*record + 512 : from;
    *record = (CUpti_Activity*)at;
    return at < from + valid_bytes ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
#else
    return REAL(cuptiActivityGetNextRecord)(from, valid_bytes, record);
#endif
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc function, void* user) {
    (void)user;
    if (is("held") || callback != NULL) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    callback = function;
    *subscriber = (CUpti_SubscriberHandle)&callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
    assert(subscriber == (CUpti_SubscriberHandle)&callback);
    wanted_calls[domain][id] = (char)enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete) {
    request = on_request;
    complete = on_complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t* bytes, void* value) {
    assert(attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER && *bytes == 1 && *(uint8_t*)value == 1);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    /* This kind would make kernels run one at a time. */
    assert(kind != CUPTI_ACTIVITY_KIND_KERNEL);
    if (is("no tracing")) return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    wanted_kinds[kind] = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t* records) {
    (void)context, (void)stream;
    *records = __atomic_exchange_n(&dropped, 0, __ATOMIC_RELAXED);
    return CUPTI_SUCCESS;
}

static void hand_over(void) {
    if (buffer != NULL) complete(NULL, 0, buffer, buffer_bytes, used_bytes);
    buffer = NULL;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    uint64_t now = 0;
    cuptiGetTimestamp(&now);
    pthread_mutex_lock(&mutex);
    if (flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || now >= busy_until) hand_over();
    pthread_mutex_unlock(&mutex);
    return CUPTI_SUCCESS;
}

void stand_in_call(CUpti_CallbackDomain domain, uint32_t id, CUpti_ApiCallbackSite site, uint32_t correlation,
                   int result) {
    const CUpti_CallbackData data = {.callbackSite = site,
                                     .functionReturnValue = &result,
                                     .symbolName = stand_in_symbol,
                                     .correlationId = correlation};
    if (wanted_calls[domain][id]) callback(NULL, domain, id, &data);
}

/* The room that the real library takes a record of this kind to have. */
static size_t stride_of(CUpti_ActivityKind kind) {
    uint64_t trial[256];
    for (size_t i = 0; i < 256; ++i) trial[i] = kind;
    CUpti_Activity* record = NULL;
    for (int i = 0; i < 2; ++i) cuptiActivityGetNextRecord((uint8_t*)trial, sizeof trial, &record);
    return (size_t)((uint8_t*)record - (uint8_t*)trial);
}

void stand_in_record(const void* record, size_t bytes, uint64_t end) {
    const CUpti_ActivityKind kind = ((const CUpti_Activity*)record)->kind;
    if (!wanted_kinds[kind]) return;
    const size_t stride = stride_of(kind);
    assert(stride >= bytes);
    pthread_mutex_lock(&mutex);
    if (used_bytes + stride > buffer_bytes) hand_over();
    if (buffer == NULL) {
        size_t most_records = 1;
        request(&buffer, &buffer_bytes, &most_records);
        assert(buffer != NULL && (uintptr_t)buffer % 8 == 0 && most_records == 0);
        used_bytes = 0;
    }
    for (size_t i = 0; i < stride; ++i) assert(buffer[used_bytes + i] == 0);
    memcpy(buffer + used_bytes, record, bytes);
    used_bytes += stride;
    if (end > busy_until) busy_until = end;
    pthread_mutex_unlock(&mutex);
}

void stand_in_drop(size_t records) { __atomic_add_fetch(&dropped, records, __ATOMIC_RELAXED); }
