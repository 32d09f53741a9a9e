// The private calls that following an engine takes.
#include "core/base/seen_text.hpp"
#include "parts.hpp"
#include "runtime/probe_api/eval_bridge.hpp"
#include "runtime/probe_api/probe_api.hpp"
#include "runtime/steps/requests.hpp"

namespace ptk::python {
namespace {

void mark_step(uint64_t step, MarkKind kind, int64_t first, int64_t second, int64_t third = 0) {
    const MarkFields mark{.kind = kind, .step = {step}, .values = {first, second, third}};
    if (step != 0) pertoken_private_record_mark(&mark);
}

/// How many of the tokens from `first` on were in an earlier call's.
uint32_t repeated_in(Handle tokens, uint32_t first) {
    static SeenText seen;
    TextCursor cursor = seen.begin();
    uint32_t before_first = 0;
    for_each_item(tokens, [&](Handle token) {
        if (cursor.tokens == first) {
            before_first = cursor.repeated;
            cursor.counted_until = first;
        }
        seen.read(cursor, from_python<int32_t>(token));
    });
    return cursor.tokens > first ? cursor.repeated - before_first : 0;
}

}  // namespace

void bind_engines(Handle module) {
    define(module, "note", [](Handle note) { pertoken_detail_note(text(note, "a note").c_str()); });
    define(module, "lane_serves", [](uint32_t lane) { pertoken_private_lane_serves({lane}, false); });
    define(module, "marked_step", [] {
        static const EvalBridge* const evals = find_eval_bridge();
        const uint64_t step = pertoken_private_own_step().id;
        return evals != nullptr && evals->eval_step() == step ? 0 : step;
    });
    define(module, "step_begin_at", [](uint32_t lane, int phase, uint32_t input_tokens, uint64_t time) {
        return pertoken_private_step_begin_at({lane}, static_cast<Phase>(phase), input_tokens, 0, Ticks{time}).id;
    });
    define(module, "step_pause", [](uint64_t step) {
        const Ticks time = ticks_now();
        pertoken_private_step_pause({step}, time);
        return raw(time);
    });
    define(module, "step_end_at",
           [](uint64_t step, uint64_t time) { pertoken_private_step_end_at({step}, Ticks{time}); });
    define(module, "step_set_phase",
           [](uint64_t step, int phase) { pertoken_private_step_set_phase({step}, static_cast<Phase>(phase)); });
    define(module, "step_set_batch", [](uint64_t step, int64_t sequences, int64_t context_tokens) {
        mark_step(step, MarkKind::batch, sequences, context_tokens);
    });
    define(module, "step_set_cache_use",
           [](uint64_t step, int64_t millionths) { mark_step(step, MarkKind::cache, millionths, 0); });
    define(module, "step_has_parts",
           [](uint64_t step, int64_t key, int64_t parts) { mark_step(step, MarkKind::step_has_parts, key, parts); });
    define(module, "step_is_part",
           [](uint64_t step, int64_t key, int64_t rank) { mark_step(step, MarkKind::step_is_part, key, rank); });
    define(module, "request_add_token_at",
           [](uint64_t request, uint64_t time) { pertoken_private_request_add_token_at({request}, Ticks{time}); });
    define(module, "request_end_at_last_token",
           [](uint64_t request) { pertoken_private_request_end_at_last_token({request}); });
    define(module, "repeated_in", [](Handle tokens, uint32_t first) { return repeated_in(tokens, first); });
    define(module, "site", [](Handle line, Handle name) { return site_of(line, name, Py_None).id; });
    define(module, "span_since",
           [](uint32_t site, uint64_t start, uint64_t step) { pertoken_span_since({site}, {start}, {step}); });
}

}  // namespace ptk::python
