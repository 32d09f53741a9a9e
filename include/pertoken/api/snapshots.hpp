// Snapshots: the values of metrics and decisions at one moment. They never change, so any thread may read one, and a
// copy is cheap.
#pragma once

#include <pertoken/abi/snapshots.h>

#include <initializer_list>
#include <optional>
#include <pertoken/api/text.hpp>

namespace pertoken {

/// Its texts may be C strings or std::strings, and need last only for the call that takes it.
struct Label {
    detail::CString name;
    detail::CString value;
};
using Labels = std::initializer_list<Label>;

enum class MetricKind : uint8_t {
    counter = PERTOKEN_METRIC_COUNTER,
    gauge = PERTOKEN_METRIC_GAUGE,
    histogram = PERTOKEN_METRIC_HISTOGRAM,
};

namespace detail {

using SnapshotReference = Reference<pertoken_snapshot, pertoken_snapshot_retain, pertoken_snapshot_release>;

/// Holds one label more than a series may have, so that the library sees and refuses too many.
struct LabelArray {
    explicit LabelArray(Labels labels) noexcept {
        for (const Label& label : labels) {
            if (count < sizeof items / sizeof *items) items[count++] = {label.name.text, label.value.text};
        }
    }
    pertoken_label items[sizeof(pertoken_metric::labels) / sizeof(pertoken_label) + 1]{};
    size_t count = 0;
};

/// The items of an owner, by index, for a range-based for.
template <class Owner, class Item, Item (Owner::*at)(size_t) const noexcept>
class Items {
public:
    struct Iterator {
        Item operator*() const noexcept { return (owner->*at)(index); }
        Iterator& operator++() noexcept {
            ++index;
            return *this;
        }
        bool operator==(const Iterator&) const noexcept = default;

        const Owner* owner;
        size_t index;
    };

    Items(const Owner& owner, size_t size) noexcept : owner_(owner), size_(size) {}
    size_t size() const noexcept { return size_; }
    bool empty() const noexcept { return size_ == 0; }
    Item operator[](size_t index) const noexcept { return (owner_.*at)(index); }
    Iterator begin() const noexcept { return {&owner_, 0}; }
    Iterator end() const noexcept { return {&owner_, size_}; }

private:
    Owner owner_;
    size_t size_;
};

}  // namespace detail

/// What a histogram held.
class HistogramSnapshot {
public:
    HistogramSnapshot() noexcept = default;
    HistogramSnapshot(const detail::SnapshotReference& owner, const pertoken_distribution* values) noexcept
        : owner_(owner), values_(values) {
        summary_.size = sizeof summary_;
        pertoken_distribution_summary(values, &summary_);
    }

    uint64_t count() const noexcept { return summary_.count; }
    /// The exact sum is sum_high() * 2^64 + sum().
    uint64_t sum() const noexcept { return summary_.sum; }
    uint64_t sum_high() const noexcept { return summary_.sum_high; }

    /// None when it is empty, and in a difference.
    std::optional<uint64_t> min() const noexcept { return extreme(summary_.min); }
    std::optional<uint64_t> max() const noexcept { return extreme(summary_.max); }

    /// None when it is empty.
    std::optional<double> mean() const noexcept {
        if (count() == 0) return {};
        return (static_cast<double>(sum_high()) * 0x1p64 + static_cast<double>(sum())) / static_cast<double>(count());
    }
    /// The value of rank ceil(q * count), within 1%. None when it is empty, or unless `q` is from 0 to 1.
    std::optional<uint64_t> quantile(double q) const noexcept {
        uint64_t value = 0;
        if (pertoken_distribution_quantile(values_, q, &value) != PERTOKEN_OK) return {};
        return value;
    }

    /// 16 counts by floor(log2), with 0 in the first and all from 2^15 in the last.
    const auto& log2_buckets() const noexcept { return summary_.log2_buckets; }

    /// The declared bounds, and exactly how many values were at most each. Past the last is the bucket of all values.
    size_t bound_count() const noexcept { return summary_.bound_count; }
    uint64_t bound(size_t index) const noexcept { return index < bound_count() ? summary_.bounds[index] : UINT64_MAX; }
    uint64_t count_up_to(size_t index) const noexcept {
        return index < bound_count() ? summary_.counts_up_to[index] : count();
    }

private:
    std::optional<uint64_t> extreme(uint64_t value) const noexcept {
        if (!summary_.has_extremes) return {};
        return value;
    }

