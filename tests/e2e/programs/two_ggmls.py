"""Opens two builds of ggml privately, and multiplies two vectors in those that the last arguments choose."""

import ctypes
import sys
from ctypes import c_bool, c_float, c_int64, c_size_t, c_void_p


class Parameters(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("memory", c_void_p), ("no_alloc", c_bool))


def multiply(ggml) -> float:
    def call(name, *arguments, result=c_void_p):
        function = getattr(ggml, name)
        function.restype = result
        value = function(*arguments)
        return c_void_p(value) if result is c_void_p else value

    context = call("ggml_init", Parameters(1 << 24, None, False))
    vectors = [call("ggml_new_tensor_1d", context, 0, c_int64(4)) for _ in range(2)]
    for vector, value in zip(vectors, (2, 3), strict=True):
        call("ggml_set_f32", vector, c_float(value))
    product = call("ggml_mul_mat", context, *vectors)
    graph = call("ggml_new_graph", context)
    call("ggml_build_forward_expand", graph, product)
    backend = call("ggml_backend_cpu_init")
    call("ggml_backend_graph_compute", backend, graph)
    return call("ggml_get_f32_1d", product, 0, result=c_float)


libraries = [ctypes.CDLL(path) for path in sys.argv[1:3]]
for index in sys.argv[3:]:
    print(multiply(libraries[int(index)]))
