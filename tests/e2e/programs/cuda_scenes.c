/* Plays a CUDA program, its driver and its GPU, with made-up times. Its first argument names a scene. */
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pertoken/pertoken.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stand_in_cupti.h"

#define RUNTIME(name) CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name
#define DRIVER(name) CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name
enum { us = 1000, ms = 1000000 };

/* It soon wraps around. */
static uint32_t last_id = UINT32_MAX - 20;
/* When the GPU will have run all that it was given. */
static uint64_t busy_until;

static uint64_t now(void) {
    uint64_t ns = 0;
    if (cuptiGetTimestamp(&ns) != CUPTI_SUCCESS) abort();
    return ns;
}

static uint32_t next_id(void) { return ++last_id != 0 ? last_id : ++last_id; }

static uint32_t call(CUpti_CallbackDomain domain, uint32_t which, int result) {
    const uint32_t id = next_id();
    stand_in_call(domain, which, CUPTI_API_ENTER, id, 0);
    stand_in_call(domain, which, CUPTI_API_EXIT, id, result);
    return id;
}

/* The driver's call within the runtime's, with the same id or one of its own. */
static uint32_t launch(int own_id) {
    const uint32_t outer = next_id(), inner = own_id ? next_id() : outer;
    stand_in_call(RUNTIME(cudaLaunchKernel_v7000), CUPTI_API_ENTER, outer, 0);
    stand_in_call(DRIVER(cuLaunchKernel), CUPTI_API_ENTER, inner, 0);
    stand_in_call(DRIVER(cuLaunchKernel), CUPTI_API_EXIT, inner, 0);
    stand_in_call(RUNTIME(cudaLaunchKernel_v7000), CUPTI_API_EXIT, outer, 0);
    return inner;
}

static void synchronize(void) {
    const uint32_t id = next_id();
    stand_in_call(RUNTIME(cudaStreamSynchronize_v3020), CUPTI_API_ENTER, id, 0);
    while (now() < busy_until + 100 * us) usleep(200);
    stand_in_call(RUNTIME(cudaStreamSynchronize_v3020), CUPTI_API_EXIT, id, 0);
}

/* Books the GPU for `ns`, and returns the start. */
static uint64_t book(uint64_t ns) {
    const uint64_t soonest = now() + 50 * us, start = busy_until > soonest ? busy_until : soonest;
    busy_until = start + ns;
    return start;
}

static void kernel_at(uint32_t id, const char* name, uint32_t stream, uint64_t start, uint64_t end) {
    const KernelRecord record = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                 .start = start,
                                 .end = end,
                                 .deviceId = 1,
                                 .contextId = 2,
                                 .streamId = stream,
                                 .gridX = 3,
                                 .gridY = 5,
                                 .gridZ = 1,
                                 .blockX = 32,
                                 .blockY = 2,
                                 .blockZ = 7,
                                 .correlationId = id,
                                 .name = name};
    stand_in_record(&record, sizeof record, end);
}

static void kernel(uint32_t id, const char* name, uint64_t ns) {
    const uint64_t start = book(ns);
    kernel_at(id, name, 7, start, start + ns);
}

#define RECORD(Type, id, ns, ...)                            \
    do {                                                     \
        const uint32_t correlation = id;                     \
        const uint64_t start = book(ns);                     \
        const Type record = {.bytes = 4096,                  \
                             .start = start,                 \
                             .end = start + (ns),            \
                             .deviceId = 1,                  \
                             .streamId = 7,                  \
                             .correlationId = correlation,   \
                             __VA_ARGS__};                   \
        stand_in_record(&record, sizeof record, record.end); \
    } while (0)
