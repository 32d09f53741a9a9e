/* An OpenCL program whose work is known. Its first argument names a scene, and it prints what it computed. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pertoken/pertoken.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define TIMES10(text) text text text text text text text text text text
#define LONG_NAME TIMES10("a_rather_long_name")
#define KERNEL(name) \
    "kernel void " name "(global uint* x, uint n) { uint v = x[0]; while (n--) v = (v ^ v >> 7) * 5 + 1; x[0] = v; }"

static cl_context context;
static cl_device_id device;
static cl_program program;
static cl_command_queue queue;
static cl_mem buffer;

static void check(cl_int status) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "OpenCL error %d\n", status);
    exit(1);
}

static void launch_on(cl_command_queue on, const char* name, cl_uint work, cl_event* after, cl_event* event) {
    const size_t one = 1;
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    check(clSetKernelArg(kernel, 1, sizeof work, &work));
    check(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &one, &one, after != NULL, after, event));
    clReleaseKernel(kernel);
}

static void launch(const char* name, cl_uint work) { launch_on(queue, name, work, NULL, NULL); }

static pertoken_step begin(void) { return pertoken_step_begin((pertoken_lane){0}, PERTOKEN_PHASE_DECODE, 1, 1); }

/* Prints each kernel's name and the driver's own time for it. */
static void scaled(void) {
    const char* names[] = {"once", "twice", "fourfold"};
    cl_command_queue profiled = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    for (int round = 0; round < 9; ++round) {
        const pertoken_step step = begin();
        cl_event event;
        cl_ulong start, end;
        launch_on(profiled, names[round % 3], 1000000U << round % 3, NULL, &event);
        check(clWaitForEvents(1, &event));
        check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        clReleaseEvent(event);
        pertoken_step_end(step);
        printf("%s %lu\n", names[round % 3], end - start);
    }
}

static void stall(void) {
    const pertoken_step step = begin();
    cl_event gate = clCreateUserEvent(context, NULL), first;
    launch_on(queue, "once", 1, NULL, &first);
    launch_on(queue, "twice", 1, &gate, NULL);
    check(clWaitForEvents(1, &first));
    usleep(300000);
    check(clSetUserEventStatus(gate, CL_COMPLETE));
    check(clFinish(queue));
    pertoken_step_end(step);
}

