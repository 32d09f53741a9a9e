// The read tracker, for engines that stream weights from storage. Its totals are always on; its events are recorded
// while pertoken is on.
#pragma once

#include <pertoken/abi/reads.h>

#include <initializer_list>
#include <optional>
#include <pertoken/api/base.hpp>
#include <pertoken/api/snapshots.hpp>

namespace pertoken {

enum class ReadSource : uint8_t {
    prefill = PERTOKEN_READ_PREFILL,
    demand = PERTOKEN_READ_DEMAND,
    prefetch = PERTOKEN_READ_PREFETCH,
};

/// The fields of pertoken_read_cell. A read that has ended is completed or failed, never both.
struct ReadCell : pertoken_read_cell {
    ReadCell() noexcept : pertoken_read_cell{} { size = sizeof(pertoken_read_cell); }

    /// Keeps the larger longest time.
    ReadCell& operator+=(const ReadCell& other) noexcept {
        pertoken_read_cell_add(this, &other);
        return *this;
    }
    friend ReadCell operator+(ReadCell cell, const ReadCell& other) noexcept { return cell += other; }
    friend bool operator==(const ReadCell& a, const ReadCell& b) noexcept {
        return __builtin_memcmp(&a, &b, sizeof a) == 0;
    }

    /// To JSON and back. Text that is not a cell gives none.
    Text json() const noexcept { return Text{pertoken_read_cell_json(this)}; }
    static std::optional<ReadCell> from_json(detail::CString json) noexcept {
        ReadCell cell;
        if (pertoken_read_cell_parse(json.text, &cell) != PERTOKEN_OK) return {};
        return cell;
    }
};

/// Which cells to total. What is left out means all.
struct ReadFilter {
    std::optional<uint32_t> layer = {};
    std::optional<uint32_t> kind = {};
    std::optional<ReadSource> source = {};
};

/// A tracker's cells at one moment. It never changes, and a copy is cheap.
class ReadTable {
public:
    ReadTable() noexcept = default;
    /// One of a snapshot's tables, which are sorted by name. Past the last, it has no layers.
    explicit ReadTable(const Snapshot& snapshot, size_t index = 0) noexcept
        : owner_(snapshot), table_(pertoken_snapshot_read_table(snapshot.handle(), index)) {}

    const char* name() const noexcept { return pertoken_read_table_name(table_); }
    uint32_t layers() const noexcept { return pertoken_read_table_layers(table_); }
    /// A kind's name, or null past the last.
    const char* kind(uint32_t index) const noexcept { return pertoken_read_table_kind(table_, index); }

    /// These give none for an index out of range.
    std::optional<ReadCell> cell(uint32_t layer, uint32_t kind, ReadSource source) const noexcept {
        return total({layer, kind, source});
    }
    std::optional<ReadCell> total(const ReadFilter& filter) const noexcept {
        const auto index = [](const auto& chosen) {
            return chosen ? static_cast<int64_t>(*chosen) : int64_t{PERTOKEN_ALL};
        };
        ReadCell sum;
        const pertoken_status status =
            pertoken_read_table_total(table_, index(filter.layer), index(filter.kind), index(filter.source), &sum);
        if (status != PERTOKEN_OK) return {};
        return sum;
    }
    ReadCell total() const noexcept { return *total({}); }

    /// What was read since `earlier`, without longest times.
    ReadTable operator-(const ReadTable& earlier) const noexcept {
        size_t index = 0;
        while (pertoken_snapshot_read_table(owner_.handle(), index) != table_) ++index;
        return ReadTable{owner_ - earlier.owner_, index};
    }

    /// To JSON and back. Text that is not a table gives none.
    Text json() const noexcept { return Text{pertoken_read_table_json(table_)}; }
    static std::optional<ReadTable> from_json(detail::CString json) noexcept {
        pertoken_snapshot* parsed = nullptr;
        if (pertoken_read_table_parse(json.text, &parsed) != PERTOKEN_OK) return {};
        return ReadTable{Snapshot{parsed}};
    }

private:
    Snapshot owner_;
    const pertoken_read_table* table_ = nullptr;
};

/// One read. Copies are the same ticket, and any thread may use one.
class Ticket {
public:
    /// No read: it is done, and has failed.
    Ticket() noexcept = default;
    explicit Ticket(pertoken_ticket* owned) noexcept : ticket_(owned) {}

