// For one head a workgroup: its query against each key in the cache at `a`. A head's scores are `b` apart.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

void main() {
    const uint head = gl_WorkGroupID.x;
    for (uint token = gl_LocalInvocationID.x; token <= position(); token += gl_WorkGroupSize.x) {
        const uint key = a + token * 2 * size + head * head_size;
        float sum = 0;
        for (uint i = 0; i < head_size; ++i) sum += state[from + head * head_size + i] * cache[key + i];
        state[to + head * b + token] = scale * sum;
    }
}
