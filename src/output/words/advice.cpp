#include "output/words/advice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ptk {
namespace {

struct Advice {
    /// For the author of an instrumented engine.
    std::string_view in_code;
    /// For the user of a prebuilt one, if that differs.
    std::string_view as_user;
};

/// By FindingKind.
constexpr std::array<Advice, finding_names.size()> advice{{
    {"Build the graph or command buffers once and replay them, or encode the next step while this one runs.",
     "Turn on the engine's graph capture or reuse if it is off, or use a newer build."},
    {"Queue the whole step and wait once, for the result that the host needs.",
     "Keep the whole model and its cache on one device, and turn off options that read results back."},
    {"Put many ops in each command buffer or graph launch.", "Turn on the engine's graph capture, if it has that."},
    {"Fuse small ops, and drop barriers between ops that do not depend on each other.",
     "Turn on the engine's graph capture or fusion if it is off, or serve more sequences at once."},
    {"Allocate once for the largest size, or keep freed buffers in a pool.",
     "Keep batch and context sizes steady, so that the engine can reuse its buffers."},
    {"Keep tensors on the device, copy only what the host uses, and overlap the copy with ops.",
     "Keep the whole model and its cache on one device."},
    {"Prefetch the next layer's weights while this one runs, or cache more of them.",
     "Make the model fit in memory: free some, or use a smaller type."},
    {"Cut to the top candidates before sorting or normalising, or sample on the device.",
     "Use fewer samplers, with top-k first."},
    {"Move this work off the token's path. Put spans around it, or use a CPU profiler, to find it.",
     "Turn off logging, callbacks and other work for each token. A CPU profiler such as perf can name it."},
    {"Overlap collectives with ops, and even out the ranks' work.",
     "Use fewer devices, or a faster link between them."},
    {"Tune that kernel, or give it less to read: a smaller type or fewer rows.",
     "Use a model file that stores this weight in another type, or a newer build."},
    {"Move it to another thread, or spread it over the steps.", "Turn off the feature that does this, if you can."},
    {"Do this work while the next step runs, or do less of it for each token.",
     "Look at what the program does with each token, such as printing, logging, or waiting for a slow reader."},
    {"Use no more threads than usable CPUs."},
    {"Use a thread for each core."},
    {"Stop the other work, or give the engine CPUs of its own."},
    {"Use a build made for this CPU: the project's own release, or one compiled here with -DGGML_NATIVE=ON."},
    {"Keep the KV cache between steps, and pass only the new token. In transformers that is use_cache=True."},
    {"Put more layers on the GPU, as far as its memory allows."},
    {"Which form of attention is faster differs between builds and CPUs."},
    {"Process the prompt in larger batches."},
    {"Serve more requests at once, or add another server."},
    {"Keep the start of a prompt the same from request to request, and put what changes last. Have clients leave the "
     "prompt cache on."},
    {"Cut long prompts into smaller steps, between which the other requests get their tokens."},
    {"Give the cache more memory, or serve fewer or shorter requests at once."},
}};

std::string_view general_advice(const Finding& finding) {
    const bool is_author = finding.engine == EngineKind::instrumented;
    const Advice& row = advice[index_of(finding.kind)];
    if (finding.kind == FindingKind::cache_full && finding.engine == EngineKind::vllm) {
        return "Raise --gpu-memory-utilization or --kv-cache-memory-bytes, or lower --max-num-seqs.";
    }
    if (finding.subject == "torch.compile") {
        return "Warm the model up before it serves, and keep shapes steady so that it does not compile again. "
               "TORCH_LOGS=recompiles says why it did.";
    }
    if (finding.subject == "compile kernel")
        return "MLX compiles a kernel on its first use. Warm the model up before it serves.";
    if (finding.subject == "garbage collector" && !finding.caller) {
        return "Make fewer objects for each token, or call gc.freeze() once the model is loaded.";
    }
    if (finding.caller && finding.kind == FindingKind::syncs) {
        return "Keep values in arrays there, and read or evaluate once for each token.";
    }
    if (finding.caller) return "Make that code quicker, run it less often, or move it to another thread.";
    if (finding.kind == FindingKind::weights && finding.estimated) return row.as_user;
    if (finding.kind == FindingKind::syncs && finding.per_step.value_or(0) < 2 && is_author) {
        return "Poll instead of sleeping, or queue the next step before waiting for this one.";
    }
    if (finding.kind == FindingKind::sampling && finding.subject == "grammar" && !is_author) {
        return "Use a simpler grammar or JSON schema, or ask for the format in the prompt.";
    }
    if (finding.kind == FindingKind::host && finding.engine == EngineKind::ollama) {
        return "In Ollama this includes sampling, and sending each token. If the request has a format or unusual "
               "sampling options, try it without them.";
    }
    return is_author || row.as_user.empty() ? row.in_code : row.as_user;
}

std::string change_text(const Adjustment& change) {
    const std::string words = fmt::format("{}", fmt::join(change.words, " "));
    const std::string_view where = change.place == Adjustment::Place::request
                                       ? " in the request's options or the Modelfile"
                                   : change.place == Adjustment::Place::environment ? " in the engine's environment"
                                                                                    : "";
    const std::string_view effect = change.effect == Effect::lossy      ? " (changes the output)"
                                    : change.effect == Effect::rounding ? " (changes rounding, and so maybe the output)"
                                                                        : "";
    return fmt::format("{}{}{}", words, where, effect);
}

}  // namespace

std::string fix_of(const Finding& finding) {
    std::string text{general_advice(finding)};
    if (!finding.change) return text;
    if (!finding.worth_trying) return fmt::format("Run with {}", change_text(*finding.change));
    text += " Worth trying: " + change_text(*finding.change);
    return finding.other_change ? text + ", or " + change_text(*finding.other_change) : text;
}

std::vector<std::string> arguments_of(const Finding& finding) {
    const bool is_argument = finding.change && finding.change->place == Adjustment::Place::command;
    return is_argument ? finding.change->words : std::vector<std::string>{};
}

}  // namespace ptk
