// Metrics, decisions and read tables as plain values: what a snapshot holds, and what every exporter is given.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/base/arena.hpp"
#include "core/base/vec.hpp"
#include "core/metrics/histogram.hpp"
#include "core/metrics/reads.hpp"
#include "core/vocabulary.hpp"

namespace ptk {

inline constexpr size_t max_labels = 16;

/// The one unit that exporters convert: Prometheus gets seconds.
inline constexpr std::string_view nanosecond_unit = "ns";

/// The prefix of the runtime's own metrics.
inline constexpr std::string_view own_metric_prefix = "pertoken_";

/// The runtime's request metrics lack that prefix, because they follow OpenTelemetry's conventions.
inline bool is_own_metric(std::string_view name) {
    return name.starts_with(own_metric_prefix) || name.starts_with("gen_ai.server.");
}

struct Label {
    std::string_view name;
    std::string_view value;
};

/// Whether every exporter can carry this name unchanged.
bool is_label_name(std::string_view name, MetricKind kind);

/// What the series of one name share.
struct Family {
    std::string_view name;
    MetricKind kind = MetricKind::counter;
    std::string_view help;
    std::string_view unit;
    std::span<const uint64_t> bounds;
    bool is_maximum = false;  ///< a gauge that adding two sets combines by maximum, not by sum
    uint64_t hash = 0;        ///< set by MetricSet, from the name, kind and unit
};

struct Series {
    const Family* family;
    std::span<const Label> labels;  ///< sorted by name
    std::string_view label_text;    ///< as Prometheus writes them, without the braces
    uint64_t label_bits;            ///< label_bit() of each name
    uint64_t counter;
    double gauge;
    HistogramTotal* histogram;  ///< null for other kinds
};

/// For ruling out quickly that a series has a label of some name.
uint64_t label_bit(std::string_view name);

struct Decision {
    std::string_view pass;
    std::string_view subject;
    std::string_view choice;
    bool has_score = false;
    double score = 0;
};

/// It owns copies of all that it is given, and its texts are followed by a NUL. Once memory has run out, additions
/// return null and failed() says so.
class MetricSet {
public:
    MetricSet() = default;
    ~MetricSet();

    const Family* add_family(const Family& family);
    /// A series at zero, of one of this set's families. The pointer is good until the next is added.
    Series* add_series(const Family* family, std::span<const Label> labels);
    void add_decision(const Decision& decision);
    /// An empty table of this shape. The pointer is good until the next is added.
    ReadTable* add_reads(const ReadTable& shape);

    /// Adds another process's values to those of the same name and labels, and copies the series that are new.
    void add(const MetricSet& other);
    /// Takes away an earlier reading of the same process. Gauges keep their value, and minima and maxima are dropped.
    void subtract(const MetricSet& earlier);
    /// Brings sorted() up to date.
    void sort();

    /// In the order in which they were added.
    std::span<Series> series() const { return series_.span(); }
    /// Indices in series(), by name and then labels.
    std::span<const uint32_t> sorted() const { return sorted_.span(); }
    std::span<const Decision> decisions() const { return decisions_.span(); }
    std::span<ReadTable> reads() const { return reads_.span(); }
    bool failed() const { return failed_ || arena_.failed(); }
    void fail() { failed_ = true; }

private:
    Series* find(const Series& like) const;
    ReadTable* find(const ReadTable& like) const;

    Arena arena_;
    Vec<Series> series_;
    Vec<uint32_t> sorted_;
    Vec<Decision> decisions_;
    Vec<ReadTable> reads_;
    Text scratch_;
    bool failed_ = false;
};

}  // namespace ptk
