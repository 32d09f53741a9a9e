#include "cuda/delivery.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "cuda/cupti.hpp"
#include "cuda/streams.hpp"

namespace ptk::cuda {
namespace {

constexpr int64_t wait_for_launch_ns = 1'000'000'000;

void leave_untimed(const Launch& launch) {
    if (launch.timed) pertoken_private_record_untimed(&launch.origin);
}

void on_unanswered(const Launch& launch) {
    pertoken_private_lose(Loss::missed_op, 1);
    leave_untimed(launch);
    note(
        {"CUPTI sent no record of some launches, so their steps have counts only. Another profiler in the process "
         "(such as torch.profiler) may have taken its records over, or the GPU hung or was lost."});
}

/// For work that had not finished at exit. A launch outside any marked step is not reported as untimed, because that
/// would take the whole run's one inferred step out of the ledger.
void on_unfinished(const Launch& launch) {
    pertoken_private_lose(Loss::missed_op, 1);
    if (launch.origin.step.id != 0) leave_untimed(launch);
    note({"The GPU had work left to run when the program ended. It is not timed."});
}

}  // namespace

void Delivery::take_launches(int64_t now_ns) {
    for (const Launch& launch : mail_.launches) {
        if (launches_.add(launch, now_ns)) continue;
        pertoken_private_lose(Loss::table_full, 1);
        leave_untimed(launch);
    }
    mail_.launches.clear();
}

void Delivery::write_counts() {
    if (dispatches_ == 0) return;
    pertoken_private_count_for(&counting_for_, PERTOKEN_COUNT_DISPATCHES, std::exchange(dispatches_, 0));
}

void Delivery::count(const Work& work, Launch& launch) {
    const Origin& origin = launch.origin;
    if (work.is_kernel && !launch.counted) {
        if (origin.at != counting_for_.at || origin.tid != counting_for_.tid) write_counts();
        counting_for_ = origin;
        ++dispatches_;
    }
    // Only the record tells that an asynchronous call had to wait.
    if (work.blocks_caller && launch.expect == Expect::copy && !std::exchange(launch.waited, true)) {
        const pertoken_site site = pertoken_site_register(PERTOKEN_LINE_SYNC, "copy to pageable memory", -1);
        pertoken_private_record_span_for(&origin, site, launch.submit);
        pertoken_private_count_for(&origin, PERTOKEN_COUNT_SYNC_WAITS, 1);
        pertoken_private_count_for(&origin, PERTOKEN_COUNT_SYNC_WAIT_NS,
                                   host_.to_ns(launch.submit) - host_.to_ns(origin.at));
    }
}

void Delivery::add_op(const Work& work, Launch& launch, bool last) {
    GraphOp node;
    if (work.is_kernel)
        node = launch.expect == Expect::graph ? take_captured_op(launch.capture, work.kernel_hash) : launch.op;
    if (!clock_.counter().is_valid(work.run)) {
        if (last && work.run.end == 0) return on_unfinished(launch);
        pertoken_private_lose(Loss::invalid_timestamp, 1);
        note({"CUPTI gave no usable timestamps for some of the GPU's work. Its steps have counts only."});
        return leave_untimed(launch);
    }
    if (!std::exchange(has_timed_, true)) {
        pertoken_private_declare_measured(
            bit_of(Line::op) | bit_of(Line::comm) | bit_of(Line::transfer) | bit_of(Line::gap), 0);
    }
    const HostSpan span = clock_.to_host(work.run, work.arrived_ns);
    const DeviceOp op{.site = node.site.id != 0 ? node.site : work.site,
                      .queue = queue_of(work),
                      .launch = launch.origin,
                      .submit = launch.submit,
                      .shape = node.site.id != 0 ? node.shape : work.shape};
    const Placed placed{uint64_t{work.device} << 32 | work.stream,
                        {span.begin_ns, span.end_ns, work.correlation, static_cast<uint32_t>(ops_.size())}};
    if (ops_.push(op) && placed_.push(placed)) return;
    ops_.truncate(placed_.size());
    pertoken_private_lose(Loss::missed_op, 1);
    leave_untimed(launch);
}

void Delivery::settle_one_stream(std::span<const Placed> placed) {
    StreamEnd& last = stream_ends_[placed[0].stream % stream_ends_.size()];
    if (last.stream != placed[0].stream) last = {placed[0].stream, INT64_MIN};
    stream_.clear();
    for (const Placed& each : placed) {
        if (!stream_.push(each.work)) break;
    }
    last.end_ns = settle_stream({stream_.data(), stream_.size()}, last.end_ns);
    for (size_t i = 0; i < placed.size(); ++i) {
        const StreamWork& work = i < stream_.size() ? stream_[i] : placed[i].work;
        DeviceOp& op = ops_[work.index];
        op.begin = host_.to_ticks(work.begin_ns);
        op.end = host_.to_ticks(work.end_ns);
        if (work.is_valid) continue;
        op.site = {};
        pertoken_private_lose(Loss::invalid_timestamp, 1);
        pertoken_private_record_untimed(&op.launch);
        note({"CUPTI timed some work as outlasting later work of its stream. Its steps have counts only."});
    }
}

void Delivery::record_ops() {
    std::sort(placed_.begin(), placed_.end(), [](const Placed& a, const Placed& b) {
        return std::tie(a.stream, a.work.begin_ns, a.work.index) < std::tie(b.stream, b.work.begin_ns, b.work.index);
    });
    for (const Placed *first = placed_.begin(), *end = first; first != placed_.end(); first = end) {
        while (end != placed_.end() && end->stream == first->stream) ++end;
        settle_one_stream({first, end});
    }
    const DeviceOp* end = std::remove_if(ops_.begin(), ops_.end(), [](const DeviceOp& op) { return op.site.id == 0; });
    pertoken_private_record_device_ops(ops_.data(), static_cast<size_t>(end - ops_.begin()));
    ops_.clear();
    placed_.clear();
}

bool Delivery::take_work(const Work& work, int64_t now_ns, bool last) {
    Launch* launch = launches_.answer(work.correlation, now_ns);
    Launch unknown;
    if (launch == nullptr) {
        if (pertoken_private_engine_times_ops()) return true;
        if (!last && now_ns - work.arrived_ns < wait_for_launch_ns) return false;
        unknown.origin.at = host_.to_ticks(start_of(work));
        launch = &unknown;
    }
    count(work, *launch);
    if (launch->timed) add_op(work, *launch, last);
    return true;
}

int64_t Delivery::start_of(const Work& work) const {
    return clock_.counter().is_valid(work.run) ? clock_.to_host_ns(work.run.begin, work.arrived_ns) : work.arrived_ns;
}

void Delivery::deliver(bool last, bool more) {
    take_mail(mail_);
    const int64_t now_ns = monotonic_ns();
    host_ = pertoken_private_host_clock();
    take_launches(now_ns);

    size_t kept = 0;
    for (const Work& work : early_) {
        if (!take_work(work, now_ns, last)) early_[kept++] = work;
    }
    early_.truncate(kept);
    for (const Work& work : mail_.work) {
        if (!take_work(work, now_ns, last) && !early_.push(work)) ++mail_.dropped;
    }
    mail_.work.clear();
    write_counts();
    record_ops();

    if (mail_.dropped != 0) {
        pertoken_private_lose(Loss::missed_op, mail_.dropped);
        note({"CUPTI dropped records of the GPU's work. The steps that may have lost one have counts only."});
    }
    if (std::exchange(mail_.dropped, 0) != 0 || !more) launches_.give_up(now_ns, leave_untimed);
    // In the last round no more records can come, so every launch that still lacks one is treated as timed out.
    Ticks earliest = launches_.settle(last ? INT64_MAX : now_ns, on_unanswered);
    for (const Work& work : early_) earliest = earlier(earliest, host_.to_ticks(start_of(work)));
    report_pending_since(earliest);
}

}  // namespace ptk::cuda
