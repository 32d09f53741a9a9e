#include "cli/serve/sidecar.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/io/printing.hpp"
#include "core/platform/platform.hpp"
#include "output/words/units.hpp"

namespace ptk {
namespace {

constexpr int64_t second_ns = 1'000'000'000;
constexpr int64_t unhealthy_after_ns = 30 * second_ns;

constexpr Family up_family{"pertoken_engine_up", MetricKind::gauge, "1 while the process lives, then 0."};
constexpr Family start_family{"pertoken_engine_start_time_ns", MetricKind::gauge,
                              "When the process began to record, since the Unix epoch.", nanosecond_unit};
constexpr Family losses_family{"pertoken_reader_losses", MetricKind::counter,
                               "Telemetry that was lost between the engine and this sidecar."};
constexpr Family slow_family{"pertoken_slow_steps", MetricKind::counter, "Steps that took longer than --slow-step."};
constexpr Family engines_family{"pertoken_sidecar_engines", MetricKind::gauge, "Running engines that are followed."};
constexpr Family skipped_family{"pertoken_sidecar_skipped_segments", MetricKind::counter,
                                "Segments that were skipped."};
constexpr Family unusable_family{"pertoken_sidecar_unusable_segments", MetricKind::gauge,
                                 "Skipped segments that are still there."};
constexpr Family recordings_family{"pertoken_sidecar_recordings", MetricKind::counter, "Recordings of slow steps."};
constexpr Family pushes_family{"pertoken_sidecar_pushes", MetricKind::counter, "OTLP exports, by how they ended."};
constexpr Family retries_family{"pertoken_sidecar_push_retries", MetricKind::counter,
                                "OTLP requests that were sent again."};
constexpr Family rejected_family{"pertoken_sidecar_rejected_points", MetricKind::counter,
                                 "Data points that the receiver refused in a partial success."};

struct EngineSink : Sink {
    explicit EngineSink(const SidecarOptions& options) {
        if (options.slow_step_ns == 0) return;
        recorder.emplace(options.slow_step_ns,
                         options.late_token_ns != 0 ? options.late_token_ns : options.slow_step_ns);
    }
    static EngineSink& of(const Engine& engine) { return static_cast<EngineSink&>(*engine.sink); }

    void on_step(const Catalog& catalog, const Step& step) override {
        const Window window = totals.add(catalog, step);
        if (recorder) recorder->add(step, window);
    }
    void on_unattributed(const Catalog& catalog, const EventSet& events) override {
        totals.add_unattributed(catalog, events);
        if (recorder) recorder->add_unattributed(events);
    }
    void on_summary(const Catalog& /*catalog*/, const Summary& /*summary*/) override {}

