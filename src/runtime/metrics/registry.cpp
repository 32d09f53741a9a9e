#include "runtime/metrics/registry.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <functional>

#include "core/base/text.hpp"
#include "runtime/metrics/gauges.hpp"
#include "runtime/metrics/histograms.hpp"
#include "runtime/process/abi_structs.hpp"
#include "runtime/segment/table.hpp"
#include "runtime/segment/threads.hpp"

namespace ptk::runtime {
namespace {

constexpr uint32_t max_families = 16384;
constexpr uint32_t max_decisions = 4096;
constexpr uint32_t max_refusal_notes = 32;
constexpr Identity family_identity{.numbers = 0, .texts = 1};
constexpr Identity series_identity{.numbers = 1};

/// The new handle, or 0 past a limit.
uint32_t allocate(const RegistryLock& lock, MetricKind kind, std::span<const uint64_t> bounds) {
    if (kind == MetricKind::counter) return allocate_slots(lock, 1);
    return kind == MetricKind::gauge ? allocate_gauge(lock) : allocate_histogram(lock, bounds);
}

/// What is wrong with a spec, or nothing.
std::string_view check(MetricKind kind, const pertoken_metric_spec& spec, SortedLabels& labels) {
    if (!labels.assign(spec.labels, spec.label_count)) return "it has more than 16 labels, or one of them twice";
    for (const Label& label : labels.span()) {
        if (!is_label_name(label.name, kind)) return "a label's name is reserved, or is not letters, digits and _";
    }
    if (spec.bound_count == 0) return {};
    if (kind != MetricKind::histogram) return "only a histogram has bounds";
    if (spec.bounds == nullptr || spec.bound_count > max_bounds) return "it has more than 64 bounds";
    const uint64_t* end = spec.bounds + spec.bound_count;
    return std::adjacent_find(spec.bounds, end, std::greater_equal{}) != end ? "its bounds do not ascend" : "";
}

/// Finds or adds the family. `found` is good until the table next grows.
bool resolve_family(const RegistryLock& lock, MetricKind kind, const pertoken_metric_spec& spec, Definition& found) {
    std::array<int64_t, max_bounds + 1> numbers{static_cast<int64_t>(kind)};
    std::copy_n(spec.bounds, spec.bound_count, numbers.begin() + 1);
    const std::array texts{text_or_empty(spec.name), text_or_empty(spec.help), text_or_empty(spec.unit)};
    const DefinitionFields fields{DefinitionType::family, {numbers.data(), spec.bound_count + 1}, texts};
    return intern(lock, fields, max_families, family_identity) != 0 &&
           find_definition(lock, fields, family_identity, found);
}

uint32_t resolve_series(const RegistryLock& lock, MetricKind kind, const Definition& family,
                        std::span<const Label> labels) {
    std::array<std::string_view, 2 * max_labels> texts;
    for (size_t i = 0; i < labels.size(); ++i) {
        texts[2 * i] = labels[i].name;
        texts[2 * i + 1] = labels[i].value;
    }
    std::array<int64_t, 3> numbers{family.id()};
    const DefinitionFields fields{DefinitionType::series, numbers, {texts.data(), 2 * labels.size()}};
    if (Definition found; find_definition(lock, fields, series_identity, found)) {
        return static_cast<uint32_t>(found.number(2));
    }
    std::array<uint64_t, max_bounds> bounds{};
    const size_t bound_count = family.number_count() - 1;
    for (size_t i = 0; i < bound_count; ++i) bounds[i] = static_cast<uint64_t>(family.number(i + 1));
    const uint32_t handle = allocate(lock, kind, {bounds.data(), bound_count});
    numbers[1] = kind == MetricKind::histogram ? histogram_slot(handle) : handle;
    numbers[2] = handle;
    return handle != 0 && intern(lock, fields, UINT32_MAX, series_identity) != 0 ? handle : 0;
}

template <class Handle>
pertoken_status register_metric(MetricKind kind, const pertoken_metric_spec* given, Handle* out) {
    const RegistryLock lock;
    if (out != nullptr) *out = {};
    if (!lock) return PERTOKEN_UNAVAILABLE;
    pertoken_metric_spec spec{};
    if (out == nullptr || !read_sized(given, spec)) {
        return refuse(lock, PERTOKEN_INVALID_ARGUMENT, "", "an argument is null, or its size is not set");
    }
    const std::string_view name = text_or_empty(spec.name);
    SortedLabels labels;
    if (const std::string_view fault = check(kind, spec, labels); !fault.empty()) {
        return refuse(lock, PERTOKEN_INVALID_ARGUMENT, name, fault);
    }
    if (name.empty()) {
        out->id = allocate(lock, kind, {spec.bounds, spec.bound_count});
    } else if (Definition family; resolve_family(lock, kind, spec, family)) {
        if (family.number(0) != static_cast<int64_t>(kind)) {
            return refuse(lock, PERTOKEN_NAME_CLASH, name, "a metric of another kind has that name");
        }
        out->id = resolve_series(lock, kind, family, labels.span());
    }
    return out->id != 0 ? PERTOKEN_OK : PERTOKEN_LIMIT_REACHED;
}

}  // namespace

bool SortedLabels::assign(const pertoken_label* labels, size_t label_count) {
    if (label_count > max_labels || (labels == nullptr && label_count != 0)) return false;
    count = 0;
    for (const pertoken_label& label : std::span{labels, label_count}) {
        const Label kept{text_or_empty(label.name), text_or_empty(label.value)};
        if (kept.value.empty()) continue;
        size_t at = count++;
        for (; at != 0 && items[at - 1].name >= kept.name; --at) {
            if (items[at - 1].name == kept.name) return false;
            items[at] = items[at - 1];
        }
        items[at] = kept;
    }
    return true;
}

pertoken_status refuse(const RegistryLock& lock, pertoken_status status, std::string_view name, std::string_view why) {
    constexpr size_t longest_name = 200;
    lose(Loss::invalid_argument);
    Text note;
    note.add("The engine could not register \"").add({name.data(), std::min(name.size(), longest_name)});
    const std::array texts{note.add("\": ").add(why).add('.').view()};
    if (defined(DefinitionType::note) < max_refusal_notes) {
        intern(lock, {DefinitionType::note, {}, texts}, max_refusal_notes);
    }
    return status;
}

}  // namespace ptk::runtime

using namespace ptk;
using namespace ptk::runtime;

pertoken_status pertoken_counter_register(const pertoken_metric_spec* spec, pertoken_counter* out) {
    return register_metric(MetricKind::counter, spec, out);
}

pertoken_status pertoken_gauge_register(const pertoken_metric_spec* spec, pertoken_gauge* out) {
    return register_metric(MetricKind::gauge, spec, out);
}

pertoken_status pertoken_histogram_register(const pertoken_metric_spec* spec, pertoken_histogram* out) {
    return register_metric(MetricKind::histogram, spec, out);
}

pertoken_status pertoken_decision_record(const char* pass, const char* subject, const char* choice,
                                         const double* score) {
    const std::array<int64_t, 3> numbers{getpid(), score != nullptr,
                                         score != nullptr ? std::bit_cast<int64_t>(*score) : 0};
    const std::array texts{text_or_empty(pass), text_or_empty(subject), text_or_empty(choice)};
    const RegistryLock lock;
    if (!lock) return PERTOKEN_UNAVAILABLE;
    return define(lock, {DefinitionType::decision, numbers, texts}, max_decisions) != 0 ? PERTOKEN_OK
                                                                                        : PERTOKEN_LIMIT_REACHED;
}
