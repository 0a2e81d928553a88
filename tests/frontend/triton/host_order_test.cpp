#include "frontend/triton/lower/host_order.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

namespace flowverify::triton {
namespace {

using EarlierSteps = std::map<int32_t, std::set<int32_t>>;  // for each step that is no join

bool is_a_join(const HostStep& step) { return std::holds_alternative<HostStep::Join>(step.action); }

EarlierSteps order_as_recorded(const std::vector<HostStep>& steps) {
  EarlierSteps earlier;
  for (int32_t i = 0; i < std::ssize(steps); ++i) {
    std::set<int32_t>& own = earlier[i];
    for (int32_t j = 0; j < i; ++j) {
      if (steps[j].stream != steps[i].stream && std::ranges::count(steps[i].after, j) == 0) continue;
      own.insert(earlier[j].begin(), earlier[j].end());
      if (!is_a_join(steps[j])) own.insert(j);
    }
  }
  std::erase_if(earlier, [&](const auto& entry) { return is_a_join(steps[entry.first]); });
  return earlier;
}

EarlierSteps order_as_planned(const std::vector<HostStep>& steps) {
  EarlierSteps earlier;
  std::set<int32_t> before;
  for (const Stretch& stretch : stretches_of(steps)) {
    std::map<int32_t, int32_t> last;  // by stream
    for (const OrderedStep& step : stretch) {
      std::set<int32_t>& own = earlier[step.position] = before;
      std::vector<int32_t> direct = step.waits_for;
      if (last.contains(steps[step.position].stream)) direct.push_back(last[steps[step.position].stream]);
      for (const int32_t other : direct) own.insert(earlier[other].begin(), earlier[other].end());
      for (const int32_t other : step.waits_for) EXPECT_FALSE(own.contains(other)) << "a wait is implied";
      own.insert(direct.begin(), direct.end());
      last[steps[step.position].stream] = step.position;
    }
    for (const OrderedStep& step : stretch) before.insert(step.position);
  }
  return earlier;
}

TEST(HostOrder, StretchesAndWaitsGiveJustTheRecordedOrder) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<HostStep> steps;
    for (int32_t i = 0; i < 10; ++i) {
      HostStep& step = steps.emplace_back(HostStep{HostStep::Fill{}, static_cast<int32_t>(random() % 3)});
      if (random() % 4 == 0) step.action = HostStep::Join{};
      for (int32_t j = std::max(i - 4, 0); j < i; ++j) {
        if (random() % 3 == 0) step.after.push_back(j);
      }
    }
    ASSERT_EQ(order_as_planned(steps), order_as_recorded(steps)) << "trial " << trial;
  }
}

TEST(HostOrder, AHostThatOnlySynchronisesLeavesEachStepAlone) {
  const std::vector<HostStep> steps{
      {HostStep::Fill{}, 1}, {HostStep::Join{}, 0, {0}}, {HostStep::Fill{}, 2, {1}}};
  const std::vector<Stretch> stretches = stretches_of(steps);
  ASSERT_EQ(stretches.size(), 2);
  EXPECT_TRUE(stretches[1].at(0).waits_for.empty());
}

TEST(HostOrder, ALaunchOverlapsOnlyOneThatNothingElseMakesItFollow) {
  const HostStep::Launch eager{.overlaps = true};
  const auto last_overlaps = [](const std::vector<HostStep>& steps) {
    return stretches_of(steps).back().back().overlaps;
  };
  EXPECT_TRUE(last_overlaps({{eager, 1}, {eager, 1}}));
  EXPECT_FALSE(last_overlaps({{eager, 1}, {HostStep::Launch{}, 1}}));
  EXPECT_TRUE(last_overlaps({{HostStep::Fill{}, 1}, {eager, 1}}));
  EXPECT_FALSE(last_overlaps({{HostStep::Input{}, 1}, {eager, 1}}));
  EXPECT_FALSE(last_overlaps({{eager, 1}, {HostStep::Join{}, 0, {0}}, {eager, 1, {1}}}));
}

}  // namespace
}  // namespace flowverify::triton
