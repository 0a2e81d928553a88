#include "trace/steering.h"

#include <gtest/gtest.h>

#include <random>

namespace flowverify::trace {
namespace {

const CounterId kLock{{3, 0, 1}, 7};
const Steering kSteering{.counters = {kLock},
                         .turns = {{kLock, 5, 0}, {kLock, UINT64_MAX, ir::kNone}},
                         .departure = Turn{kLock, 9, 2}};

TEST(Steering, ComesBackFromItsText) {
  for (const Steering& steering :
       {kSteering, Steering(), Steering{.departure = Turn{kLock, 1}, .holds_others = false}}) {
    const Steering parsed = parse_steering(to_text(steering)).value_or(Steering{.counters = {{}}});
    EXPECT_EQ(parsed.fields(), steering.fields());
  }
}

TEST(Steering, DamagedTextIsRefusedOrIsAnotherSteering) {
  const std::string text = to_text(kSteering);
  EXPECT_FALSE(parse_steering(text.substr(0, text.size() / 2)));
  EXPECT_FALSE(parse_steering("1 99999999999999 0 0 0 0 0 0 0"));
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string damaged = text;
    for (int edit = 0; edit < 3; ++edit) damaged[random() % damaged.size()] = "-0129 x"[random() % 7];
    const std::optional<Steering> parsed = parse_steering(damaged);
    refused += parsed ? 0 : 1;
    for (const Turn& turn : parsed.value_or(Steering()).turns) EXPECT_GE(turn.version, ir::kNone) << damaged;
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace flowverify::trace
