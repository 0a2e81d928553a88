#include "verify/activity.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace flowverify::verify {
namespace {

TEST(Activity, AgentsOfOneNameShareAnEntryOfTheTimeline) {
  ir::Program program;
  program.scalars = {"b"};
  program.statements = {{.action = ir::Parallel{.index = 0}}};
  interp::Outcome outcome;
  // The `parallel` runs twice, and its second agent is the first to do anything.
  for (const int64_t index : {0, 1, 0, 1}) outcome.trace.scopes.push_back({.statement = 0, .index = index});
  for (const trace::AgentId agent : {trace::kMainAgent, 1, 0, 2, 3})
    outcome.trace.events.push_back({.scope = agent, .agent = agent});

  const results::Timeline timeline =
      activity_of(outcome, program, true).timeline.value_or(results::Timeline());
  EXPECT_THAT(timeline.agents, testing::ElementsAre("b = 0", "b = 1"));
  std::vector<int32_t> agents(timeline.events.size());
  std::ranges::transform(timeline.events, agents.begin(), &results::Timeline::Event::agent);
  EXPECT_THAT(agents, testing::ElementsAre(ir::kNone, 1, 0, 0, 1));
}

TEST(Activity, TheSignalsOfABarrierAreNoTraffic) {
  interp::Outcome outcome;
  for (const ir::BufferId buffer : {trace::kBarrierBuffer, 0}) {
    const auto event = static_cast<trace::EventId>(outcome.trace.events.size());
    outcome.trace.events.push_back({.kind = trace::Event::Kind::kSignal, .peer = 1});
    outcome.trace.counter_uses.push_back({.event = event, .memory = {.buffer = buffer, .owner = 1}});
  }
  const std::vector<results::Traffic> traffic = activity_of(outcome, {}, false).traffic;
  ASSERT_EQ(traffic.size(), 1);
  EXPECT_EQ(traffic[0].signals, 1);
}

}  // namespace
}  // namespace flowverify::verify
