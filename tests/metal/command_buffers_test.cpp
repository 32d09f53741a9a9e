#include <gmock/gmock.h>
#include <pertoken/metal.h>

#include "metal/messages.hpp"
#include "metal/stand_in.hpp"
#include "trace/live/device_run.hpp"

namespace ptk::test {
namespace {

using pertoken::BufferProfile;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int64_t us = 1000;

class Metal : public DeviceRun {
public:
    Metal() { device->text = "Stand-in GPU"; }

    void TearDown() override {
        pertoken_metal_destroy(metal_);
        EXPECT_EQ(device->references, 1);
        for (const char* type : {"MTLCounterSet", "MTLCounterSampleBuffer", "MTLCounterSampleBufferDescriptor",
                                 "MTLComputePassDescriptor", "NSAutoreleasePool"}) {
            EXPECT_EQ(references_to(type), 0) << type;
        }
    }

    pertoken_metal_buffer* begin() {
        if (metal_ == nullptr) metal_ = pertoken_metal_create(device, "main");
        return pertoken_metal_begin(metal_);
    }

    /// One step, with an encoder for each op: "a", "b", "c", "a"...
    BufferProfile run_step(const std::vector<Work>& work) {
        const pertoken::Step step{pertoken::Phase::decode};
        MetalObject* commands = make_object("MTLCommandBuffer");
        pertoken_metal_buffer* buffer = begin();
        for (size_t i = 0; i < work.size(); ++i) {
            EXPECT_NE(pertoken_metal_encoder(buffer, commands, site(std::array{"a", "b", "c"}[i % 3])), nullptr);
        }
        return run(buffer, commands, work);
    }

    static BufferProfile run(pertoken_metal_buffer* buffer, MetalObject* commands, const std::vector<Work>& work) {
        pertoken_metal_will_commit(buffer);
        run_on_device(commands, work);
        pertoken_profile* profile = nullptr;
        EXPECT_EQ(pertoken_metal_finish(buffer, commands, &profile), PERTOKEN_OK);
        return BufferProfile{profile};
    }

    void expect_timed_whole(const char* reason) {
        EXPECT_NEAR(static_cast<double>(run_step({{0, 100 * us}, {300 * us, 100 * us}}).op_ns()), 500 * us, us);
        reader().finish();
        EXPECT_THAT(names(steps.at(0)), ElementsAre("(whole buffer)"));
        EXPECT_TRUE(steps[0].timed());
        EXPECT_THAT(notes(), HasSubstr(reason));
    }

