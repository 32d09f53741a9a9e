// What the runtime's tests share. Each test expects a process of its own, as ctest gives it.
#pragma once

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <pertoken/pertoken.hpp>
#include <string>
#include <thread>
#include <vector>

#include "core/metrics/metric_reader.hpp"
#include "core/metrics/prometheus.hpp"
#include "core/platform/ticks.hpp"
#include "core/segment/layout.hpp"
#include "core/segment/records.hpp"

namespace ptk::test {

inline uint64_t losses(const char* name) {
    return pertoken::snapshot().find("pertoken_losses", {{"loss", name}}).counter();
}

inline void on_threads(int count, const std::function<void(int)>& work) {
    std::vector<std::jthread> threads;
    threads.reserve(static_cast<size_t>(count));
    for (int i = 0; i < count; ++i) threads.emplace_back(work, i);
}

/// Runs `work` in a forked child, whose failed expectations fail the test.
inline void in_child(const std::function<void()>& work) {
    const pid_t child = fork();
    if (child == 0) {
        work();
        std::fflush(nullptr);
        _exit(testing::Test::HasFailure() ? 1 : 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
}

/// Points PERTOKEN_DIR at a new folder, and reads the segment there as another process would.
class SharedSegment {
public:
    SharedSegment() : folder_(testing::TempDir() + "pertoken-test-XXXXXX") {
        setenv("PERTOKEN_DIR", mkdtemp(folder_.data()), 1);
    }
    SharedSegment(const SharedSegment&) = delete;
    SharedSegment& operator=(const SharedSegment&) = delete;
    ~SharedSegment() { std::filesystem::remove_all(folder_); }

    /// The calling process's.
    std::span<const std::byte> bytes() const {
        for (const auto& file : std::filesystem::directory_iterator{folder_}) {
            if (file.path().filename().string().find("-" + std::to_string(getpid()) + "-") == std::string::npos)
                continue;
            const int fd = open(file.path().c_str(), O_RDONLY);
            const void* memory = mmap(nullptr, file.file_size(), PROT_READ, MAP_SHARED, fd, 0);
            close(fd);
            return {static_cast<const std::byte*>(memory), file.file_size()};
        }
        throw std::runtime_error("the process has no shared segment");
    }

    std::string prometheus() const {
        const auto segment = bytes();
        SegmentTotals totals;
        EXPECT_TRUE(totals.locate(segment));
        MetricReader reader;
        reader.define(table(segment));
        EXPECT_EQ(reader.malformed(), 0U);
        PrometheusWriter writer;
        writer.add(reader.update(totals));
        Text text;
        writer.finish(text);
        return std::string{text.view()};
    }

    /// A record, after the arguments that lead up to it.
    using Event = std::vector<Record>;

    /// Thread by thread, from rings that have not wrapped.
    std::vector<Event> events(RecordType type) const {
        const auto segment = bytes();
        std::vector<Event> found;
        Event event;
        for (size_t i = 0; i < header(segment).thread_count; ++i) {
            const uint64_t offset = header(segment).threads[i].ring_offset;
            if (offset == 0) continue;
            const auto* ring = reinterpret_cast<const RingHeader*>(segment.data() + offset);
            for (const Record& record : std::span{reinterpret_cast<const Record*>(ring + 1), ring->head}) {
                event.push_back(record);
                if (type_of(record) == type) found.push_back(event);
                if (type_of(record) != RecordType::argument) event.clear();
            }
        }
        return found;
    }

    std::vector<Definition> definitions(DefinitionType type) const {
        std::vector<Definition> found;
        for_each_definition(table(bytes()), [&](const Definition& each) {
            if (each.type() == type) found.push_back(each);
        });
        return found;
    }

    uint64_t thread_count() const { return header(bytes()).thread_count; }

private:
    static const SegmentHeader& header(std::span<const std::byte> segment) {
        return *reinterpret_cast<const SegmentHeader*>(segment.data());
    }
    static std::span<const std::byte> table(std::span<const std::byte> segment) {
        return segment.subspan(header(segment).table_offset, header(segment).table_bytes);
    }

    std::string folder_;
};

}  // namespace ptk::test
