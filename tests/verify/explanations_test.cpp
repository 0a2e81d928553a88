// What a whole run says of a fault in a protocol. The kernels are in tests/answers/messages.

#include <gmock/gmock.h>

#include "verify/harness.h"

namespace flowverify::verify {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

results::Stage explained(const std::string& name, int ranks, Options options = {}) {
  options.selection.paths = {FLOWVERIFY_SOURCE_DIR "/tests/answers/messages/" + name + ".fv"};
  return run_on(ranks, options).cases.at(0).stages.at(0);
}

TEST(Explanation, GivesNoHelpThatWouldHang) {
  EXPECT_THAT(
      explained("help_would_hang", 2).findings.at(0).finding.notes,
      AllOf(Contains("help: put a `barrier` before the put on line 12"), Each(Not(HasSubstr("move")))));
}

TEST(Explanation, CallsAReadARead) {
  const Finding race = explained("read_called_write", 4).findings.at(0).finding;
  EXPECT_THAT(race.message, EndsWith("while rank 0 is still reading it"));
  EXPECT_THAT(race.notes, Each(Not(HasSubstr("write"))));
  EXPECT_THAT(race.diagram.steps, Contains(::testing::Field(&Diagram::Step::label, "read inbox[0:4]")));
}

TEST(Explanation, NamesTheLaunchWhoseSignalReleasesTheWait) {
  EXPECT_THAT(explained("stale_flag", 4).findings.at(0).finding.notes,
              AllOf(Contains(StartsWith("`wait arrived >= 1` is released by launch 0's signal")),
                    Contains(EndsWith("add `launch` to the value in the wait on line 10")),
                    Each(Not(HasSubstr("fence")))));
}

TEST(Explanation, NamesTheStraySignalAndKeepsATimeline) {
  const results::Stage stage = explained("stray_signal", 2);
  EXPECT_THAT(stage.findings.at(0).finding.message,
              EndsWith("rank 0's signal on line 9 goes to flag[4] instead"));
  ASSERT_EQ(stage.timelines.size(), 2);
  EXPECT_EQ(stage.timelines[1].events.back().kind, results::Timeline::Event::Kind::kWait);
}

TEST(Explanation, GivesEachSiteAndStepItsCall) {
  Options options;
  options.selection.parameters.push_back({"BUG", int64_t{1}});
  const Finding finding = explained("which_call", 4, options).findings.at(0).finding;
  const auto called_from = [](const char* line) { return ::testing::Field(&Site::calls, EndsWith(line)); };
  EXPECT_THAT(finding.sites,
              AllOf(Contains(called_from("which_call.fv:15")), Contains(called_from("which_call.fv:20"))));
  EXPECT_THAT(finding.notes, Contains(HasSubstr("(called from line 20")));
  for (const Diagram::Step& step : finding.diagram.steps) EXPECT_NE(step.site.calls, "");
}

class Explanations : public InFolder {};

TEST_F(Explanations, GiveTheCallsThatLeadIntoAnImportedFile) {
  write("parts.fv", "fn await(flag) {\n  wait(flag >= 1)\n}\nfn finish(flag) {\n  await(flag)\n}\n");
  const results::Case result = run("import \"parts.fv\"\nkernel k() {\n  counter c\n  finish(c)\n}\n");
  ASSERT_EQ(result.input_error, "");
  const Site site = result.stages.at(0).findings.at(0).finding.sites.at(0);
  EXPECT_THAT(site.file, EndsWith("parts.fv"));
  EXPECT_THAT(site.calls, AllOf(HasSubstr("parts.fv:5, "), EndsWith("k.fv:4")));
}

TEST_F(Explanations, FailEveryStuckRankAndNoOther) {
  constexpr int kRanks = 14;
  const results::Case result =
      run("kernel k() {\n  counter c\n  if rank > 0 { wait(c >= 1) }\n}\n", "", {}, kRanks);
  const std::vector<results::Verdict>& verdicts = result.stages.at(0).rank_verdicts;
  ASSERT_EQ(verdicts.size(), kRanks);
  EXPECT_NE(verdicts[0], results::Verdict::kFail);
  EXPECT_EQ(std::ranges::count(verdicts, results::Verdict::kFail), kRanks - 1);
}

// The race is real, but the read is meant to get the old zeros, as it does in the run.
TEST_F(Explanations, GiveNoHelpThatSpoilsRightOutputs) {
  const std::string kernel = R"(launches 1
kernel k(in x: f32[4], out y: f32[4]) {
  window w: f32[4] = 0
  put(x, w @ (rank + 1) % ranks)
  y[:] = w + x
}
)";
  const auto notes_with = [&](const std::string& reference) {
    return run(kernel + reference).stages.at(0).findings.at(0).finding.notes;
  };
  EXPECT_THAT(notes_with("reference { y[:] = x }"), Each(Not(StartsWith("help:"))));
  EXPECT_THAT(notes_with("reference { y[:] = x + all_gather(x)[(rank - 1) % ranks] }"),
              Contains("help: put a `barrier` before line 5"));
}

}  // namespace
}  // namespace flowverify::verify
