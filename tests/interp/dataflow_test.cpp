#include <gmock/gmock.h>

#include "interp/harness.h"

namespace flowverify::interp {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Dataflow, ABlockedWaitHoldsBackOnlyItsDependants) {
  const std::string start =
      "kernel k() { order dataflow; counter c; t = wait(c >= 1); signal(c @ 1 - rank, add 1)";
  EXPECT_EQ(Ran(start + " }", 2).ending(), Ending::kFinished);
  EXPECT_EQ(Ran(start + " after t }", 2).ending(), Ending::kStuck);
}

TEST(Dataflow, AWaitingStatementKeepsItsLoopIndexAndItsBuffers) {
  const Ran ran(R"(kernel k(out y: i32[3]) {
    order dataflow
    window w: i32[3] = 0
    counter c[3]
    for i in 0..3 {
      t = wait(c[i] >= 1)
      v = get(w[i:i + 1] @ rank) after t
      y[i:i + 1] = v + i
    }
    for i in 0..3 {
      sent = put(full(i32[1], 10 * (i + 1)), w[i:i + 1] @ 1 - rank)
      signal(c[i] @ 1 - rank, add 1) after sent
    }
  })",
                2);
  EXPECT_THAT(ran.faults(0), IsEmpty());
  EXPECT_THAT(ran.output(0), ElementsAre(10, 21, 32));
}

// The put waits, and reads t[0]. The signal that releases it follows a later write to t.
std::string interlocked_write_of(int element, const std::string& options = "") {
  return R"(kernel k(out y: i32[1]) {
    explicit
    order dataflow
    window w: i32[1] = 0
    counter go
    t: i32[2] = 0
    wait(go >= 1) gives $1
    put(t[0:1], w @ rank) after $1
    interlock(t)" +
         options + ")\nt[" + std::to_string(element) + R"(] = 5 gives $2
    signal(go @ rank, add 1) after $2
  })";
}

TEST(Dataflow, AnInterlockOrdersAWriteAfterUsesOfTheSameElementsOnly) {
  EXPECT_EQ(Ran(interlocked_write_of(0), 1).ending(), Ending::kStuck);
  EXPECT_EQ(Ran(interlocked_write_of(1), 1).ending(), Ending::kFinished);
  EXPECT_EQ(Ran(interlocked_write_of(0, ", only_writes"), 1).ending(), Ending::kFinished);
}

// Handing over t[0:2] needs a wait, which only a signal after the take_over releases.
std::string taking_over(const std::string& region) {
  return R"(kernel k(out y: i32[1]) {
    explicit
    order dataflow
    counter go
    t: i32[4] = 0
    wait(go >= 1) gives $1
    hand_over(t[0:2]) after $1
    hand_over(t[1:4])
    take_over(t[)" +
         region + R"(]) gives $2
    signal(go @ rank, add 1) after $2
  })";
}

TEST(Dataflow, ATakeOverFollowsTheHandOversOfTheSameElementsOnly) {
  EXPECT_EQ(Ran(taking_over("1:3"), 1).ending(), Ending::kStuck);
  EXPECT_EQ(Ran(taking_over("2:4"), 1).ending(), Ending::kFinished);
}

}  // namespace
}  // namespace flowverify::interp
