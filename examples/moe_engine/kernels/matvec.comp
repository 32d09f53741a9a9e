// A matrix of `size` columns, at `a`, times a vector. For an expert, the word at `b` says where in the weights its
// cache slot is. With a share at `c`, that much of the product is added to the result.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

void main() {
    const uint row = gl_GlobalInvocationID.x;
    const uint first = a + (b == none ? 0 : words[b]) + row * (size / 16);
    float sum = 0;
    for (uint i = 0; i < size / 16; ++i) {
        const uvec4 packed = weights[first + i];
        const uint x = from / 4 + 4 * i;
        sum += dot(unpackSnorm4x8(packed.x), state4[x]) + dot(unpackSnorm4x8(packed.y), state4[x + 1]) +
               dot(unpackSnorm4x8(packed.z), state4[x + 2]) + dot(unpackSnorm4x8(packed.w), state4[x + 3]);
    }
    state[to + row] = c == none ? scale * sum : state[to + row] + state[c] * scale * sum;
}
