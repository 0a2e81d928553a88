#include <gmock/gmock.h>

#include "interp/harness.h"

namespace flowverify::interp {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

int32_t rounds_of(const Ran& ran) { return trace::round_at(ran.traces[0].events.back().time); }

TEST(Agents, EachKeepsItsOwnVariablesWhileOthersRun) {
  const Ran ran(R"(kernel k(out y: i32[3, 2]) {
    parallel a in 0..3 {
      mine = full(i32[1], 10 * a)
      parallel b in 0..2 {
        n = b + 1
        sync
        y[a, b] = mine[0] + n
      }
      sync
    }
  })",
                1);
  EXPECT_THAT(ran.faults(0), IsEmpty());
  EXPECT_THAT(ran.output(0), ElementsAre(1, 2, 11, 12, 21, 22));
}

TEST(Agents, OneSeesWhatAnotherHasFetchedBeforeItSignalled) {
  const Ran ran(R"(kernel k(out y: i32[1]) {
    window w: i32[1] = 7
    counter fetched
    t = zeros(i32[1])
    parallel b in 0..2 {
      if b == 0 { wait(fetched >= 1); y[:] = t }
      if b == 1 { get(w @ 1 - rank, t); signal(fetched @ rank, add 1) }
    }
  })",
                2);
  EXPECT_THAT(ran.output(0), ElementsAre(7));
}

TEST(Agents, DoNotWaitForEachOthersGets) {
  const auto with_agents = [](int agents) {
    return Ran(R"(kernel k(out y: i32[32]) {
      window w: i32[32] = 1
      y[:] = 0
      t = zeros(i32[32])
      parallel b in 0..)" +
                   std::to_string(agents) + R"( {
        for i in 0..4 { get(w[b:b + 1] @ 1 - rank, t[b:b + 1]); y[b] += t[b] }
      }
    })",
               2);
  };
  EXPECT_EQ(rounds_of(with_agents(32)), rounds_of(with_agents(1)));
  EXPECT_THAT(with_agents(32).output(0), testing::Each(4));
}

TEST(Agents, SpendNoStepsWhileTheyAreBlocked) {
  const Ran ran(R"(kernel k() {
    counter turn[201]
    signal(turn[0] @ rank, add 1)
    parallel b in 0..200 { wait(turn[b] >= 1); signal(turn[b + 1] @ rank, add 1) }
  })",
                1, {.max_steps = 12'000});
  EXPECT_EQ(ran.ending(), Ending::kFinished);
}

TEST(Agents, OnlyThoseThatLiveAtOnceAreLimited) {
  EXPECT_EQ(Ran("kernel k() { parallel b in 0..70000 { n = b } }", 1).ending(), Ending::kFinished);
  EXPECT_THAT(Ran("kernel k() { parallel b in 0..70000 { sync } }", 1).faults(0),
              ElementsAre(HasSubstr("more than 65536 agents")));
}

TEST(Barrier, LeavesTwoEventsOnEachRankHoweverManyThereAre) {
  const Ran ran("kernel k() { barrier }", 16);
  for (const Trace& trace : ran.traces) EXPECT_EQ(trace.events.size(), 2);
}

}  // namespace
}  // namespace flowverify::interp