static void tokens(void) {
    for (cl_uint token = 0; token < 6; ++token) {
        const pertoken_step step = begin();
        cl_mem spare = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof token, NULL, NULL);
        cl_uint result = 0;
        check(clEnqueueFillBuffer(queue, spare, &result, sizeof result, 0, sizeof result, 0, NULL, NULL));
        check(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof token, &token, 0, NULL, NULL));
        launch("once", 1000);
        check(clFlush(queue));
        check(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
        launch("twice", 2000);
        check(clEnqueueCopyBuffer(queue, buffer, spare, 0, 0, sizeof result, 0, NULL, NULL));
        check(clEnqueueReadBuffer(queue, spare, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
        clReleaseMemObject(spare);
        pertoken_step_end(step);
        printf("%u\n", result);
    }
}

static void self_timed(void) {
    pertoken_queue_create("own", "own");
    tokens();
}

static void describe(cl_command_queue which) {
    cl_command_queue_properties flags = 0;
    cl_queue_properties list[8] = {0};
    size_t size = 0;
    cl_ulong time = 0;
    cl_event event;
    check(clGetCommandQueueInfo(which, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    const cl_int listed = clGetCommandQueueInfo(which, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size);
    launch_on(which, LONG_NAME, 1, NULL, &event);
    check(clWaitForEvents(1, &event));
    printf("flags %lu, list %d %zu %lx %lx, profiling %d\n", flags, listed, size, list[0], list[1],
           clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
    clReleaseEvent(event);
    clReleaseCommandQueue(which);
}

/* Prints all that a program can learn of its queues, and the errors of some wrong calls. */
static void questions(void) {
    const cl_queue_properties lists[][3] = {{0},
                                            {CL_QUEUE_PROPERTIES, 0, 0},
                                            {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0},
                                            {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0}};
    const pertoken_step step = begin();
    describe(clCreateCommandQueue(context, device, 0, NULL));
    describe(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL));
    describe(clCreateCommandQueueWithProperties(context, device, NULL, NULL));
    for (int i = 0; i < 4; ++i) describe(clCreateCommandQueueWithProperties(context, device, lists[i], NULL));
    const size_t one = 1;
    cl_kernel unready = clCreateKernel(program, "once", NULL);
    cl_int status = 0;
    clCreateCommandQueue(context, NULL, 0, &status);
    printf("%d %d %d\n", status, clEnqueueNDRangeKernel(queue, unready, 1, NULL, &one, NULL, 0, NULL, NULL),
           clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 1 << 20, &status, 0, NULL, NULL));
    pertoken_step_end(step);
}

static void post(cl_event event, cl_int status, void* done) {
    (void)event, (void)status;
    sem_post(done);
}

/* Waits in the two ways that are no call of their own, and then ends with no chance to tidy up. */
static void polled(void) {
    cl_event event;
    pertoken_step step = begin();
    launch_on(queue, "once", 20000000, NULL, &event);
    for (cl_int status = CL_QUEUED; status != CL_COMPLETE;) {
        check(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    }
    pertoken_step_end(step);

    sem_t done;
    sem_init(&done, 0, 0);
    step = begin();
    cl_event gate = clCreateUserEvent(context, NULL);
    launch_on(queue, "twice", 1000, &gate, &event);
    check(clSetEventCallback(event, CL_COMPLETE, post, &done));
    check(clSetUserEventStatus(gate, CL_COMPLETE));
    sem_wait(&done);
    pertoken_step_end(step);
    usleep(100000);
    _exit(0);
}

/* Spins for a while, and then gives up and blocks. */
static void impatient(void) {
    const pertoken_step step = begin();
    cl_event gate = clCreateUserEvent(context, NULL), event;
    cl_int status;
    launch_on(queue, "once", 1, &gate, &event);
    for (int i = 0; i < 20; ++i) {
        check(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    }
    check(clSetUserEventStatus(gate, CL_COMPLETE));
    check(clFinish(queue));
    pertoken_step_end(step);
}

static void* launch_many(void* name) {
    for (int round = 0; round < 20; ++round) {
        cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
        for (int i = 0; i < 25; ++i) launch_on(own, name, 1, NULL, NULL);
        check(clFinish(own));
        clReleaseCommandQueue(own);
    }
    return NULL;
}

static void threads(void) {
    char* names[] = {"once", "twice", "fourfold"};
    pthread_t each[3];
    const pertoken_step step = begin();
    for (int i = 0; i < 3; ++i) pthread_create(&each[i], NULL, launch_many, names[i]);
    for (int i = 0; i < 3; ++i) pthread_join(each[i], NULL);
    pertoken_step_end(step);
}

/* The second step's kernel never runs. */
static void unfinished(void) {
    pertoken_step step = begin();
    launch("once", 1);
    check(clFinish(queue));
    pertoken_step_end(step);
    step = begin();
    cl_event gate = clCreateUserEvent(context, NULL);
    launch_on(queue, "twice", 1, &gate, NULL);
    pertoken_step_end(step);
}

/* Prints the nanoseconds that an empty kernel takes, in tokens of a hundred. */
static void launches(void) {
    const size_t one = 1;
    const cl_uint none = 0;
    struct timespec start, end;
    cl_kernel kernel = clCreateKernel(program, "once", NULL);
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    check(clSetKernelArg(kernel, 1, sizeof none, &none));
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int token = 0; token < 200; ++token) {
        const pertoken_step step = begin();
        for (int i = 0; i < 100; ++i) check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
        check(clFinish(queue));
        pertoken_step_end(step);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%.0f\n", ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / 20000);
}

int main(int argc, char** argv) {
    const char* source = KERNEL("once") KERNEL("twice") KERNEL("fourfold") KERNEL(LONG_NAME);
    cl_platform_id platform;
    cl_uint zero = 0;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zero, &zero, NULL);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    /* A kernel's first launch compiles it. */
    launch("once", 1), launch("twice", 1), launch("fourfold", 1);
    check(clFinish(queue));

#define SCENE(name) \
    if (argc > 1 && strcmp(argv[1], #name) == 0) return name(), 0
    SCENE(scaled);
    SCENE(stall);
    SCENE(tokens);
    SCENE(self_timed);
    SCENE(questions);
    SCENE(polled);
    SCENE(impatient);
    SCENE(threads);
    SCENE(unfinished);
    SCENE(launches);
    return 2;
}
