// Eight tokens of known GPU work, each in an NVTX range, for check.py. It prints a sum of what it computed.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    std::exit(1);
}

// By the GPU's own timer, so that the time does not depend on its speed.
__device__ void spend(unsigned long long ns, unsigned* total) {
    unsigned long long start = 0;
    unsigned long long now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    } while (now - start < ns);
    atomicAdd(total, 1);
}

template <int Milliseconds>
__global__ void work(unsigned* total) {
    spend(Milliseconds * 1000000ULL, total);
}
__global__ void in_graph(unsigned* total) { spend(100000, total); }
__global__ void ncclDevKernel_StandIn(unsigned* total) { spend(500000, total); }
__global__ void side_by_side(unsigned* total) { spend(5000000, total); }

void CUDART_CB stall(void*) { usleep(20000); }

unsigned run_token(cudaStream_t stream, cudaStream_t other, cudaGraphExec_t graph, unsigned* pinned) {
    unsigned* total = nullptr;
    check(cudaMalloc(&total, 4096));
    check(cudaMemsetAsync(total, 0, 4096, stream));
    check(cudaMemcpyAsync(total, pinned, 4096, cudaMemcpyHostToDevice, stream));
    work<1><<<1, 1, 0, stream>>>(total);
    work<2><<<1, 1, 0, stream>>>(total);
    check(cudaLaunchHostFunc(stream, stall, nullptr));
    work<4><<<1, 1, 0, stream>>>(total);
    check(cudaGraphLaunch(graph, stream));
    ncclDevKernel_StandIn<<<1, 1, 0, stream>>>(total);
    check(cudaMemcpyAsync(pinned, total, 4096, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    side_by_side<<<1, 1, 0, stream>>>(total);
    side_by_side<<<1, 1, 0, other>>>(total);
    check(cudaDeviceSynchronize());
    check(cudaFree(total));
    return *pinned;
}

int main() {
    cudaStream_t stream = nullptr;
    cudaStream_t other = nullptr;
    unsigned* pinned = nullptr;
    unsigned* spare = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    check(cudaMallocHost(&pinned, 4096));
    check(cudaMalloc(&spare, sizeof *spare));
    *pinned = 0;

    cudaGraph_t captured = nullptr;
    cudaGraphExec_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 3; ++i) in_graph<<<1, 1, 0, stream>>>(spare);
    check(cudaStreamEndCapture(stream, &captured));
    check(cudaGraphInstantiateWithFlags(&graph, captured, 0));

    // The first launch of a kernel loads it.
    unsigned sum = run_token(stream, other, graph, pinned);
    for (int token = 0; token < 8; ++token) {
        nvtxRangePushA("token");
        sum += run_token(stream, other, graph, pinned);
        nvtxRangePop();
    }
    std::printf("%u\n", sum);
}
