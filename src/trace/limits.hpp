// What an input file may hold. These limits bound the memory and time that a small file can ask for; docs/limits.md
// lists them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "trace/error.hpp"
#include "trace/model.hpp"

namespace ptk {

/// Its message is a clause about the file, such as "it has more than 4,096 devices".
class PastLimit : public Error {
public:
    using Error::Error;
};

struct InputLimit {
    uint64_t most;
    std::string_view what;

    void check(uint64_t amount) const {
        if (amount > most) [[unlikely]] {
            refuse();
        }
    }
    [[noreturn]] void refuse() const;
};

namespace limits {

inline constexpr InputLimit name_bytes{1 << 20, "bytes in one name"};
inline constexpr InputLimit all_name_bytes{64 << 20, "bytes of names"};
inline constexpr InputLimit names{500'000, "different names"};
inline constexpr InputLimit tracks{500'000, "threads and queues"};
inline constexpr InputLimit devices{4096, "devices"};

// Of a recording.
inline constexpr InputLimit processes{65'536, "processes"};
inline constexpr InputLimit lanes{16'384, "lanes"};
inline constexpr InputLimit settings{500'000, "settings of lanes"};
inline constexpr InputLimit counts{256, "kinds of count"};
inline constexpr InputLimit step_events{1 << 23, "events in one step"};
inline constexpr InputLimit entries{16'384, "entries in one list"};
inline constexpr InputLimit metrics{500'000, "metrics and decisions"};
inline constexpr InputLimit read_cells{1 << 21, "cells of read trackers"};

// Of another tool's trace.
inline constexpr InputLimit value_bytes{32 << 20, "bytes in one JSON value"};
inline constexpr InputLimit nesting{1000, "levels of nesting"};
inline constexpr InputLimit files{10'000, "files"};
inline constexpr InputLimit ranks{1024, "ranks"};
inline constexpr InputLimit marked_lanes{1024, "lanes of steps"};
inline constexpr InputLimit expansion{200, "unpacked bytes for each compressed byte"};
/// The limit on expansion applies only past this many unpacked bytes.
inline constexpr uint64_t always_unpacked_bytes = 64 << 20;

}  // namespace limits

/// Adds up the names that a reader keeps. Throws PastLimit.
class NameTally {
public:
    std::string_view add(std::string_view name) {
        limits::name_bytes.check(name.size());
        limits::all_name_bytes.check(bytes_ += name.size());
        return name;
    }
    void add(const Site& site) {
        for (const std::string* name : {&site.name, &site.tensor, &site.weight, &site.type}) add(*name);
    }

private:
    uint64_t bytes_ = 0;
};

/// Passes on only times whose differences and sums all fit 64 bits, so that analysis need check none. Throws PastLimit.
class TimeGuard final : public Sink {
public:
    explicit TimeGuard(Sink& next) : next_(next) {}

    void on_step(const Catalog& catalog, const Step& step) override;
    void on_unattributed(const Catalog& catalog, const EventSet& events) override;
    void on_summary(const Catalog& catalog, const Summary& summary) override { next_.on_summary(catalog, summary); }

    bool has_passed_any() const { return has_passed_any_; }

private:
    /// Returns the latest end among them.
    int64_t add(const EventSet& events);
    void add_time(int64_t at_ns);
    void add_duration(int64_t begin_ns, int64_t end_ns);

    Sink& next_;
    int64_t first_ns_ = INT64_MAX;
    int64_t last_ns_ = INT64_MIN;
    uint64_t total_ns_ = 0;
    bool has_passed_any_ = false;
};

}  // namespace ptk
