// Where a run's steps go: to the analysis, and to the recording for as long as that can be written.
#pragma once

#include <optional>
#include <string>

#include "analysis/report/analyzer.hpp"
#include "trace/recording/writer.hpp"

namespace ptk {

/// A file named like "pertoken.ptk" or "pertoken-2.ptk" that did not exist before. Throws Error.
Replacement create_default_recording();

class Recorder : public Sink {
public:
    /// Throws Error if even the file's header cannot be written. Nothing after that throws for the file.
    explicit Recorder(std::optional<File> file);

    void on_step(const Catalog& catalog, const Step& step) override;
    void on_unattributed(const Catalog& catalog, const EventSet& events) override;
    void on_summary(const Catalog& catalog, const Summary& summary) override;

    /// Puts all that has come so far on disk.
    void flush();
    Report finish();

    bool has_steps() const { return has_steps_; }
    /// Whether the memory's bandwidth is of any use to the report.
    bool has_cpu_bytes() const { return has_cpu_bytes_; }
    /// Why the recording stopped early, if it did.
    const std::optional<std::string>& failure() const { return failure_; }

private:
    template <class Write>
    void record(Write&& write);

    Analyzer analyzer_;
    std::optional<RecordingWriter> writer_;
    std::optional<std::string> failure_;
    bool has_steps_ = false;
    bool has_cpu_bytes_ = false;
};

}  // namespace ptk
