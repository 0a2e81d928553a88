#include "report/simulated_time.h"
#include "trace/trace.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <nlohmann/json.hpp>

#include "report/estimate.h"
#include "report/perfetto.h"

namespace flowverify::report {
namespace {

using EventKind = results::Timeline::Event::Kind;
using UseKind = results::Timeline::CounterUse::Kind;

// A link moves 1 byte a cycle and lands it 100 cycles later. A pipe moves 10, after 5 cycles.
constexpr CostModel kModel{1, 1, 0.1, 5, 100, {10, 10, 10, 10, 10, 10, 10}};

enum Statements : ir::StatementId { kAdd, kRecorded, kPut, kGet, kSignal };

class Schedules : public testing::Test {
 protected:
  int32_t add(int rank, results::Timeline::Event event, const std::vector<int32_t>& after = {}) {
    results::Timeline& timeline = stage_.timelines[rank];
    timeline.after.insert(timeline.after.end(), after.begin(), after.end());
    event.after_end = static_cast<int32_t>(timeline.after.size());
    timeline.events.push_back(event);
    return static_cast<int32_t>(timeline.events.size()) - 1;
  }
  int32_t signal_1(const std::vector<int32_t>& after = {}) {
    const int32_t event = add(0, {EventKind::kSignal, kSignal, 1}, after);
    stage_.timelines[0].counter_uses.push_back({.event = event, .owner = 1, .value = 1});
    return event;
  }
  int32_t wait_on_1(UseKind kind, int64_t value, const std::vector<int32_t>& after = {}) {
    const int32_t event = add(1, {EventKind::kWait}, after);
    stage_.timelines[1].counter_uses.push_back({.event = event, .kind = kind, .owner = 1, .value = value});
    return event;
  }
  // Each rank signals rank 0's counter, and waits on it for both signals.
  int32_t barrier(int rank, const std::vector<int32_t>& after = {}) {
    const int32_t enter = add(rank, {EventKind::kSignal, kSignal, 0}, after);
    const int32_t leave = add(rank, {EventKind::kWait}, after);
    stage_.timelines[rank].counter_uses = {
        {.event = enter, .buffer = trace::kBarrierBuffer, .value = 1},
        {.event = leave, .kind = UseKind::kWait, .buffer = trace::kBarrierBuffer, .value = 2}};
    return leave;
  }
  Schedule schedule() const { return schedule_stage(stage_, kModel); }
  Estimate estimate() const { return estimate_of(stage_, schedule()); }

