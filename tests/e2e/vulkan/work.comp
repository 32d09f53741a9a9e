#version 450
// Takes time in proportion to `rounds`, and leaves a result that depends on every dispatch and on their order.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint words[]; };
layout(push_constant) uniform Work { uint rounds; };

void main() {
    uint word = words[gl_GlobalInvocationID.x] + gl_GlobalInvocationID.x;
    for (uint i = 0; i < rounds; ++i) word = (word ^ word >> 7) * 1664525u + i;
    words[gl_GlobalInvocationID.x] = word;
}
