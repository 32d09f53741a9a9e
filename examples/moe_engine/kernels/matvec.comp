// A matrix of `size` columns, at `a`, times a vector. For an expert, the word at `b` says where in the weights its
// cache slot is. With a share at `c`, that much of the product is added to the result.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

float product(uvec4 packed, mat4 x) {
    return dot(unpackSnorm4x8(packed.x), x[0]) + dot(unpackSnorm4x8(packed.y), x[1]) +
           dot(unpackSnorm4x8(packed.z), x[2]) + dot(unpackSnorm4x8(packed.w), x[3]);
}

// An invocation takes four rows, and so loads the vector once for them all.
void main() {
    const uint row = 4 * gl_GlobalInvocationID.x;
    const uint stride = size / 16;
    const uint first = a + (b == none ? 0 : words[b]) + row * stride;
    vec4 sums = vec4(0);
    for (uint i = 0; i < stride; ++i) {
        const uint at = from / 4 + 4 * i;
        const mat4 x = mat4(state4[at], state4[at + 1], state4[at + 2], state4[at + 3]);
        sums += vec4(product(weights[first + i], x), product(weights[first + stride + i], x),
                     product(weights[first + 2 * stride + i], x), product(weights[first + 3 * stride + i], x));
    }
    for (uint i = 0; i < 4; ++i) {
        state[to + row + i] = c == none ? scale * sums[i] : state[to + row + i] + state[c] * scale * sums[i];
    }
}