#define COPY(id, ns, direction, from, to)                                                                              \
    RECORD(CopyRecord, id, ns, .kind = CUPTI_ACTIVITY_KIND_MEMCPY, .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_##direction, \
           .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_##from, .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_##to)

/* What tests/cuda/workload.cu does on a real GPU. */
static void workload(void) {
    call(RUNTIME(cudaStreamBeginCapture_v10000), 0);
    for (int i = 0; i < 3; ++i) launch(0);
    call(RUNTIME(cudaStreamEndCapture_v10000), 0);
    for (int token = 0; token < 8; ++token) {
        nvtxRangePushA("token");
        call(RUNTIME(cudaMalloc_v3020), 0);
        RECORD(FillRecord, call(RUNTIME(cudaMemsetAsync_v3020), 0), 5 * us, .kind = CUPTI_ACTIVITY_KIND_MEMSET);
        COPY(call(RUNTIME(cudaMemcpyAsync_v3020), 0), 10 * us, HTOD, PINNED, DEVICE);
        kernel(launch(0), "_Z4workILi1EEvPj", 1 * ms);
        kernel(launch(1), "_Z4workILi2EEvPj", 2 * ms);
        const uint32_t stalled = launch(0);
        book(20 * ms);
        kernel(stalled, "_Z4workILi4EEvPj", 4 * ms);
        const uint32_t graph = call(RUNTIME(cudaGraphLaunch_v10000), 0);
        for (int i = 0; i < 3; ++i) kernel(graph, "_Z8in_graphPj", 100 * us);
        kernel(launch(0), "_Z21ncclDevKernel_StandInPj", 500 * us);
        COPY(call(RUNTIME(cudaMemcpyAsync_v3020), 0), 10 * us, DTOH, DEVICE, PINNED);
        synchronize();
        const uint32_t left = launch(0), right = launch(0);
        const uint64_t start = book(5 * ms);
        kernel_at(left, "_Z12side_by_sidePj", 7, start, start + 5 * ms);
        kernel_at(right, "_Z12side_by_sidePj", 8, start, start + 5 * ms);
        synchronize();
        call(RUNTIME(cudaFree_v3020), 0);
        nvtxRangePop();
    }
}

static pertoken_step begin(void) { return pertoken_step_begin((pertoken_lane){0}, PERTOKEN_PHASE_DECODE, 1, 1); }

static void plain_step(void) {
    const pertoken_step step = begin();
    kernel(launch(0), "plain", ms);
    synchronize();
    pertoken_step_end(step);
}

/* The host is steps ahead of the GPU, and never waits. */
static void ahead(void) {
    for (int token = 0; token < 6; ++token) {
        const pertoken_step step = begin();
        kernel(launch(0), "plain", (token + 1) * 10 * ms);
        pertoken_step_end(step);
    }
    synchronize();
}

static void self_timed(void) {
    pertoken_queue_create("own", "own");
    ahead();
}

static void copies(void) {
    const pertoken_step step = begin();
    COPY(call(DRIVER(cuMemcpyDtoDAsync_v2), 0), 1 * ms, DTOD, DEVICE, DEVICE);
    COPY(call(RUNTIME(cudaMemcpyAsync_v3020), 0), 2 * ms, DTOH, DEVICE, PAGEABLE);
    RECORD(PeerCopyRecord, call(RUNTIME(cudaMemcpyPeerAsync_v4000), 0), 4 * ms, .kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
           .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
           .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
    /* An empty copy, and a launch and an allocation that fail. */
    call(RUNTIME(cudaMemcpyAsync_v3020), 0);
    call(RUNTIME(cudaLaunchKernel_v7000), 9);
    call(RUNTIME(cudaMalloc_v3020), 2);
    synchronize();
    pertoken_step_end(step);
}

/* More than one buffer holds. */
static void large_graph(void) {
    const pertoken_step step = begin();
    const uint32_t graph = call(RUNTIME(cudaGraphLaunch_v10000), 0);
    for (int i = 0; i < 12000; ++i) kernel(graph, "plain", us);
    synchronize();
    pertoken_step_end(step);
}

/* The second of three steps has a kernel whose record meets with FAULT. */
static void faulty(void) {
    const char* fault = getenv("FAULT");
    plain_step();
    const pertoken_step step = begin();
    const uint32_t id = launch(0);
    if (strcmp(fault, "dropped") == 0) stand_in_drop(1);
    if (strcmp(fault, "backwards") == 0) kernel_at(id, "plain", 7, now(), now() - ms);
    if (strcmp(fault, "overlong") == 0) {
        const uint32_t next = launch(0);
        const uint64_t start = book(2 * ms);
        kernel_at(id, "plain", 7, start, start + 50 * ms);
        kernel_at(next, "plain", 7, start + ms, start + 2 * ms);
    }
    pertoken_step_end(step);
    plain_step();
}

static void forked(void) {
    plain_step();
    if (fork() == 0) {
        launch(0);
        exit(0);
    }
    wait(NULL);
    plain_step();
}

int main(int argc, char** argv) {
    /* The driver starts up inside the program's first call. */
    stand_in_call(RUNTIME(cudaFree_v3020), CUPTI_API_ENTER, next_id(), 0);
    void* injected = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    int (*initialize)(void) = (int (*)(void))dlsym(injected, "InitializeInjection");
    if (initialize == NULL || initialize() != 1 || initialize() != 1) return 1;
    stand_in_call(RUNTIME(cudaFree_v3020), CUPTI_API_EXIT, last_id, 0);
    const DeviceRecord device = {.kind = CUPTI_ACTIVITY_KIND_DEVICE, .id = 1, .name = "Stand-in"};
    stand_in_record(&device, sizeof device, 0);

#define SCENE(name) \
    if (argc > 1 && strcmp(argv[1], #name) == 0) return name(), 0
    SCENE(workload);
    SCENE(ahead);
    SCENE(self_timed);
    SCENE(copies);
    SCENE(large_graph);
    SCENE(faulty);
    SCENE(forked);
    return 2;
}
