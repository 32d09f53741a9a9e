// Imports JSON text, and describes the result in lines that a test can compare.
#pragma once

#include <string>
#include <vector>

#include "trace/model.hpp"

namespace ptk::test {

struct Imported final : Sink {
    Catalog catalog;
    std::vector<Step> steps;
    Summary summary;
    /// All that was delivered, in order: `step decode 0-100`, `  op gemm 20-30`, `outside op gemm 120-130`. Times are
    /// in microseconds.
    std::vector<std::string> lines;

    void on_step(const Catalog& known, const Step& step) override;
    void on_unattributed(const Catalog& known, const EventSet& events) override;
    void on_summary(const Catalog& known, const Summary& given) override;

    std::string notes() const;
};

Imported import(const std::string& bytes, const std::string& step_on = "");
/// The message of the Error that importing throws.
std::string import_error(const std::string& bytes, const std::string& step_on = "");

std::string trace_of(const std::vector<std::string>& events);
/// A complete event. `more` is further members, which must include any `pid` and `tid`.
std::string event(const std::string& cat, const std::string& name, int64_t begin_us, int64_t end_us,
                  const std::string& more = R"("pid":9,"tid":9)");
std::string mark(const std::string& name, int64_t begin_us, int64_t end_us, int tid = 9);
std::string call(const std::string& name, int64_t begin_us, int64_t end_us, int correlation, int tid = 9);
std::string work(const std::string& name, int64_t begin_us, int64_t end_us, int correlation, int stream = 7,
                 const std::string& cat = "kernel");

}  // namespace ptk::test
