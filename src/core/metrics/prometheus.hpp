// The Prometheus text format, version 0.0.4.
//
// In a metric's name, characters other than letters and digits become "_", its unit and a counter's "_total" are
// appended unless it ends so already, and nanoseconds become seconds. Where two metrics would then share a name, the
// one that came later gets "_2", "_3" and so on before those endings.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/base/arena.hpp"
#include "core/base/text.hpp"
#include "core/metrics/metric_set.hpp"

namespace ptk {

/// Whether a histogram with no declared bounds exports a bucket that ends just below 2^`power`. Counts are exact at
/// those edges. The edges do not depend on the values, so the buckets of several processes can be added up.
constexpr bool ends_a_bucket(unsigned power, bool is_time) {
    return is_time ? power >= 10 && power <= 36 : power <= 16 || (power <= 40 && power % 2 == 0);
}

/// Keep one between scrapes: it reuses its memory, and a metric keeps the name that it was first given.
class PrometheusWriter {
public:
    PrometheusWriter() = default;
    ~PrometheusWriter();

    /// Adds a set's series, each with the `extra` labels too, which must tell it from the other sets of this scrape.
    /// Their names must pass is_label_name(). A series' own label of such a name is written as exported_<name>.
    void add(const MetricSet& set, std::span<const Label> extra = {});

    /// Appends all that was added since the last call, as one family for each name, sorted.
    void finish(Text& out);

private:
    /// A family as it is exported.
    struct Exported {
        MetricKind kind;
        uint8_t places;  ///< by how many digits its values are scaled down
        std::string_view name;
        std::string_view unit;
        std::string_view exported_name;
        std::string_view heading;
        uint32_t first_run;  ///< indices plus one
        uint32_t last_run;
    };
    /// Lines of one family that lie together in `lines_`.
    struct Run {
        size_t begin;
        size_t end;
        uint32_t next;
    };
    /// An open-addressed table from hashes to indices in `families_`.
    struct Index {
        struct Entry {
            uint64_t hash;
            uint32_t index_plus_one;
        };
        template <class Matches>
        uint32_t find(uint64_t hash, Matches matches) const;
        bool insert(uint64_t hash, uint32_t index_plus_one);

        Vec<Entry> entries;
        size_t used = 0;
    };

    Exported* find_or_add(const Family& family);
    bool claim(std::string_view name, MetricKind kind);
    std::string_view labels_of(const Series& series, std::span<const Label> extra);
    void write_series(const Exported& family, const Series& series, std::string_view labels);
    void write_histogram(const Exported& family, const Series& series, std::string_view labels);
    Text& begin_line(const Exported& family, std::string_view suffix, std::string_view labels, bool leave_open = false);

    Arena arena_;
    Vec<Exported> families_;
    Vec<uint32_t> sorted_;
    Index by_identity_;
    Index claimed_;  ///< the exported names in use, by hash alone: a collision only adds a suffix to a name
    Vec<Run> runs_;
    Text lines_;
    Text extra_text_;
    Text scratch_;
    bool failed_ = false;
};

}  // namespace ptk
