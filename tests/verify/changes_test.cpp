// What the blame says that a pass changed.

#include <gmock/gmock.h>

#include "verify/harness.h"

namespace flowverify::verify {
namespace {

constexpr const char* kExchange = R"(kernel k(in x: f32[4], out y: f32[4]) {
  window inbox: f32[4]
  counter arrived[2]
  async put(x, inbox @ (rank + 1) % ranks)
  fence
  signal(arrived[0] @ (rank + 1) % ranks, add 1)
  wait(arrived[0] >= 1)
  y[0:2] = inbox[0:2] + x[0:2]
  y[2:4] = inbox[2:4] * 3
}
)";

class PassChanges : public InFolder {
 protected:
  std::string told_of(const std::string& from, const std::string& to) const {
    write("pass.fv", replaced(kExchange, from, to));
    const results::Case result = run(kExchange, "stages = ['pass.fv']");
    std::string text = result.input_error;
    for (const std::string& change : result.blame.value_or(results::Blame()).changes) text += change + "\n";
    return text;
  }
};

TEST_F(PassChanges, SignalsAndWaits) {
  EXPECT_EQ(told_of(">= 1", ">= 2"), "pass.fv:7: a wait for at least 1 became a wait for at least 2\n");
  EXPECT_EQ(told_of("signal(arrived[0]", "signal(arrived[1]"),
            "pass.fv:6: a signal on arrived[0] became a signal on arrived[1]\n");
  EXPECT_EQ(told_of("(rank + 1) % ranks, add", "0, add"),
            "pass.fv:6: a signal to peer (rank + 1) % 3 became a signal to peer 0\n");
}

TEST_F(PassChanges, WhatWasDroppedHasItsLineInTheGoodStage) {
  EXPECT_EQ(told_of("  fence\n", ""), "k.fv:5: a fence was dropped\n");
}

TEST_F(PassChanges, WhatChangedAsWorkWasCutUpComesBeforeTheCutting) {
  const std::string halves =
      "async put(x[0:2], inbox[0:2] @ (rank + 1) % ranks)\n  async put(x[2:4], inbox[2:4] @ 0)";
  EXPECT_EQ(
      told_of("async put(x, inbox @ (rank + 1) % ranks)", halves),
      "pass.fv:5: a put to peer (rank + 1) % 3 became a put to peer 0\npass.fv:4: a put became 2 puts\n");
}

TEST_F(PassChanges, OperationsOperandsAndOffsets) {
  EXPECT_EQ(told_of("] + x", "] - x"), "pass.fv:8: an add became a subtract\n");
  EXPECT_EQ(told_of("+ x[0:2]", "+ x[1:3]"),
            "pass.fv:8: an add of inbox[0:2], x[0:2] became an add of inbox[0:2], x[1:3]\n");
  EXPECT_EQ(told_of("* 3", "* 4"),
            "pass.fv:9: a multiply of inbox[2:4], 3 became a multiply of inbox[2:4], 4\n");
}

}  // namespace
}  // namespace flowverify::verify
