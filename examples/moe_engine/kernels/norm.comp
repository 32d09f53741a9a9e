// Scales a vector to a root mean square of one.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

void main() {
    float squares = 0;
    for (uint i = 0; i < size / 4; ++i) squares += dot(state4[from / 4 + i], state4[from / 4 + i]);
    const uint i = gl_GlobalInvocationID.x;
    state[to + i] = state[from + i] * inversesqrt(squares / float(size) + 1e-6);
}
