#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "support/made_up_events.hpp"
#include "support/scratch_folder.hpp"
#include "trace/input.hpp"
#include "trace/recording/writer.hpp"

namespace ptk {
namespace {

using namespace made_up;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Recording : public testing::Test {
protected:
    /// Writes a chunk for each step, and notes where each ends.
    void SetUp() override {
        std::mt19937_64 random{1};
        names.unix_offset_ns = 1'700'000'000'000'000'000;
        names.lanes[1] = {0, "a \"model\"\n\xff", Role::draft, "group", 3, {{"threads", "2"}}};
        names.counts.emplace_back("own");
        RecordingWriter writer{File::replace(path)};
        for (int64_t ns = -5000; steps.size() < 5; ns += int64_t{1} << 40) {
            Step& made = steps.emplace_back(step(ns, ns + 999, Phase::mixed, steps.size() % 2));
            made.incomplete = steps.size() == 2;
            made.ready_ns = steps.size() == 3 ? ns + 1 : no_time;
            made.counts = {{11, random()}};
            made.shapes = {{{1, 2, 3, UINT32_MAX}, random(), random()}};
            made.marks = {{ns + 5, MarkKind::none, 2, {-1, 0, INT64_MAX}}};
            for (int i = 0; i < 10; ++i) {
                const int64_t begin_ns = ns + static_cast<int64_t>(random() % 1000);
                Event& event =
                    add(made, static_cast<Line>(random() % line_count), random() % 4, begin_ns,
                        begin_ns + static_cast<int64_t>(random() >> (24 + random() % 40)), i % 2 != 0 ? ns : no_time);
                event.flags = random() % 4;
                event.shape = i % 3 == 0 ? 0 : no_index;
            }
            names.sites.push_back({Line::op, "op " + std::to_string(ns), "tensor", "weight", "q8_0", 12});
            writer.on_step(names, made);
            writer.flush();
            chunk_ends.push_back(writer.bytes_written());
        }
        writer.on_unattributed(names, steps[0]);
        writer.on_summary(names, summary);
        writer.finish();
        File file = File::open_to_read(path);
        bytes = file.peek(*file.size());
    }

    Collected read(std::string_view content) const {
        File::replace(path).write(content);
        Collected collected;
        read_input(path, {}, collected);
        return collected;
    }

    ScratchFolder folder;
    std::string path = folder / "run.ptk";
    Catalog names = catalog();
    Summary summary{.losses = {{"ring_overrun", 3}}, .notes = {"A note."}, .facts = {{"cpu", "made up"}}};
    std::vector<Step> steps;
    std::vector<uint64_t> chunk_ends;
    std::string bytes;
};

TEST_F(Recording, GivesBackAllThatWasWritten) {
    const Collected back = read(bytes);
    EXPECT_EQ(back.steps, steps);
    EXPECT_EQ(back.unattributed, steps[0].events);
    EXPECT_EQ(back.summary, summary);
    EXPECT_EQ(back.catalog.processes, names.processes);
    EXPECT_EQ(back.catalog.lanes, names.lanes);
    EXPECT_EQ(back.catalog.tracks, names.tracks);
    EXPECT_EQ(back.catalog.sites, names.sites);
    EXPECT_EQ(back.catalog.counts, names.counts);
    EXPECT_EQ(back.catalog.unix_offset_ns, names.unix_offset_ns);
}

TEST_F(Recording, CutAnywhereOpensUpToItsLastWholeChunk) {
    for (size_t size = recording::header_bytes; size < bytes.size(); ++size) {
        const Collected back = read(bytes.substr(0, size));
        const auto whole =
            std::count_if(chunk_ends.begin(), chunk_ends.end(), [size](uint64_t end) { return end <= size; });
        ASSERT_EQ(back.steps, std::vector(steps.begin(), steps.begin() + whole)) << size;
        ASSERT_THAT(back.summary.notes.back(), HasSubstr("cut off"));
    }
}

TEST_F(Recording, AChangedByteNeverGivesAWrongStep) {
    for (size_t at = recording::header_bytes; at < bytes.size(); ++at) {
        std::string changed = bytes;
        changed[at] = static_cast<char>(changed[at] ^ 0x21);
        const Collected back = read(changed);
        ASSERT_TRUE(std::equal(back.steps.begin(), back.steps.end(), steps.begin())) << at;
        ASSERT_TRUE(back.summary == summary || back.summary.losses.contains("corrupt_input") ||
                    back.summary.losses.contains("cut_off"))
            << at;
    }
}

TEST_F(Recording, ANewerOrForeignFileIsRefusedByName) {
    bytes[recording::magic.size()] = 99;
    EXPECT_THAT([&] { read(bytes); }, ThrowsMessage<Error>(AllOf(HasSubstr("run.ptk"), HasSubstr("version 99"))));
    EXPECT_THAT([&] { read("GGUF\3"); }, ThrowsMessage<Error>(HasSubstr("run.ptk")));
    EXPECT_THAT([&] { read(bytes.substr(0, 5)); }, ThrowsMessage<Error>(HasSubstr("cut off")));
    EXPECT_THAT([&] { read(""); }, ThrowsMessage<Error>(HasSubstr("empty")));
}

}  // namespace
}  // namespace ptk
