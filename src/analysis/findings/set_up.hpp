// Whether the engine is built for this machine, and set up for this work.
#pragma once

#include "analysis/findings/evidence.hpp"

namespace ptk {

/// A fact: the CPU's vector instructions, joined by '+' as in a lane's `vector_instructions`.
inline constexpr const char* cpu_instructions_fact = "cpu_instructions";

/// Adds its findings, however small, and what it checked.
void check_set_up(const Evidence& evidence, Verdict& verdict);

/// Whether it is one of the ops that make up ggml's attention.
bool is_attention(const Site& site);

}  // namespace ptk
