// What every kernel is given. Offsets count elements of their buffer, and mean what graph.cpp says for each kernel.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Weights { uvec4 weights[]; };  // sixteen signed bytes each
layout(binding = 1) buffer State { float state[]; };
layout(binding = 1) readonly buffer State4 { vec4 state4[]; };
layout(binding = 1) readonly buffer Words { uint words[]; };
layout(binding = 2) buffer Cache { float cache[]; };

layout(push_constant) uniform Arguments {
    uint from;
    uint to;
    uint size;
    uint a;
    uint b;
    uint c;
    float scale;
};

const uint none = 0xffffffffu;
const uint head_size = 64;

// The host writes the token's place in the context before each step.
uint position() { return words[0]; }
