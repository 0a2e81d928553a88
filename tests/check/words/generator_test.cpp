// The generator and the explorer together, without the product.

#include "generator.h"

#include <gtest/gtest.h>

#include <set>

#include "explorer.h"

namespace flowverify::word_judge {
namespace {

TEST(WordGenerator, MakesAboutHalfOfItsProgramsSoundAndFewTooLarge) {
  constexpr int kPrograms = 1000;
  int sound = 0;
  int too_large = 0;
  for (uint32_t seed = 0; seed < kPrograms; ++seed) {
    const Explored explored = explore(generate(seed).program);
    sound += explored.is_sound();
    too_large += explored.is_too_large();
  }
  EXPECT_NEAR(sound, kPrograms * 0.5, kPrograms * 0.1);
  EXPECT_LT(too_large, kPrograms / 100);
}

TEST(WordGenerator, MakesSoundIdioms) {
  const std::set<std::string_view> may_be_faulty{"store buffering", "coherence", "sentinels", "flagged lines",
                                                 "noise"};
  for (uint32_t seed = 0; seed < 3000; ++seed) {
    Generated generated = generate(seed);
    if (generated.mutated || generated.idioms.size() > 1 || may_be_faulty.contains(generated.idioms[0]))
      continue;
    const std::string text = write_out(generated.program);
    for (const auto& [kind, description] : explore(generated.program).faults)
      ADD_FAILURE() << text << description;
  }
}

TEST(WordExplorer, GivesTheSameVerdictsWithoutItsReduction) {
  for (uint32_t seed = 0; seed < 1000; ++seed) {
    const Program program = generate(seed).program;
    const Explored full =
        explore(program, {.most_states = 2000, .most_states_if_faulty = 0, .reduce = false});
    if (!full.is_too_large()) {
      EXPECT_EQ(explore(program).is_sound(), full.is_sound()) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace flowverify::word_judge
