// For one head a workgroup: the values in the cache at `a`, weighted by the softmax of its scores, which are `b` apart.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

void main() {
    const uint i = gl_GlobalInvocationID.x;
    const uint scores = from + gl_WorkGroupID.x * b;
    float largest = state[scores];
    for (uint token = 1; token <= position(); ++token) largest = max(largest, state[scores + token]);
    float total = 0;
    float sum = 0;
    for (uint token = 0; token <= position(); ++token) {
        const float weight = exp(state[scores + token] - largest);
        total += weight;
        sum += weight * cache[a + token * 2 * size + size + i];
    }
    state[to + i] = sum / total;
}
