// Rotates a query, in place, and its key by the table at `a`, and appends the key and the value to the cache at `to`.
// The three follow each other, `size` apart. One invocation does one pair.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

vec2 rotated(uint at, vec2 turn) {
    const vec2 pair = vec2(state[at], state[at + 1]);
    return vec2(pair.x * turn.x - pair.y * turn.y, pair.x * turn.y + pair.y * turn.x);
}

void main() {
    const uint i = 2 * gl_GlobalInvocationID.x;
    const uint entry = a + position() * head_size + i % head_size;
    const vec2 turn = vec2(state[entry], state[entry + 1]);
    const vec2 query = rotated(from + i, turn);
    const vec2 key = rotated(from + size + i, turn);
    const uint row = to + position() * 2 * size;
    for (uint j = 0; j < 2; ++j) {
        state[from + i + j] = query[j];
        cache[row + i + j] = key[j];
        cache[row + size + i + j] = state[from + 2 * size + i + j];
    }
}