    /// Not ok if an index was out of range. The ticket then still runs and signals its read, but counts nothing.
    Status status() const noexcept { return static_cast<Status>(pertoken_ticket_status(handle())); }

    /// Times `read`, which returns the bytes that it got, or a negative number for an error. Its result, errno and
    /// exceptions pass through; one that throws counts as failed. On the thread that began the step, its time goes on
    /// the ledger's read line.
    template <class Read>
    auto measure(Read&& read) const {
        struct Finisher {
            pertoken_ticket* ticket;
            int64_t read_bytes;
            ~Finisher() { pertoken_ticket_finish_blocking(ticket, read_bytes); }
        } finisher{handle(), -1};
        begin();
        const auto result = static_cast<Read&&>(read)();
        finisher.read_bytes = static_cast<int64_t>(result);
        return result;
    }

    /// For asynchronous reads. Only the first finish() counts.
    void begin() const noexcept { pertoken_ticket_begin(handle()); }
    void finish(int64_t read_bytes) const noexcept { pertoken_ticket_finish(handle(), read_bytes); }

    /// Whether the read has ended, well or badly. Once it has, what the finishing thread wrote before is visible.
    bool done() const noexcept { return pertoken_ticket_state(handle()) != PERTOKEN_READ_PENDING; }
    bool failed() const noexcept { return pertoken_ticket_state(handle()) == PERTOKEN_READ_FAILED; }

    /// Blocks until done(), and puts that time on the ledger's read line. True if the read got its bytes.
    bool wait() const noexcept { return pertoken_ticket_wait(handle(), UINT64_MAX) == PERTOKEN_READ_COMPLETED; }
    /// Likewise, for at most `timeout_ns`. True if the read is done.
    bool wait_for(uint64_t timeout_ns) const noexcept {
        return pertoken_ticket_wait(handle(), timeout_ns) != PERTOKEN_READ_PENDING;
    }

    pertoken_ticket* handle() const noexcept { return ticket_.get(); }

private:
    detail::Reference<pertoken_ticket, pertoken_ticket_retain, pertoken_ticket_release> ticket_;
};

/// A table of layer x kind x source. A copyable handle: the table lasts as long as the process, so a ticket may
/// outlive every handle. Making one takes a lock.
class ReadTracker {
public:
    /// Kinds are numbered as listed; with none they are "gate", "up" and "down". The same name gives the same tracker,
    /// and one with a null name works but is not exported.
    ReadTracker(detail::CString name, uint32_t layers, std::initializer_list<const char*> kinds = {}) noexcept {
        const pertoken_read_tracker_spec spec{sizeof spec, name.text, layers, kinds.begin(), kinds.size()};
        status_ = static_cast<Status>(pertoken_read_tracker_register(&spec, &handle_));
    }
    explicit ReadTracker(pertoken_read_tracker handle) noexcept : handle_(handle) {}

    /// Whether making it worked. If not, its tickets still run and signal their reads, but count nothing.
    Status status() const noexcept { return status_; }

    /// Counts a request. `item` is what is read, such as an expert, for the report to follow. No lock.
    Ticket ticket(uint32_t layer, uint32_t kind, ReadSource source, uint64_t bytes,
                  int64_t item = PERTOKEN_NO_ITEM) const noexcept {
        return Ticket{
            pertoken_ticket_create(handle_, layer, kind, static_cast<pertoken_read_source>(source), bytes, item)};
    }

    /// Says that the step needed `item` now, and whether it was in memory already. An event only.
    Status use(uint32_t layer, uint32_t kind, int64_t item, bool hit) const noexcept {
        return static_cast<Status>(pertoken_read_tracker_use(handle_, layer, kind, item, hit));
    }

    /// The cells of all threads. It allocates, and stops no thread that records.
    ReadTable snapshot() const noexcept { return ReadTable{Snapshot{pertoken_read_tracker_snapshot(handle_)}}; }
    pertoken_read_tracker handle() const noexcept { return handle_; }

private:
    pertoken_read_tracker handle_{};
    Status status_ = Status::ok;
};

}  // namespace pertoken
