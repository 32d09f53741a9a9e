#include <gmock/gmock.h>

#include "import.hpp"
#include "trace/foreign/dialects/counts.hpp"
#include "trace/foreign/dialects/labels.hpp"

namespace ptk::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

void expect_line(Line line, const char* category, std::initializer_list<const char*> names) {
    for (const char* name : names) {
        const auto label = foreign::label_of(foreign::kind_of(category), {.cat = category, .name = name});
        EXPECT_EQ(name_of(label.site.line), name_of(line)) << name;
    }
}

TEST(ForeignLines, CallsGoToTheirLines) {
    expect_line(
        Line::sync, "cuda_runtime",
        {"cudaDeviceSynchronize", "hipEventSynchronize", "cudaMemcpy", "hipMemcpyWithStream", "cuMemcpyDtoH_v2"});
    expect_line(Line::encode, "cuda_driver",
                {"cuLaunchKernelEx", "hipGraphLaunch", "cudaMemcpyAsync", "cudaMemsetAsync", "urEnqueueUSMMemcpy"});
    expect_line(Line::alloc, "Runtime", {"cudaMalloc", "hipFree", "cudaHostAlloc", "cuMemAlloc_v2", "cuMemSetAccess"});
    expect_line(Line::host, "cuda_runtime", {"cudaStreamWaitEvent", "cudaEventQuery", "cudaMemGetInfo"});
}

TEST(ForeignLines, DeviceWorkGoesToItsLines) {
    expect_line(Line::comm, "kernel",
                {"ncclDevKernel_AllGather_RING_LL(ncclDevKernelArgsStorage<4096ul>)", "rccl_main_kernel(void*)",
                 "void vllm::cross_device_reduce_1stage<half, 2>(int)",
                 "void (anonymous namespace)::multimem_all_reduce_kernel<c10::BFloat16, 16>(int)"});
    expect_line(
        Line::op, "kernel",
        {"void at::native::reduce_kernel<512, BlockAllReduce>(int)", "triton_poi_fused_all_reduce_0", "memcpy32_post"});
    expect_line(Line::transfer, "gpu_memcpy", {"Memcpy HtoD (Pinned -> Device)", "CopyDeviceToHost"});
    expect_line(Line::transfer, "Kernel", {"MemcpyHostToDevice"});
    expect_line(Line::op, "Memcpy", {"Memcpy DtoD (Device -> Device)"});
    expect_line(Line::comm, "gpu_memcpy", {"Memcpy PtoP (Device -> Device)"});
}