    MetalObject* device = make_object("MTLDevice");

private:
    pertoken_metal* metal_ = nullptr;
};

void expect_stall_in_gap(const BufferProfile& profile) {
    ASSERT_EQ(profile.rows().size(), 3U);
    EXPECT_STREQ(profile.rows()[0].name, "c");
    for (size_t i = 0; i < 3; ++i) EXPECT_NEAR(static_cast<double>(profile.rows()[i].device_ns), (400 >> i) * us, us);
    EXPECT_NEAR(static_cast<double>(profile.gap_ns()), 900 * us, us);
}

const std::vector<Work> doubling{{0, 100 * us}, {900 * us, 200 * us}, {0, 400 * us}};

TEST_F(Metal, MoreWorkShowsAndAStallLandsInTheGap) {
    expect_stall_in_gap(run_step(doubling));
    reader().finish();
    const Step& step = steps.at(0);
    ASSERT_THAT(names(step), ElementsAre("a", "b", "c"));
    EXPECT_EQ(reader().catalog().tracks[step.events[0].track].device, "Stand-in GPU");
    EXPECT_NEAR(static_cast<double>(step.events[1].begin_ns - step.events[0].end_ns), 900 * us, 5 * us);
    EXPECT_GE(step.events[0].begin_ns, step.details.at(0).submit_ns - 5 * us);
    EXPECT_TRUE(step.timed());
    EXPECT_EQ(notes(), "");
}

TEST_F(Metal, WithNoClockTheSpanIsScaledToTheBuffersTime) {
    stand_in.has_clock = false;
    expect_stall_in_gap(run_step(doubling));
}

TEST_F(Metal, AnEmptyEncoderDoesNotShowAnEarlierBuffersSample) {
    run_step(doubling);
    const BufferProfile profile = run_step({{0, 100 * us}, {0, std::nullopt}, {0, 100 * us}});
    EXPECT_EQ(profile.invalid_pairs(), 1U);
    EXPECT_NEAR(static_cast<double>(profile.op_ns()), 200 * us, us);
    EXPECT_EQ(references_to("MTLCounterSampleBuffer"), 1);
}

TEST_F(Metal, MoreEncodersThanOneSampleBufferHoldsAreAllTimed) {
    const BufferProfile profile = run_step(std::vector<Work>(4500, {0, us}));
    EXPECT_EQ(profile.invalid_pairs(), 0U);
    EXPECT_EQ(profile.rows()[0].count, 1500U);
    EXPECT_NEAR(static_cast<double>(profile.op_ns()), 4500 * us, 5 * us);
}

TEST_F(Metal, AnEnginesOwnPassIsTimedAndThenCleared) {
    MetalObject* commands = make_object("MTLCommandBuffer");
    const metal::Instance pass{"MTLComputePassDescriptor"};
    pertoken_metal_buffer* buffer = begin();
    for (pertoken_metal_buffer* each : {buffer, buffer, static_cast<pertoken_metal_buffer*>(nullptr)}) {
        pertoken_metal_attach(each, pass.get(), site("layer"));
        metal::send<metal::Object>(commands, "computeCommandEncoderWithDescriptor:", pass.get());
    }
    EXPECT_NEAR(static_cast<double>(run(buffer, commands, doubling).op_ns()), 300 * us, us);
}

TEST_F(Metal, ADeviceWithoutTimestampsIsTimedByBuffer) {
    stand_in.counter_sets = {"statistic"};
    expect_timed_whole("no timestamp counters");
}

TEST_F(Metal, ASystemThatKnowsNoCountersIsNotAskedForThem) {
    device->type = "old MTLDevice";
    expect_timed_whole("no timestamp counters");
}

TEST_F(Metal, ADeviceThatSamplesOnlyElsewhereIsTimedByBuffer) {
    stand_in.samples_at_stage_boundary = false;
    expect_timed_whole("stage boundaries");
}

TEST_F(Metal, RunningOutOfSampleBuffersFallsBack) {
    stand_in.most_sample_buffers = 0;
    expect_timed_whole("no sample buffer");
}

TEST_F(Metal, SamplesThatReadAsZeroFallBackAndAreCounted) {
    stand_in.writes_samples = false;
    expect_timed_whole("no valid sample");
    EXPECT_EQ(lost("invalid_timestamp"), 2U);
}

TEST_F(Metal, AFailureToResolveFallsBack) {
    stand_in.resolves = false;
    expect_timed_whole("no valid sample");
}

TEST_F(Metal, FinishingNeverWaitsAndAFailedBufferKeepsItsStepOutOfTheLedger) {
    pertoken::Step step{pertoken::Phase::decode};
    MetalObject* commands = make_object("MTLCommandBuffer");
    pertoken_metal_buffer* buffer = begin();
    pertoken_metal_encoder(buffer, commands, site("a"));
    pertoken_metal_will_commit(buffer);
    step.end();
    commands->status = 3;
    EXPECT_EQ(pertoken_metal_finish(buffer, commands, nullptr), PERTOKEN_UNAVAILABLE);
    commands->status = 5;
    EXPECT_EQ(pertoken_metal_finish(buffer, commands, nullptr), PERTOKEN_OK);
    reader().finish();
    EXPECT_TRUE(steps.at(0).incomplete);
    EXPECT_THAT(notes(), HasSubstr("command buffer failed"));
}

TEST_F(Metal, WhilePertokenIsOffEncodersArePlain) {
    pertoken::set_enabled(false);
    EXPECT_TRUE(run_step(doubling).rows().empty());
    EXPECT_EQ(references_to("MTLCounterSampleBuffer"), 0);
}

}  // namespace
}  // namespace ptk::test
