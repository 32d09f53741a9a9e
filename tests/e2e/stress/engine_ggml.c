/* Knows nothing of pertoken. A step is one graph of the ggml library that GGML_LIBRARY names. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#include "engine.h"

typedef struct {
    size_t size;
    void* memory;
    bool no_alloc;
} Parameters;

static void* library;
static void* backend;
static void* graph;
static int (*compute)(void*, void*);
/* ggml takes a lock of its own for each graph, which a fork must not find held. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

#define CALL(name, parameters, ...) ((void*(*)parameters)dlsym(library, name))(__VA_ARGS__)

__attribute__((constructor(150))) static void load(void) {
    library = dlopen(getenv("GGML_LIBRARY"), RTLD_NOW);
    if (library == NULL) abort();
    void* context = CALL("ggml_init", (Parameters), (Parameters){1 << 20});
    void* vector = CALL("ggml_new_tensor_1d", (void*, int, int64_t), context, 0, 4);
    CALL("ggml_set_f32", (void*, float), vector, 2);
    graph = CALL("ggml_new_graph", (void*), context);
    CALL("ggml_build_forward_expand", (void*, void*), graph,
         CALL("ggml_add", (void*, void*, void*), context, vector, vector));
    backend = CALL("ggml_backend_cpu_init", (void), );
    CALL("ggml_backend_cpu_set_n_threads", (void*, int), backend, 1);
    /* It makes static objects, which must outlast the host's. */
    void* plan = CALL("ggml_backend_graph_plan_create", (void*, void*), backend, graph);
    CALL("ggml_backend_graph_plan_free", (void*, void*), backend, plan);
    compute = (int (*)(void*, void*))dlsym(library, "ggml_backend_graph_compute");
    pthread_atfork(lock, unlock, unlock);
}

void engine_start(void) {}

void engine_step(void) {
    lock();
    if (compute(backend, graph) != 0) abort();
    unlock();
}

void engine_step_around(void (*midway)(void)) {
    engine_step();
    midway();
}

void engine_chatter(unsigned number) { (void)number; }
void engine_print(void) {}
uint64_t engine_steps(uint64_t otherwise) { return otherwise; }