TEST(ForeignLines, CallsAreCountedOnceAndAPageableCopyBlocks) {
    const auto result = import(trace_of({
        call("cudaMalloc", 0, 10, 1),
        call("cuMemAlloc_v2", 1, 9, 2),
        call("cudaMemcpyAsync", 10, 30, 3),
        work("Memcpy DtoH (Device -> Pageable)", 20, 25, 3, 7, "gpu_memcpy"),
        call("INVALID", 30, 32, 4),
        work("a", 33, 34, 4),
        call("cudaStreamSynchronize", 32, 35, 5),
        event("cuda_sync", "Stream Sync", 32, 35, R"("pid":0,"tid":7)"),
    }));
    EXPECT_THAT(result.lines, ElementsAre("step other 0-35", "  alloc cudaMalloc 0-10", "  sync cudaMemcpyAsync 10-30",
                                          "  encode INVALID 30-32", "  sync cudaStreamSynchronize 32-35",
                                          "  transfer Memcpy DtoH (Device -> Pageable) 20-25", "  op a 33-34"));
    EXPECT_THAT(result.steps[0].counts,
                ElementsAre(FieldsAre(foreign::dispatches, 1), FieldsAre(foreign::cold_allocs, 1),
                            FieldsAre(foreign::sync_waits, 2), FieldsAre(foreign::sync_wait_ns, 23'000)));
}

TEST(ForeignLines, TheOldSchemaIsReadAndItsOpsOnlyNameKernels) {
    const auto result = import(trace_of({
        event("Operator", "ProfilerStep#1", 0, 50, R"("pid":9,"tid":"9")"),
        event("Operator", "aten::linear", 1, 20, R"("pid":9,"tid":"9")"),
        event("Operator", "aten::addmm", 2, 19, R"("pid":9,"tid":"9")"),
        event("Operator", "aten::view", 3, 4, R"("pid":9,"tid":"9")"),
        event("Runtime", "cudaLaunchKernel", 5, 9, R"("pid":9,"tid":"9","args":{"correlation":34})"),
        event("Kernel", "gemm", 10, 30, R"("pid":1,"tid":"stream 7","args":{"correlation":34})"),
    }));
    EXPECT_THAT(result.lines, ElementsAre("step other 0-50", "  encode cudaLaunchKernel 5-9", "  op gemm 10-30"));
    const Event& kernel = result.steps[0].events[1];
    EXPECT_EQ(result.catalog.sites[kernel.site].tensor, "aten::addmm");
    EXPECT_THAT(result.catalog.tracks[kernel.track], FieldsAre(0, "GPU 1", "stream 7", 0));
}

TEST(ForeignLines, DevicesAreNamedWhereverTheHeaderStands) {
    const auto result =
        import(R"({"traceEvents":[)" + work("a", 0, 1, 1) + "," +
               event("kernel", "b", 2, 3, R"("pid":1,"tid":7,"args":{"device":1})") +
               R"(],"deviceProperties":[{"name":"H100","id":1}],"baseTimeNanoseconds":1751410836000000001})");
    EXPECT_EQ(result.catalog.tracks.at(0).device, "GPU 0");
    EXPECT_EQ(result.catalog.tracks.at(1).device, "GPU 1 (H100)");
    EXPECT_EQ(result.catalog.unix_offset_ns, 1751410836000000001);
}

TEST(ForeignLines, AnOnnxNodeOnAGpuLaunchesItsKernels) {
    const std::string node = R"("pid":9,"tid":9,"args":{"op_name":"Gemm","provider":"CUDAExecutionProvider"})";
    const std::string kernel = R"("pid":-1,"tid":-1,"args":{"stream":"7","parent_name":"/layers.3/q_kernel_time"})";
    std::vector events{event("Session", "model_run", 0, 10), event("Node", "/layers.3/q_kernel_time", 1, 3, node),
                       event("Session", "model_run", 20, 30), event("Node", "/layers.3/q_kernel_time", 21, 23, node)};
    EXPECT_THAT(import(trace_of(events)).notes(), HasSubstr("no device events, though it launches work"));

    events.insert(events.end(), {event("Kernel", "k", 12, 14, kernel), event("Kernel", "k", 24, 26, kernel)});
    const auto result = import(trace_of(events));
    EXPECT_THAT(result.lines, ElementsAre("step other 0-10", "  encode Gemm 1-3", "  op k 12-14", "step other 20-30",
                                          "  encode Gemm 21-23", "  op k 24-26"));
    EXPECT_THAT(result.catalog.sites.at(1), FieldsAre(Line::op, "k", "/layers.3/q", "", "", 3));
}

TEST(ForeignLines, ACommonWordAsCategoryIsStillAnOp) {
    for (const char* category : {"python", "trace", "Trace", "overhead", "runtime", "api", "node", "session"}) {
        const auto result = import(trace_of({event(category, "infer", 0, 10)}));
        EXPECT_THAT(result.lines, ElementsAre("step other 0-10", "  op infer 0-10")) << category;
        EXPECT_EQ(result.summary.facts.at("source"), "Chrome trace") << category;
    }
    const auto kineto = import(trace_of({event("Trace", "PyTorch Profiler (0)", 0, 90, R"("pid":"Spans","tid":"a")"),
                                         event("overhead", "Activity Buffer Request", 1, 50, R"("pid":-1,"tid":0)"),
                                         event("cpu_op", "aten::mm", 5, 10)}));
    EXPECT_THAT(kineto.lines, ElementsAre("step other 5-10", "  op aten::mm 5-10"));
}

}  // namespace
}  // namespace ptk::test
