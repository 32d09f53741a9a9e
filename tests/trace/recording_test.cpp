#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <random>

#include "support/made_up_events.hpp"
#include "support/recording_parts.hpp"
#include "support/scratch_folder.hpp"
#include "trace/input/input.hpp"
#include "trace/limits.hpp"
#include "trace/recording/writer.hpp"

namespace ptk {
namespace {

using namespace made_up;
using namespace std::string_literals;
using testing::ElementsAre;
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
        names.processes[0].measured_lines = bit_of(Line::op);
        names.processes[0].measured_counts = bit_of(1);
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
        Collected back;
        try {
            back = read(changed);
        } catch (const Error& error) {
            ASSERT_LT(at, chunk_ends[0]);
            ASSERT_THAT(error.what(), HasSubstr("damaged before its first step"));
            continue;
        }
        ASSERT_TRUE(std::equal(back.steps.begin(), back.steps.end(), steps.begin())) << at;
        ASSERT_TRUE(back.summary == summary || back.summary.losses.contains("corrupt_input") ||
                    back.summary.losses.contains("cut_off"))
            << at;
    }
}

TEST_F(Recording, WhatALaterReleaseMayAddIsPassedOverAndSaidToBe) {
    using recording::Message;
    const auto read_with = [&](const std::function<void(Chunk&)>& addition) {
        std::string file = recording_header();
        for (Chunk& chunk : chunks_of(bytes)) {
            addition(chunk);
            file += packed(chunk);
        }
        Collected back = read(file);
        EXPECT_THAT(back.summary.notes, ElementsAre("A note.", HasSubstr("A newer pertoken made this")));
        EXPECT_EQ(back.summary.losses, summary.losses);
        return back;
    };
    EXPECT_EQ(read_with([](Chunk& chunk) { chunk.columns.emplace_back("a column"); }).steps, steps);
    for (size_t column = 0; column < 2; ++column) {
        const auto add_kind = [=](Chunk& chunk) {
            chunk.messages[column].insert(chunk.messages[column].begin(), {Message{200}, "a message"});
        };
        const auto add_fields = [=](Chunk& chunk) {
            for (StoredMessage& message : chunk.messages[column]) message.fields += "a field";
        };
        EXPECT_EQ(read_with(add_kind).steps, steps);
        EXPECT_EQ(read_with(add_fields).steps, steps);
    }
    const Collected back = read_with([](Chunk& chunk) {
        for (StoredMessage& message : chunk.messages[0]) {
            if (message.kind == Message::line && message.fields[0] == 0) message.fields = "\0\3new"s;
            if (message.kind == Message::lane) message.fields[1] = 9;
        }
        if (StoredMessage& first = chunk.messages[1][0]; first.kind == Message::step) first.fields[0] = 9;
    });
    EXPECT_EQ(back.catalog.sites[0].line, Line::host);
    EXPECT_EQ(back.catalog.lanes[1].role, Role::main);
    EXPECT_EQ(back.steps.at(4).phase, Phase::other);
}

TEST_F(Recording, LinesAndCountsGoByNameAndNotByThisReleasesNumbers) {
    std::vector<Chunk> chunks = chunks_of(bytes);
    for (StoredMessage& message : chunks[0].messages[0]) {
        if (message.fields == "\0\2op"s) message.fields = "\0\4sync"s;
        if (message.fields == "\1\012dispatches") message.fields = "\1\3own";
        if (message.fields == "\013\3own") message.fields = "\013\5evals";
    }
    const Collected back = read(recording_header() + packed(chunks[0]));
    EXPECT_EQ(back.catalog.sites[0].line, Line::sync);
    EXPECT_EQ(back.catalog.counts[back.steps.at(0).counts.at(0).count], "evals");
    EXPECT_EQ(back.catalog.processes[0].measured_lines, bit_of(Line::sync));
    EXPECT_EQ(back.catalog.processes[0].measured_counts, bit_of(fixed_count_names.size()));
}

