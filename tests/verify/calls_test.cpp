#include <gmock/gmock.h>

#include <array>

#include "frontend/fv/compile.h"
#include "verify/harness.h"
#include "verify/stage_checker.h"

namespace flowverify::verify {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// A kernel whose code is the body of one call, with the output t and perhaps u. Its own output never shows
// what they hold.
std::shared_ptr<const ir::Program> call_of(const std::string& code, const std::string& type,
                                           bool is_scratch = false) {
  const std::string text = "kernel k(in x: f32[4, 4096], out y: f32[1]) {\n  t = empty(" + type + ")\n  " +
                           code + "\n  y[:] = 1\n}";
  ir::Program program = fv::compile(text, "k.fv", {}).kernel;
  std::vector<ir::Body::Output> outputs;
  for (ir::BufferId buffer = 0; buffer < std::ssize(program.buffers); ++buffer) {
    const std::string& name = program.buffers[buffer].name;
    if (name == "t" || name == "u") outputs.push_back({name, buffer, is_scratch});
  }
  program.bodies.push_back({"body", program.main, outputs});
  program.main = {static_cast<ir::StatementId>(program.statements.size())};
  program.statements.push_back({ir::Call{static_cast<int32_t>(program.bodies.size()) - 1}});
  return std::make_shared<const ir::Program>(std::move(program));
}

results::Stage last_stage(const std::vector<std::shared_ptr<const ir::Program>>& programs) {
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
    constexpr std::array kNames{"first", "second", "third"};
    for (size_t i = 0; i < programs.size(); ++i) result = checker.check(kNames.at(i), programs[i]).result;
  });
  return result;
}

results::Stage second_stage(const std::string& first, const std::string& second,
                            const std::string& sizes = "4, 2") {
  return last_stage({call_of(first, "f32[4, 2]"), call_of(second, "f32[" + sizes + "]")});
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

TEST(Calls, AStoreToScratchMayBeDroppedButNotChanged) {
  const auto first = call_of("t[:] = x[:, 0:2]", "f32[4, 2]", true);
  EXPECT_THAT(kinds_in(last_stage({first, call_of("", "f32[4, 2]", true)})), IsEmpty());
  EXPECT_THAT(kinds_in(last_stage({first, call_of("t[0] = x[0, 0:2]", "f32[4, 2]", true)})), IsEmpty());
  EXPECT_THAT(kinds_in(last_stage({first, call_of("t[0] = 500", "f32[4, 2]", true)})),
              ElementsAre("mismatch"));
}

// The call writes 128 integers to t, and their sum and a bias to u.
std::shared_ptr<const ir::Program> quantised(const std::string& change, int bias = 0,
                                             const std::string& type = "i8") {
  return call_of("t[:] = 10\n  " + change + "\n  u = empty(i32[1])\n  u[:] = sum(cast(t, dtype=i32)) + " +
                     std::to_string(bias),
                 type + "[128]");
}

TEST(Calls, AFewQuantisedValuesMayMoveByOneStep) {
  EXPECT_THAT(kinds_in(last_stage({quantised(""), quantised("t[3:5] = 11")})), IsEmpty());
  for (const auto& wrong :
       {quantised("t[3] = 12"), quantised("t[3:6] = 11"), quantised("t[3] = 11", 100), quantised("", 1)}) {
    EXPECT_THAT(kinds_in(last_stage({quantised(""), wrong})), ElementsAre("mismatch"));
  }
  EXPECT_THAT(kinds_in(last_stage({quantised("", 0, "i32"), quantised("t[3] = 11", 0, "i32")})),
              ElementsAre("mismatch"));
}

TEST(Calls, AStageThatQuantisedInAnotherWayIsWhatLaterOnesAreHeldTo) {
  const results::Stage stage = last_stage({quantised(""), quantised("t[3] = 11"), quantised("t[3] = 11", 1)});
  ASSERT_THAT(kinds_in(stage), ElementsAre("mismatch"));
  EXPECT_THAT(stage.findings[0].finding.message, HasSubstr("is 1282, but stage second has 1281"));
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
