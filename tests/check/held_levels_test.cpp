#include "check/rules/held_levels.h"

#include <gtest/gtest.h>

#include "check/order/orders.h"
#include "generator.h"
#include "harness.h"

namespace flowverify::check {
namespace {

TEST(HeldLevels, AreWhatAskingAboutEachChangeGives) {
  int lowered = 0;
  for (uint32_t seed = 0; seed < 100; ++seed) {
    judge::Protocol protocol = judge::generate(seed).protocol;
    const Traced run = run_text(judge::write_out(protocol), static_cast<int>(protocol.ranks.size()));
    const EventGraph graph(run.traces);
    Orders orders(run.program, graph, {});
    HeldLevels levels(orders.weak());
    for (const Counter& counter : orders.counters()) {
      for (Node held = 0; held < graph.size(); ++held) {
        int64_t level = counter.initial;
        for (const Use* change : counter.changes()) {
          if (!orders.weak().happens_before(held, change->node)) level = change->applied_to(level);
        }
        ASSERT_EQ(levels.without(&counter, {&held, 1}), level) << seed;
        lowered += level < counter.level() ? 1 : 0;
      }
    }
  }
  EXPECT_GT(lowered, 100);
}

}  // namespace
}  // namespace flowverify::check