  results::Stage stage_{.operations = {{.statement = kAdd, .pipe = ir::Pipe::kVector},
                                       {.statement = kRecorded, .pipe = ir::Pipe::kCube, .cycles = 77},
                                       {.statement = kPut, .pipe = ir::Pipe::kMteOut},
                                       {.statement = kGet, .pipe = ir::Pipe::kMteIn},
                                       {.statement = kSignal}},
                        .timelines = {{.agents = {"b = 0", "b = 1"}}, {}}};
};

TEST_F(Schedules, APipeRunsOneEventAtATimeAndARecordedLatencyBeatsTheSize) {
  add(0, {.kind = EventKind::kLocal, .statement = kAdd, .bytes = 100});
  add(0, {.kind = EventKind::kLocal, .statement = kAdd, .bytes = 200});
  add(0, {.kind = EventKind::kLocal, .statement = kRecorded, .bytes = 1 << 20});
  const Schedule times = schedule();
  EXPECT_EQ(times.slots[0][1].finish, 15 + 25);
  EXPECT_EQ(times.slots[0][2].finish, 77);
}

TEST_F(Schedules, OnlyTransfersToOthersUseTheLinkAndAGetCrossesItTwice) {
  add(0, {.kind = EventKind::kPut, .statement = kPut, .peer = 1, .bytes = 50});
  add(0, {.kind = EventKind::kGet, .statement = kGet, .peer = 1, .bytes = 50});
  add(1, {.kind = EventKind::kPut, .statement = kPut, .peer = 1, .bytes = 50});
  const Schedule times = schedule();
  EXPECT_EQ(times.slots[0][0].finish, 50 + 100);
  EXPECT_EQ(times.slots[0][1].finish, 50 + 200);
  EXPECT_EQ(times.slots[1][0].finish, 5 + 5);
}

TEST_F(Schedules, TheCriticalPathFollowsASignalToItsWait) {
  signal_1({add(0, {.kind = EventKind::kPut, .statement = kPut, .peer = 1, .bytes = 50})});
  add(0, {.kind = EventKind::kLocal, .statement = kAdd, .bytes = 250});
  add(1, {.kind = EventKind::kLocal, .statement = kAdd, .bytes = 100}, {wait_on_1(UseKind::kWait, 1)});
  const Estimate figures = estimate();
  EXPECT_EQ(figures.cycles, (50 + 100) + (5 + 100) + 15);
  EXPECT_EQ(figures.path_on_links, 200);
  EXPECT_THAT(figures.path_on_pipes, testing::ElementsAre(5, 15, 0, 0, 50, 0, 0));
  EXPECT_THAT(figures.waiting, testing::ElementsAre(0, 255));
  EXPECT_EQ(figures.communication, 150);
  EXPECT_EQ(figures.hidden, 30);
}

TEST_F(Schedules, EachSignalReleasesOneWaitThatResets) {
  signal_1({signal_1()});
  wait_on_1(UseKind::kWaitAndReset, 1, {wait_on_1(UseKind::kWaitAndReset, 1)});
  const Schedule times = schedule();
  EXPECT_EQ(times.slots[1][1].finish, 2 * 105);
  ASSERT_EQ(times.releases.size(), 2);
  EXPECT_EQ(times.releases[1].signal, (EventRef{0, 1}));
  EXPECT_EQ(times.releases[1].wait, (EventRef{1, 1}));
}

TEST_F(Schedules, AResetTakesAllThatTheCounterHolds) {
  signal_1({signal_1()});
  stage_.timelines[0].counter_uses[0].value = 5;
  wait_on_1(UseKind::kWait, 1, {wait_on_1(UseKind::kWaitAndReset, 1)});
  EXPECT_EQ(schedule().slots[1][1].finish, 2 * 105);
}

TEST_F(Schedules, AStuckWaitHoldsBackWhatFollowsIt) {
  signal_1();
  add(1, {.kind = EventKind::kLocal, .statement = kAdd}, {wait_on_1(UseKind::kWait, 2)});
  EXPECT_EQ(estimate().never_finished, 2);
  EXPECT_EQ(estimate().cycles, 105);
}

TEST_F(Schedules, EachAgentHasPipesOfItsOwn) {
  for (const int32_t agent : {0, 1, 1})
    add(0, {.kind = EventKind::kLocal, .statement = kAdd, .bytes = 100, .agent = agent});
  const Schedule times = schedule();
  EXPECT_EQ(times.slots[0][0].finish, 15);
  EXPECT_EQ(times.slots[0][1].finish, 15);
  EXPECT_EQ(times.slots[0][2].finish, 30);
  EXPECT_THAT(estimate().busy[0], testing::ElementsAre(0, 30, 0, 0, 0, 0, 0));
}

TEST_F(Schedules, TheAgentsOfARankShareALinkInEachDirection) {
  for (const int32_t agent : {0, 1}) {
    add(0, {.kind = EventKind::kPut, .statement = kPut, .peer = 1, .bytes = 50, .agent = agent});
    add(0, {.kind = EventKind::kGet, .statement = kGet, .peer = 1, .bytes = 20, .agent = agent});
  }
  const Schedule times = schedule();
  EXPECT_EQ(times.slots[0][0].finish, 50 + 100);
  EXPECT_EQ(times.slots[0][1].finish, 20 + 200);
  EXPECT_EQ(times.slots[0][2].finish, 2 * 50 + 100);
  EXPECT_EQ(times.slots[0][3].finish, 2 * 20 + 200);
  EXPECT_EQ(times.slots[0][2].cause, (EventRef{0, 0}));
}

TEST_F(Schedules, SmallPutsOfTwoAgentsOverlapButForTheirBytes) {
  for (const int32_t agent : {0, 0, 0, 1, 1, 1})
    add(0, {.kind = EventKind::kPut, .statement = kPut, .peer = 1, .bytes = 1, .agent = agent});
  const Estimate figures = estimate();
  const double on_pipes = 1 + 3 * 5.1;  // the second agent starts one byte behind the first
  EXPECT_DOUBLE_EQ(figures.cycles, on_pipes + 100);
  EXPECT_DOUBLE_EQ(figures.path_on_pipes[static_cast<size_t>(ir::Pipe::kMteOut)], on_pipes);
  EXPECT_DOUBLE_EQ(figures.path_on_links, 100);
}

TEST_F(Schedules, AllLeaveABarrierOneLatencyAfterTheLastHasEntered) {
  for (const int late : {0, 1}) {
    stage_.timelines = {{}, {}};
    const int32_t late_leaves = barrier(late, {add(late, {EventKind::kLocal, kRecorded})});
    const int32_t early_leaves = barrier(1 - late);
    const Schedule times = schedule();
    EXPECT_EQ(times.slots[late][late_leaves].finish, 77 + 5 + 100);
    EXPECT_EQ(times.slots[1 - late][early_leaves].finish, 77 + 5 + 100);
    ASSERT_EQ(times.releases.size(), 2);
    for (const Release& release : times.releases) EXPECT_EQ(release.signal.rank, late);
  }
}

TEST_F(Schedules, EachAgentHasTracksOfItsOwnInTheTimeline) {
  stage_.timelines[1].agents = {"s = 0", "s = 1"};
  for (const int32_t agent : {ir::kNone, 0, 1})
    add(0, {.kind = EventKind::kLocal, .statement = kAdd, .bytes = 100, .agent = agent});
  stage_.timelines[0].events[signal_1({2})].agent = 1;
  for (const int32_t agent : {0, 1}) stage_.timelines[1].events[wait_on_1(UseKind::kWait, 1)].agent = agent;

  const auto trace = nlohmann::json::parse(trace_report({.cases = {{.stages = {stage_}}}}, kModel).json);
  std::map<int64_t, std::string> tracks;
  std::vector<std::string> from_the_start;
  std::vector<std::string> arrow;
  for (const nlohmann::json& event : trace["traceEvents"]) {
    std::string& track = tracks[event["tid"].get<int64_t>()];
    if (event["name"] == "thread_name") track = event["args"]["name"].get<std::string>();
    if (event["ph"] == "X" && event["ts"] == 0) from_the_start.push_back(track);
    if (event["ph"] == "s" || event["ph"] == "f") arrow.push_back(track);
  }
  EXPECT_THAT(from_the_start,
              testing::UnorderedElementsAre("VECTOR_ALU", "b = 0: VECTOR_ALU", "b = 1: VECTOR_ALU",
                                            "s = 0: waits", "s = 1: waits", "critical path"));
  EXPECT_THAT(arrow, testing::ElementsAre("b = 1: S", "s = 0: waits"));
}

}  // namespace
}  // namespace flowverify::report
