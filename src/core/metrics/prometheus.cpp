#include "core/metrics/prometheus.hpp"

#include <algorithm>
#include <array>

#include "core/base/hash.hpp"

namespace ptk {
namespace {

constexpr uint8_t nanosecond_places = 9;
constexpr std::array<std::string_view, 3> histogram_suffixes{"_bucket", "_sum", "_count"};

void add_as_name(Text& out, std::string_view text) {
    for (const char c : text) {
        const bool is_allowed = (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
        out.add(is_allowed ? c : '_');
    }
}

void drop_word(std::string_view& name, std::string_view word) {
    if (word.empty() || name.size() <= word.size() + 1 || !name.ends_with(word)) return;
    if (name[name.size() - word.size() - 1] == '_') name.remove_suffix(word.size() + 1);
}

void write_name(Text& out, const Family& family, unsigned attempt) {
    const std::string_view unit = family.unit == nanosecond_unit ? "seconds" : family.unit;
    std::string_view stem = family.name;
    if (family.kind == MetricKind::counter) drop_word(stem, "total");
    drop_word(stem, family.unit);
    drop_word(stem, unit);
    if (stem.empty() || (stem[0] >= '0' && stem[0] <= '9')) out.add('_');
    add_as_name(out, stem);
    if (attempt > 1) out.add('_').integer(attempt);
    if (!unit.empty()) add_as_name(out.add('_'), unit);
    if (family.kind == MetricKind::counter) out.add("_total");
}

char* put(char* out, std::string_view text) {
    std::memcpy(out, text.data(), text.size());
    return out + text.size();
}

bool has_label(std::span<const Label> labels, std::string_view name) {
    return std::ranges::find(labels, name, &Label::name) != labels.end();
}

}  // namespace

template <class Matches>
uint32_t PrometheusWriter::Index::find(uint64_t hash, Matches matches) const {
    if (entries.empty()) return 0;
    const size_t mask = entries.size() - 1;
    size_t at = hash & mask;
    while (entries[at].index_plus_one != 0 && (entries[at].hash != hash || !matches(entries[at].index_plus_one - 1))) {
        at = (at + 1) & mask;
    }
    return entries[at].index_plus_one;
}

bool PrometheusWriter::Index::insert(uint64_t hash, uint32_t index_plus_one) {
    if (used * 2 >= entries.size()) {
        Index grown;
        if (!grown.entries.resize(std::max<size_t>(64, entries.size() * 2))) return false;
        for (const Entry& entry : entries) {
            if (entry.index_plus_one != 0) grown.insert(entry.hash, entry.index_plus_one);
        }
        entries.release();
        *this = grown;
    }
    size_t at = hash & (entries.size() - 1);
    while (entries[at].index_plus_one != 0) at = (at + 1) & (entries.size() - 1);
    entries[at] = {hash, index_plus_one};
    ++used;
    return true;
}

PrometheusWriter::~PrometheusWriter() {
    families_.release();
    sorted_.release();
    by_identity_.entries.release();
    claimed_.entries.release();
    runs_.release();
}

bool PrometheusWriter::claim(std::string_view name, MetricKind kind) {
    std::array<uint64_t, histogram_suffixes.size() + 1> hashes{hash_text(0, name)};
    const size_t count = kind == MetricKind::histogram ? hashes.size() : 1;
    for (size_t i = 1; i < count; ++i) {
        Text sample;
        hashes[i] = hash_text(0, sample.add(name).add(histogram_suffixes[i - 1]).view());
    }
    for (size_t i = 0; i < count; ++i) {
        if (claimed_.find(hashes[i], [](uint32_t) { return true; }) != 0) return false;
    }
    for (size_t i = 0; i < count; ++i) failed_ = !claimed_.insert(hashes[i], 1) || failed_;
    return true;
}

PrometheusWriter::Exported* PrometheusWriter::find_or_add(const Family& family) {
    const uint32_t found = by_identity_.find(family.hash, [&](uint32_t index) {
        const Exported& each = families_[index];
        return each.kind == family.kind && each.name == family.name && each.unit == family.unit;
    });
    if (found != 0) return &families_[found - 1];

    unsigned attempt = 0;
    do {
        scratch_.clear();
        write_name(scratch_, family, ++attempt);
    } while (!scratch_.failed() && !claim(scratch_.view(), family.kind));
    const std::string_view name = arena_.copy(scratch_.view());
    scratch_.clear();
    scratch_.add("# HELP ").add(name).add(' ').prometheus_help(family.help.empty() ? family.name : family.help);
    scratch_.add("\n# TYPE ").add(name).add(' ').add(name_of(family.kind)).add('\n');
    const Exported exported{family.kind,
                            family.unit == nanosecond_unit ? nanosecond_places : uint8_t{0},
                            arena_.copy(family.name),
                            arena_.copy(family.unit),
                            name,
                            arena_.copy(scratch_.view())};
    failed_ = failed_ || scratch_.failed() || arena_.failed() || !families_.push(exported) ||
              !by_identity_.insert(family.hash, static_cast<uint32_t>(families_.size()));
    return failed_ ? nullptr : &families_.back();
}

std::string_view PrometheusWriter::labels_of(const Series& series, std::span<const Label> extra) {
    scratch_.clear();
    for (const Label& label : series.labels) {
        Text name;
        name.add(label.name);
        bool taken = has_label(extra, label.name);
        for (size_t prefixes = 1; taken && !name.failed(); ++prefixes) {
            name.clear();
            for (size_t i = 0; i < prefixes; ++i) name.add("exported_");
            name.add(label.name);
            taken = has_label(extra, name.view()) || has_label(series.labels, name.view());
        }
        if (!scratch_.view().empty()) scratch_.add(',');
        scratch_.add(name.view()).add("=\"").prometheus_label_value(label.value).add('"');
    }
    return scratch_.view();
}

Text& PrometheusWriter::begin_line(const Exported& family, std::string_view suffix, std::string_view labels,
                                   bool leave_open) {
    const std::string_view extra = extra_text_.view();
    char* out = lines_.room(family.exported_name.size() + suffix.size() + extra.size() + labels.size() + 4);
    if (out == nullptr) return lines_;
    out = put(out, family.exported_name);
    if (!suffix.empty()) out = put(out, suffix);
    char separator = '{';
    for (const std::string_view part : {extra, labels}) {
        if (part.empty()) continue;
        *out = separator;
        out = put(out + 1, part);
        separator = ',';
    }
    if (leave_open) {
        *out++ = separator;
    } else {
        if (separator == ',') *out++ = '}';
        *out++ = ' ';
    }
    lines_.advance_to(out);
    return lines_;
}

void PrometheusWriter::write_histogram(const Exported& family, const Series& series, std::string_view labels) {
    const Distribution values = series.histogram->view();
    const std::span<const uint64_t> bounds = series.family->bounds;
    const auto write_bucket = [&](uint64_t bound, uint64_t count) {
        begin_line(family, "_bucket", labels, true).add("le=\"").decimal(bound, family.places);
        lines_.add("\"} ").integer(count).add('\n');
    };
    uint64_t count = 0;
    if (bounds.empty()) {
        for (unsigned power = 1; power < 64; ++power) {
            const uint64_t edge = uint64_t{1} << power;
            if (ends_a_bucket(power, family.places != 0)) write_bucket(edge - 1, values.count_below(edge));
        }
        count = values.count;
    } else {
        // The count comes from the same words as the buckets, so they agree while a thread records.
        for (size_t i = 0; i <= bounds.size(); ++i) {
            if (i < values.between_bounds.size()) count += values.between_bounds[i];
            if (i < bounds.size()) write_bucket(bounds[i], count);
        }
    }
    begin_line(family, "_bucket", labels, true).add("le=\"+Inf\"} ").integer(count).add('\n');
    begin_line(family, "_sum", labels).decimal(values.sum, family.places).add('\n');
    begin_line(family, "_count", labels).integer(count).add('\n');
}

void PrometheusWriter::write_series(const Exported& family, const Series& series, std::string_view labels) {
    if (family.kind == MetricKind::histogram) return write_histogram(family, series, labels);
    begin_line(family, {}, labels);
    if (family.kind == MetricKind::counter && family.places == 0) {
        if (char* out = lines_.room(max_digits)) lines_.advance_to(write_digits(out, series.counter));
    } else if (family.kind == MetricKind::counter) {
        lines_.decimal(series.counter, family.places);
    } else if (__builtin_isfinite(series.gauge) != 0) {
        lines_.real(family.places != 0 ? series.gauge / 1e9 : series.gauge);
    } else {
        lines_.add(series.gauge > 0 ? "+Inf" : series.gauge < 0 ? "-Inf" : "NaN");
    }
    lines_.add('\n');
}

void PrometheusWriter::add(const MetricSet& set, std::span<const Label> extra) {
    uint64_t extra_bits = 0;
    extra_text_.clear();
    for (const Label& label : extra) {
        if (extra_bits != 0) extra_text_.add(',');
        extra_text_.add(label.name).add("=\"").prometheus_label_value(label.value).add('"');
        extra_bits |= label_bit(label.name);
    }
    const auto clashes = [&](const Label& label) { return has_label(extra, label.name); };

    const std::span<const Series> all = set.series();
    for (size_t i = 0; i < all.size();) {
        const Family* family = all[i].family;
        Exported* exported = find_or_add(*family);
        if (exported == nullptr) return;
        const size_t begin = lines_.view().size();
        for (; i < all.size() && all[i].family == family; ++i) {
            const bool renames = (all[i].label_bits & extra_bits) != 0 && std::ranges::any_of(all[i].labels, clashes);
            write_series(*exported, all[i], renames ? labels_of(all[i], extra) : all[i].label_text);
        }
        if (!runs_.push({begin, lines_.view().size(), 0})) return lines_.fail();
        const auto run = static_cast<uint32_t>(runs_.size());
        (exported->last_run != 0 ? runs_[exported->last_run - 1].next : exported->first_run) = run;
        exported->last_run = run;
    }
    if (set.failed() || extra_text_.failed() || scratch_.failed()) lines_.fail();
}

void PrometheusWriter::finish(Text& out) {
    if (sorted_.size() != families_.size()) {
        failed_ = failed_ || !sorted_.resize(families_.size());
        for (uint32_t i = 0; i < sorted_.size(); ++i) sorted_[i] = i;
        std::ranges::sort(sorted_, {}, [this](uint32_t index) { return families_[index].exported_name; });
    }
    if (failed_ || lines_.failed()) out.fail();
    for (const uint32_t index : sorted_) {
        Exported& family = families_[index];
        if (family.first_run != 0) out.add(family.heading);
        for (uint32_t run = family.first_run; run != 0; run = runs_[run - 1].next) {
            out.add({lines_.view().data() + runs_[run - 1].begin, runs_[run - 1].end - runs_[run - 1].begin});
        }
        family.first_run = family.last_run = 0;
    }
    runs_.clear();
    lines_.clear();
}

}  // namespace ptk
