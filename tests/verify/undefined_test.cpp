#include <gmock/gmock.h>

#include "verify/harness.h"

namespace flowverify::verify {
namespace {

class UndefinedResults : public InFolder {
 protected:
  results::Case run_with(const std::string& kernel, const std::string& reference,
                         const std::string& keys = "") const {
    return run("kernel k(out y: i32[2, 2]) {\n  t = reshape(arange(4, dtype=i32), [2, 2])\n  " + kernel +
                   "\n}\nreference {\n  t = reshape(arange(4, dtype=i32), [2, 2])\n  " + reference + "\n}",
               keys, {}, 1);
  }

  std::string message_of(const std::string& kernel) const {
    const results::Case result = run_with(kernel, "y[:] = 1");
    const Finding& finding = result.stages.at(0).findings.at(0).finding;
    EXPECT_EQ(finding.kind, FindingKind::kUndefined);
    EXPECT_EQ(finding.sites.at(0).line, 3);
    return finding.message;
  }
};

TEST_F(UndefinedResults, ADivisionNamesTheZero) {
  EXPECT_EQ(
      message_of("y[:] = floor_divide(t + 5, t[0])"),
      "floor_divide has no defined result at element [0] of t[0, 0:2]: the integer 5 is divided by zero");
}

TEST_F(UndefinedResults, AScatterNamesTheElementAndBothValues) {
  EXPECT_EQ(
      message_of("y[[1, 1]] = t"),
      "index_put has no defined result at element [1, 0] of y[0:2, 0:2]: a repeated index sends it both 0 "
      "from values[0, 0] and 2 from values[1, 0]");
}

TEST_F(UndefinedResults, AReferenceMayRelyOnTheResultsThatTheyHaveHere) {
  const results::Case result = run_with("y[:] = [[0, 6], [3, 2]]", "y[:] = floor_divide(6, t)");
  EXPECT_EQ(result.input_error, "");
  EXPECT_EQ(result.verdict, results::Verdict::kPass);
}

TEST_F(UndefinedResults, ACaseThatExpectsOneNeedNotListTheMismatch) {
  EXPECT_EQ(run_with("y[:] = floor_divide(6, t)", "y[:] = 1", "expect = ['undefined']").verdict,
            results::Verdict::kPass);
}

}  // namespace
}  // namespace flowverify::verify
