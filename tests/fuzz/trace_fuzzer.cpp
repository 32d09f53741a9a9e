// The importers of other tools' traces. An input is the file.
#include <zlib.h>

#include "fuzz/consumers.hpp"

namespace ptk::fuzz {
namespace {

constexpr std::string_view kineto = R"json({"baseTimeNanoseconds":1700000000000000000,
"deviceProperties":[{"id":0,"name":"G"}],"distributedInfo":{"rank":1,"world_size":2},"traceEvents":[
{"ph":"M","name":"process_name","pid":9,"args":{"name":"python"}},
{"ph":"M","name":"thread_name","pid":9,"tid":9,"args":{"name":"main"}},
{"ph":"X","cat":"user_annotation","name":"loop","pid":9,"tid":9,"ts":1,"dur":9000},
{"ph":"X","cat":"user_annotation","name":"execute_context_1(8)_generation_2(2)","pid":9,"tid":9,"ts":10,"dur":90},
{"ph":"X","cat":"cpu_op","name":"aten::mm","pid":9,"tid":9,"ts":11,"dur":20,"args":{"External id":4}},
{"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","pid":9,"tid":9,"ts":12.5,"dur":5,"args":{"correlation":1}},
{"ph":"X","cat":"kernel","name":"gemm","pid":0,"tid":7,"ts":2000,"dur":50,"args":{"device":0,"stream":7,"correlation":1}},
{"ph":"s","id":1,"pid":9,"tid":9,"ts":12},
{"ph":"X","cat":"user_annotation","name":"step[MIXED bs=3 c=1 g=2 c_sq=5 g_sq=2]","pid":9,"tid":9,"ts":100,"dur":3000},
{"ph":"X","cat":"cuda_runtime","name":"cudaMemcpyAsync","pid":9,"tid":9,"ts":110,"dur":2200,"args":{"correlation":2}},
{"ph":"X","cat":"gpu_memcpy","name":"Memcpy DtoH (Device -> Pageable)","pid":0,"tid":8,"ts":2100,"dur":9,"args":{"bytes":64,"correlation":2}},
{"ph":"X","cat":"gpu_user_annotation","name":"ProfilerStep#1","pid":0,"tid":7,"ts":2000,"dur":200},
{"ph":"X","cat":"user_annotation","name":"ProfilerStep#2","pid":9,"tid":9,"ts":4000,"dur":5}]})json";

constexpr std::string_view onnx_runtime = R"json([
{"cat":"Session","pid":1,"tid":1,"dur":90,"ts":5,"ph":"X","name":"model_run"},
{"cat":"Node","pid":1,"tid":1,"dur":40,"ts":10,"ph":"X","name":"/layers.1/mm_kernel_time",
 "args":{"op_name":"MatMul","provider":"CUDAExecutionProvider","output_type_shape":[{"float":[1,2,3,4,5]}]}},
{"cat":"Kernel","pid":-1,"tid":-1,"dur":9,"ts":30,"ph":"X","name":"nccl","args":{"parent_name":"/layers.1/mm_kernel_time"}},
{"cat":"Session","pid":1,"tid":2,"dur":9,"ts":50,"ph":"X","name":"model_run"}])json";

constexpr std::string_view loose_pairs = R"json([
{"ph":"B","name":"loop "a"\x\u00e9\ud83d","pid":"[TP0] 1","ts":"1e0","args":{"x":nan,"y":,},},
{"ph":"B","cat":"memset","name":"fill","pid":"[TP0] 1","ts":2},{"ph":"E","pid":"[TP0] 1","ts":4,"args":{"bytes":8}},
{"ph":"E","pid":"[TP0] 1","ts":9},{"ph":"b","ts":1},{"ph":"X","cat":"sync","name":"loop","ts":-3,"dur":2},7,{"ph":)json";

/// Stored and not deflated, so that a changed byte is a changed character.
std::string gzipped(std::string text) {
    z_stream stream{};
    deflateInit2(&stream, 0, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
    std::string out(text.size() + 64, '\0');
    stream.next_in = reinterpret_cast<Bytef*>(text.data());
    stream.avail_in = text.size();
    stream.next_out = reinterpret_cast<Bytef*>(out.data());
    stream.avail_out = out.size();
    deflate(&stream, Z_FINISH);
    out.resize(stream.total_out);
    deflateEnd(&stream);
    return out;
}

std::string as_utf16(std::string_view text) {
    std::string out = "\xff\xfe";
    for (const char c : text) out += {c, '\0'};
    return out;
}

}  // namespace

void read(std::string_view bytes, Choices choices) { consume_file(choices, bytes); }

std::vector<std::string> seeds() {
    return {std::string{kineto}, std::string{onnx_runtime}, std::string{loose_pairs},
            gzipped(std::string{onnx_runtime}), as_utf16(loose_pairs)};
}

}  // namespace ptk::fuzz
