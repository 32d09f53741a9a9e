"""Runs a small model five times under ONNX Runtime's profiler, and prints the profile's path."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

WIDTH = 256

nodes = [
    helper.make_node("MatMul", ["x", "w"], ["a"], name='/model/layers.0/"q"'),
    helper.make_node("Softmax", ["a"], ["b"], name="/model/layers.0/softmax"),
    helper.make_node("MatMul", ["b", "w"], ["y"], name="/model/layers.1/out"),
]
x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, WIDTH]) for name in "xy")
weight = numpy_helper.from_array(np.ones((WIDTH, WIDTH), np.float32), "w")
graph = helper.make_graph(nodes, "graph", [x], [y], [weight])
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)

options = onnxruntime.SessionOptions()
options.enable_profiling = True
session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
for _ in range(5):
    session.run(None, {"x": np.ones((32, WIDTH), np.float32)})
print(session.end_profiling())
