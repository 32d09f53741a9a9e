// Reads this process's own segment as the command would. Each test expects a process of its own.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <pertoken/pertoken.hpp>
#include <string>
#include <thread>
#include <vector>

#include "runtime/devices/device_api.hpp"
#include "trace/live/watching/run_reader.hpp"

namespace ptk::test {

class DeviceRun : public testing::Test, public Sink {
public:
    using Names = std::vector<std::string>;

    DeviceRun() : folder_(testing::TempDir() + "pertoken-test-XXXXXX") {
        setenv("PERTOKEN_DIR", mkdtemp(folder_.data()), 1);
        pertoken::set_enabled(true);
        EXPECT_TRUE(pertoken::share());
        queue = pertoken_queue_create("gpu", "compute");
    }
    ~DeviceRun() override { std::filesystem::remove_all(folder_); }

    void on_step(const Catalog& /*catalog*/, const Step& step) override { steps.push_back(step); }
    void on_unattributed(const Catalog& catalog, const EventSet& events) override {
        for (const Event& event : events.events) unattributed.push_back(catalog.sites[event.site].name);
    }
    void on_summary(const Catalog& /*catalog*/, const Summary& /*summary*/) override {}

    RunReader& reader() {
        if (!reader_) reader_.emplace(folder_, "", false, *this, options);
        return *reader_;
    }
    Names names(const Step& step) {
        Names found;
        for (const Event& event : step.events) found.push_back(reader().catalog().sites[event.site].name);
        return found;
    }
    uint64_t lost(const char* loss) { return reader().summary().losses.at(loss); }
    std::string notes() {
        std::string all;
        for (const std::string& note : reader().summary().notes) {
            if (!note.ends_with("still running when the recording ended.")) all += note;
        }
        return all;
    }

    /// As a probe beside a static copy of the library sees a launch: with no step, and at a time of its own.
    static Origin launch() {
        pause();
        Origin origin = pertoken_private_origin();
        origin.step = {};
        pause();
        return origin;
    }
    static void pause() { std::this_thread::sleep_for(std::chrono::microseconds{5}); }
    static pertoken_site site(const char* name, pertoken_line line = PERTOKEN_LINE_OP) {
        return pertoken_site_register(line, name, -1);
    }
    void record(const char* name, const Origin& origin, const Shape& shape = {}) const {
        pause();
        const DeviceOp op{site(name), queue, origin, origin.at, ticks_now(), ticks_now(), shape};
        pertoken_private_record_device_ops(&op, 1);
    }

    LiveOptions options;
    pertoken_queue queue{};
    std::vector<Step> steps;
    Names unattributed;

private:
    std::string folder_;
    std::optional<RunReader> reader_;
};

}  // namespace ptk::test
