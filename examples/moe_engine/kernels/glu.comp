// SwiGLU of a gate and the `size` values after it.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

void main() {
    const uint i = gl_GlobalInvocationID.x;
    const float gate = state[from + i];
    state[to + i] = gate / (1 + exp(-gate)) * state[from + size + i];
}
