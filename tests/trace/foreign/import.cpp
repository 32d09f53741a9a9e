#include "import.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "trace/error.hpp"
#include "trace/input/input.hpp"

namespace ptk::test {
namespace {

void describe(const Catalog& catalog, const EventSet& set, const char* prefix, std::vector<std::string>& lines) {
    for (const Event& e : set.events) {
        const Site& site = catalog.sites.at(e.site);
        lines.push_back(
            fmt::format("{} {} {} {}-{}", prefix, name_of(site.line), site.name, e.begin_ns / 1000, e.end_ns / 1000));
    }
}

}  // namespace

void Imported::on_step(const Catalog& known, const Step& step) {
    steps.push_back(step);
    lines.push_back(fmt::format("step {} {}-{}{}", name_of(step.phase), step.begin_ns / 1000, step.end_ns / 1000,
                                step.incomplete ? " incomplete" : ""));
    describe(known, step, " ", lines);
}

void Imported::on_unattributed(const Catalog& known, const EventSet& events) {
    describe(known, events, "outside", lines);
}

void Imported::on_summary(const Catalog& known, const Summary& given) {
    catalog = known;
    summary = given;
}

std::string Imported::notes() const { return fmt::to_string(fmt::join(summary.notes, "\n")); }

Imported import(const std::string& bytes, const std::string& step_on) {
    const std::string path = fmt::format("{}pertoken-import-{}.json", testing::TempDir(), getpid());
    File::replace(path).write(bytes);
    const std::unique_ptr<const char, int (*)(const char*)> removed{path.c_str(), unlink};
    Imported result;
    read_input(path, {.step_on = step_on}, result);
    return result;
}

std::string import_error(const std::string& bytes, const std::string& step_on) {
    try {
        import(bytes, step_on);
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

std::string trace_of(const std::vector<std::string>& events) {
    return fmt::format(R"({{"traceEvents":[{}]}})", fmt::join(events, ",\n"));
}

std::string event(const std::string& cat, const std::string& name, int64_t begin_us, int64_t end_us,
                  const std::string& more) {
    return fmt::format(R"({{"ph":"X","cat":"{}","name":"{}","ts":{},"dur":{},{}}})", cat, name, begin_us,
                       end_us - begin_us, more);
}

std::string mark(const std::string& name, int64_t begin_us, int64_t end_us, int tid) {
    return event("user_annotation", name, begin_us, end_us, fmt::format(R"("pid":9,"tid":{})", tid));
}

std::string call(const std::string& name, int64_t begin_us, int64_t end_us, int correlation, int tid) {
    return event("cuda_runtime", name, begin_us, end_us,
                 fmt::format(R"("pid":9,"tid":{},"args":{{"correlation":{}}})", tid, correlation));
}

std::string work(const std::string& name, int64_t begin_us, int64_t end_us, int correlation, int stream,
                 const std::string& cat) {
    return event(
        cat, name, begin_us, end_us,
        fmt::format(R"("pid":0,"tid":{0},"args":{{"device":0,"stream":{0},"correlation":{1}}})", stream, correlation));
}

}  // namespace ptk::test