    detail::SnapshotReference owner_;
    const pertoken_distribution* values_ = nullptr;
    pertoken_histogram_summary summary_{};
};

/// One series of a snapshot. It keeps the snapshot alive, and so the texts that it hands out.
class Metric {
public:
    Metric(const detail::SnapshotReference& owner, size_t index) noexcept : owner_(owner) {
        fields_.size = sizeof fields_;
        fields_.name = fields_.help = fields_.unit = "";
        found_ = pertoken_snapshot_metric(owner.get(), index, &fields_) == PERTOKEN_OK;
    }

    /// False for one that the snapshot does not have, which reads as empty.
    explicit operator bool() const noexcept { return found_; }
    const char* name() const noexcept { return fields_.name; }
    const char* help() const noexcept { return fields_.help; }
    const char* unit() const noexcept { return fields_.unit; }
    MetricKind kind() const noexcept { return static_cast<MetricKind>(fields_.kind); }

    /// Sorted by name.
    size_t label_count() const noexcept { return fields_.label_count; }
    pertoken_label label(size_t index) const noexcept {
        return index < label_count() ? fields_.labels[index] : pertoken_label{"", ""};
    }

    /// kind() says which of these has the value.
    uint64_t counter() const noexcept { return fields_.counter; }
    double gauge() const noexcept { return fields_.gauge; }
    HistogramSnapshot histogram() const noexcept { return {owner_, fields_.histogram}; }

private:
    detail::SnapshotReference owner_;
    pertoken_metric fields_{};
    bool found_;
};

/// Its texts last as long as its snapshot.
struct Decision {
    const char* pass = "";
    const char* subject = "";
    const char* choice = "";
    std::optional<double> score;
};

/// Metrics, decisions and read tables at one moment.
class Snapshot {
public:
    /// An empty one.
    Snapshot() noexcept = default;
    explicit Snapshot(pertoken_snapshot* owned) noexcept : snapshot_(owned) {}

    /// The series with this name and exactly these labels.
    Metric find(detail::CString name, Labels labels = {}) const noexcept {
        const detail::LabelArray array{labels};
        return metric(pertoken_snapshot_find(handle(), name.text, array.items, array.count));
    }

    /// What happened since `earlier`. Gauges keep their later value; minima and maxima are dropped.
    Snapshot operator-(const Snapshot& earlier) const noexcept {
        return Snapshot{pertoken_snapshot_subtract(handle(), earlier.handle())};
    }

    /// As JSON, and as Prometheus text 0.0.4.
    Text json() const noexcept { return Text{pertoken_snapshot_json(handle())}; }
    Text prometheus() const noexcept { return Text{pertoken_snapshot_prometheus(handle())}; }
    pertoken_snapshot* handle() const noexcept { return snapshot_.get(); }

private:
    Metric metric(size_t index) const noexcept { return {snapshot_, index}; }
    Decision decision(size_t index) const noexcept {
        pertoken_decision fields{};
        fields.size = sizeof fields;
        if (pertoken_snapshot_decision(handle(), index, &fields) != PERTOKEN_OK) return {};
        Decision result{fields.pass, fields.subject, fields.choice, {}};
        if (fields.has_score) result.score = fields.score;
        return result;
    }

    detail::SnapshotReference snapshot_;

public:
    /// Each Metric, sorted by name and then labels.
    auto metrics() const noexcept {
        return detail::Items<Snapshot, Metric, &Snapshot::metric>{*this, pertoken_snapshot_metric_count(handle())};
    }
    /// Each Decision, in the order in which they were made.
    auto decisions() const noexcept {
        return detail::Items<Snapshot, Decision, &Snapshot::decision>{*this,
                                                                      pertoken_snapshot_decision_count(handle())};
    }
};

/// Reads everything that has a name, and stops no thread that records.
inline Snapshot snapshot() noexcept { return Snapshot{pertoken_snapshot_take()}; }

}  // namespace pertoken
