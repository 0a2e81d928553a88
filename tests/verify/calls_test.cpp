#include <gmock/gmock.h>

#include "frontend/fv/compile.h"
#include "verify/harness.h"
#include "verify/stage_checker.h"

namespace flowverify::verify {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// A kernel whose code is the body of one call, with the output t. Its own output never shows what t holds.
std::shared_ptr<const ir::Program> call_of(const std::string& code, const std::string& sizes) {
  const std::string text = "kernel k(in x: f32[4, 4096], out y: f32[1]) {\n  t = empty(f32[" + sizes +
                           "])\n  " + code + "\n  y[:] = 1\n}";
  ir::Program program = fv::compile(text, "k.fv", {}).kernel;
  const auto t = std::find_if(program.buffers.begin(), program.buffers.end(),
                              [](const ir::Buffer& one) { return one.name == "t"; });
  program.bodies.push_back(
      {"body", program.main, {{"t", static_cast<ir::BufferId>(t - program.buffers.begin())}}});
  program.main = {static_cast<ir::StatementId>(program.statements.size())};
  program.statements.push_back({ir::Call{static_cast<int32_t>(program.bodies.size()) - 1}});
  return std::make_shared<const ir::Program>(std::move(program));
}

results::Stage second_stage(const std::string& first, const std::string& second,
                            const std::string& sizes = "4, 2") {
  const cases::Plan plan{.protocol_only = true,
                         .arguments = {{.name = "x",
                                        .shape = {4, 4096},
                                        .start = cases::Plan::Argument::Start::kRandom,
                                        .distribution = {.a = -100, .b = 100}},
                                       {.name = "y", .shape = {1}}},
                         .stages = {{"first", 0}, {"second", 1}}};
  results::Stage result;
  fabric::run_in_process(1, [&](fabric::Fabric& fabric) {
    const cases::Case spec;
    const Options options;
    const cases::RankData data = cases::load_data(plan, fabric, options.max_steps);
    const Executor executor{fabric, data.inputs, options.max_steps};
    results::CaseData kept;
    StageChecker checker(spec, plan, options, data, executor, kept);
    checker.check("first", call_of(first, "4, 2"));
    result = checker.check("second", call_of(second, sizes)).result;
  });
  return result;
}

TEST(Calls, AFaultThatLaterCodeMasksIsCaught) {
  const results::Stage stage = second_stage("t[:] = x[:, 0:2]", "t[0:3] = x[0:3, 0:2]\n  t[3] = x[3, 0:4:2]");
  ASSERT_THAT(kinds_in(stage), ElementsAre("mismatch"));
  EXPECT_THAT(stage.findings[0].finding.message, HasSubstr("t[3, 1] on rank 0, as body() leaves it"));
  EXPECT_EQ(stage.findings[0].finding.sites.at(0).line, 4);
}

TEST(Calls, AMaskedWriteThatIsDroppedIsCaught) {
  const results::Stage stage = second_stage("t[:] = x[:, 0:2]", "t[0:3] = x[0:3, 0:2]");
  ASSERT_THAT(kinds_in(stage), ElementsAre("mismatch"));
  EXPECT_THAT(stage.findings[0].finding.message, HasSubstr("t[3, 0]"));
}

TEST(Calls, ACallThatNoLongerWritesAtAllIsCaught) {
  const results::Stage stage = second_stage("t[:] = x[:, 0:2]", "");
  ASSERT_THAT(kinds_in(stage), ElementsAre("mismatch"));
  EXPECT_THAT(stage.findings[0].finding.message, HasSubstr("is never written, but stage first writes it"));
}

TEST(Calls, APaddedOutputIsComparedByCoordinates) {
  const std::string first = "t[:] = x[:, 0:2]";
  EXPECT_THAT(kinds_in(second_stage(first, "t[:4, :3] = x[:, 0:3]", "5, 8")), IsEmpty());
  const results::Stage stage = second_stage(first, "t[:4, :3] = x[:, 0:3]\n  t[2, 1] = 500", "5, 8");
  ASSERT_THAT(kinds_in(stage), ElementsAre("mismatch"));
  EXPECT_THAT(stage.findings[0].finding.message, HasSubstr("t[2, 1] on rank 0, as body() leaves it, is 500"));
}

TEST(Calls, AnOutputWhoseElementsCannotBePairedIsUnchecked) {
  const results::Stage stage = second_stage("t[:] = x[:, 0:2]", "t[:] = 0", "3");
  EXPECT_EQ(stage.verdict, results::Verdict::kUnchecked);
  EXPECT_THAT(stage.why_unchecked, HasSubstr("writes t as [3]"));
}

TEST(Calls, ASumInOtherTilesIsNoFault) {
  const results::Stage stage = second_stage(
      "t[:, 0] = sum(x, axis=1)",
      "t[:, 0] = 0\n  for i in 0..64 { t[:, 0] = t[:, 0] + sum(x[:, i * 64:i * 64 + 64], axis=1) }");
  EXPECT_THAT(kinds_in(stage), IsEmpty());
  EXPECT_EQ(stage.comparisons.back().tensor, "t");
  EXPECT_GT(stage.comparisons.back().absolute.max, 1e-5);
}

TEST(Calls, NeverWrittenDataIsLeftOut) {
  EXPECT_THAT(kinds_in(second_stage("t[:] = empty(f32[4, 2]) + 1\n  t[0] = 5", "t[:] = 7\n  t[0] = 5")),
              IsEmpty());
}

}  // namespace
}  // namespace flowverify::verify
