/* Opens each OpenCL loader that its arguments name, fills a buffer and closes it. The last has a fill left to run. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>

#define CALL(name) ((__typeof__(name)*)dlsym(loader, #name))

static void use(void* loader, int leaves_work) {
    const cl_uint zero = 0;
    cl_platform_id platform;
    cl_device_id device;
    CALL(clGetPlatformIDs)(1, &platform, NULL);
    CALL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = CALL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = CALL(clCreateCommandQueueWithProperties)(context, device, NULL, NULL);
    cl_mem buffer = CALL(clCreateBuffer)(context, CL_MEM_READ_WRITE, sizeof zero, NULL, NULL);
    CALL(clEnqueueFillBuffer)(queue, buffer, &zero, sizeof zero, 0, sizeof zero, 0, NULL, NULL);
    CALL(clFinish)(queue);
    if (!leaves_work) return;
    cl_event gate = CALL(clCreateUserEvent)(context, NULL);
    CALL(clEnqueueFillBuffer)(queue, buffer, &zero, sizeof zero, 0, sizeof zero, 1, &gate, NULL);
}

int main(int argc, char** argv) {
    for (int i = 1; i < argc; ++i) {
        void* loader = dlopen(argv[i], RTLD_NOW);
        if (loader == NULL) return 1;
        use(loader, i == argc - 1);
        dlclose(loader);
    }
    return 0;
}