TEST_F(Recording, StepsThatPackFarBetterThanTheLimitStillOpen) {
    RecordingWriter writer{File::replace(path)};
    Step alike = step(0, 1000);
    alike.events.resize(100'000);
    writer.on_step(names, alike);
    writer.finish();
    Collected back;
    read_input(path, {}, back);
    EXPECT_TRUE(back.steps == std::vector{alike});
}

TEST_F(Recording, TimesThatWouldOverflowATotalEndIt) {
    RecordingWriter writer{File::replace(path)};
    constexpr int64_t thirty_years_ns = int64_t{30} * 365 * 24 * 3600 * 1'000'000'000;
    for (int i = 0; i < 20; ++i) writer.on_step(names, step(0, thirty_years_ns));
    writer.finish();
    Collected back;
    read_input(path, {}, back);
    EXPECT_EQ(back.steps.size(), 2);
    EXPECT_THAT(back.summary.notes, ElementsAre(HasSubstr("add up to more than 73 years")));
}

TEST_F(Recording, OpensFromTheInstantThatItIsStartedAndIsClaimedByOneWriter) {
    const std::string fresh = folder / "fresh.ptk";
    const Replacement output = start_recording(fresh);
    EXPECT_EQ(File::open_to_read(fresh).peek(100), recording_header());
    EXPECT_FALSE(start_new_recording(fresh));
    EXPECT_THROW(start_recording(fresh), Error);
}

TEST_F(Recording, KilledAtAnyMomentItOpensWithEveryStepThatWasFlushed) {
    std::mt19937_64 random{2};
    const auto nth = [&](size_t index) {
        Step made = steps[index % steps.size()];
        made.input_tokens = index;
        return made;
    };
    void* shared = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    auto& flushed = *new (shared) std::atomic<int64_t>;
    for (int round = 0; round < 100; ++round) {
        unlink(path.c_str());
        flushed = -1;
        const pid_t child = fork();
        ASSERT_GE(child, 0);
        if (child == 0) {
            flushed = 0;
            Replacement output = start_recording(path);
            RecordingWriter writer{output.file().duplicate()};
            for (int count = 1; count <= 1000; ++count) {
                writer.on_step(names, nth(count - 1));
                if (count % 3 != 0) continue;
                writer.flush();
                flushed = count;
            }
            _exit(0);
        }
        while (flushed < 0) usleep(10);
        usleep(random() % (2 << round % 12));
        kill(child, SIGKILL);
        waitpid(child, nullptr, 0);
        if (flushed == 0 && access(path.c_str(), F_OK) != 0) continue;
        Collected back;
        read_input(path, {}, back);
        ASSERT_THAT(back.summary.losses, ElementsAre(std::pair{"cut_off"s, 1U}));
        ASSERT_GE(std::ssize(back.steps), flushed);
        for (size_t i = 0; i < back.steps.size(); ++i) ASSERT_TRUE(back.steps[i] == nth(i)) << round << ' ' << i;
    }
    munmap(shared, 4096);
}

TEST_F(Recording, ANewerOrForeignFileIsRefusedByName) {
    bytes[recording::magic.size()] = 99;
    EXPECT_THAT([&] { read(bytes); }, ThrowsMessage<Error>(AllOf(HasSubstr("run.ptk"), HasSubstr("version 99"))));
    EXPECT_THAT([&] { read("GGUF\3"); }, ThrowsMessage<Error>(HasSubstr("run.ptk")));
    EXPECT_THAT([&] { read(bytes.substr(0, 5)); }, ThrowsMessage<Error>(HasSubstr("cut off")));
    EXPECT_THAT([&] { read(""); }, ThrowsMessage<Error>(HasSubstr("empty")));
}

TEST_F(Recording, AWriterStopsBeforeWhatNoReaderWouldTake) {
    RecordingWriter writer{File::replace(path)};
    writer.on_step(names, steps[0]);
    names.lanes.resize(limits::lanes.most + 1);
    EXPECT_THAT([&] { writer.flush(); }, ThrowsMessage<Error>(HasSubstr("more than 16,384 lanes")));
}

}  // namespace
}  // namespace ptk