    RunningTotals totals;
    std::optional<FlightRecorder> recorder;
};

WatchOptions watch_options(const SidecarOptions& options) {
    // A stall between two tokens looks like an idle engine until it is over, and is what the recorder is there for.
    const int64_t longest_pause_ns = options.slow_step_ns != 0 ? 60 * second_ns + options.slow_step_ns : 5 * second_ns;
    return {.folder = platform::segment_folder(),
            .assembly = {.hold_times = {.quiet_ns = 3 * second_ns}, .end_paused_after_ns = longest_pause_ns},
            .keep_dead_ns = options.keep_dead_ns,
            .cleans_up = true,
            .make_sink = [options] { return std::make_unique<EngineSink>(options); }};
}

void add_engine_series(SeriesBuilder& out, const Engine& engine) {
    EngineSink& sink = EngineSink::of(engine);
    out.add(up_family, {}, !engine.gone_ns);
    out.add(start_family, {}, static_cast<uint64_t>(engine.name.start_unix_ns));
    for (size_t i = 0; i < loss_count; ++i) {
        const uint64_t lost = engine.reader.losses()[i];
        if (lost != 0 || i == index_of(Loss::ring_overrun)) out.add(losses_family, {{"loss", loss_names[i]}}, lost);
    }
    if (sink.recorder) out.add(slow_family, {}, sink.recorder->slow_steps());
    add_analysis_series(out, engine.catalog, sink.totals);
}

}  // namespace

Sidecar::Sidecar(const SidecarOptions& options) : options_(options), watcher_(watch_options(options)) {
    if (options.slow_step_ns != 0) folder_.emplace(options.recordings, options.disk_budget_bytes);
}

std::chrono::nanoseconds Sidecar::poll(bool is_last) {
    std::unique_lock lock{mutex_};
    const std::chrono::nanoseconds interval = watcher_.poll();
    std::vector<std::string> news = watcher_.skipped().take_news();
    std::vector<SlowRecording> due;
    for (const auto& [key, engine] : watcher_.engines()) {
        if (is_last && !engine->gone_ns) engine->reader.finish();
        std::optional<FlightRecorder>& recorder = EngineSink::of(*engine).recorder;
        if (!recorder) continue;
        for (auto& capture : recorder->take_due(is_last || engine->gone_ns ? INT64_MAX : monotonic_ns())) {
            due.push_back({engine->name, engine->catalog, engine->summary(), std::move(capture)});
            // The two clocks drift apart over months.
            due.back().catalog.unix_offset_ns = unix_ns() - monotonic_ns();
        }
        if (const uint64_t dropped = recorder->take_dropped(); dropped != 0) {
            unsaved_ += dropped;
            news.push_back(fmt::format("could not save {} of {}: too many were read at once",
                                       counted(dropped, "slow step"), engine->name.shown()));
        }
    }
    lock.unlock();

    for (const std::string& message : news) complain(message);
    for (SlowRecording& recording : due) {
        try {
            complain(fmt::format("saved a {} of {} in {}",
                                 recording.capture.slowest_ns != 0 ? "slow step" : "late request",
                                 recording.engine.shown(), folder_->save(recording)));
            ++saved_;
        } catch (const std::exception& error) {
            complain(fmt::format("could not save a slow step: {}", error.what()));
            ++unsaved_;
        }
    }
    polled_ns_ = monotonic_ns();
    return interval;
}

bool Sidecar::healthy() const { return monotonic_ns() - polled_ns_ < unhealthy_after_ns; }

void Sidecar::add_own_series(SeriesBuilder& out) {
    const auto is_running = [](const auto& entry) { return !entry.second->gone_ns && !entry.second->corrupt; };
    out.add(engines_family, {}, std::ranges::count_if(watcher_.engines(), is_running));
    const SkippedFiles& skipped = watcher_.skipped();
    for (size_t i = 0; i < skip_names.size(); ++i) {
        const auto has_reason = [i](const auto& entry) { return index_of(entry.second.reason) == i; };
        out.add(skipped_family, {{"reason", skip_names[i]}}, skipped.total(static_cast<Skip>(i)));
        out.add(unusable_family, {{"reason", skip_names[i]}}, std::ranges::count_if(skipped.entries(), has_reason));
    }
    if (folder_) {
        out.add(recordings_family, {{"result", "saved"}}, saved_);
        out.add(recordings_family, {{"result", "failed"}}, unsaved_);
    }
    if (!pushes.enabled) return;
    out.add(pushes_family, {{"result", "accepted"}}, pushes.accepted);
    out.add(pushes_family, {{"result", "failed"}}, pushes.failed);
    out.add(retries_family, {}, pushes.retries);
    out.add(rejected_family, {}, pushes.rejected_points);
}

void Sidecar::collect(const std::function<void(const MetricSource&)>& visit) {
    const std::lock_guard lock{mutex_};
    for (const auto& [key, engine] : watcher_.engines()) {
        const MetricSet* totals = Watcher::read_metrics(*engine);
        if (totals == nullptr) continue;
        MetricSet analysed;
        SeriesBuilder builder{analysed};
        add_engine_series(builder, *engine);
        const EngineName& name = engine->name;
        const std::array<TimedSet, 2> sets{{{totals, name.start_unix_ns}, {&analysed, engine->found_unix_ns}}};
        visit({&name, name.service.empty() && !options_.service.empty() ? options_.service : name.shown(), sets});
    }
    MetricSet own;
    SeriesBuilder builder{own};
    add_own_series(builder);
    const TimedSet set{&own, started_unix_ns_};
    visit({nullptr, options_.service.empty() ? "pertoken" : options_.service, {&set, 1}});
}

std::string Sidecar::prometheus_text() {
    const std::lock_guard lock{text_mutex_};
    const auto add = [this](const MetricSource& source) {
        if (source.engine == nullptr) return writer_.add(*source.sets.front().set);
        const std::string pid = std::to_string(source.engine->pid);
        const std::array<Label, 3> labels{
            {{"service", source.service}, {"pid", pid}, {"process", source.engine->process}}};
        for (const TimedSet& each : source.sets) writer_.add(*each.set, labels);
    };
    text_.clear();
    try {
        collect(add);
    } catch (const std::exception&) {
        // Or the next scrape would begin with half of this one.
        writer_.finish(text_);
        throw;
    }
    writer_.finish(text_);
    if (text_.failed()) throw std::bad_alloc{};
    return std::string{text_.view()};
}

}  // namespace ptk
