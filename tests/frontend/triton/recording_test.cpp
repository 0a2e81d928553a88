#include <gmock/gmock.h>

#include <array>
#include <cstring>

#include "base/error.h"
#include "check/analysis.h"
#include "frontend/triton/every_step.h"
#include "interp/run.h"

namespace flowverify::triton {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

std::unique_ptr<frontend::Kernel> every_step_with(const std::string& from = "", const std::string& to = "") {
  std::string text = file_of_every_step("triton.json");
  return open_every_step(text.replace(text.find(from), from.size(), to));
}

ir::Program program_at_stage(const frontend::Kernel& kernel, size_t stage) {
  return kernel.lower({.ranks = 2}).stages->advance_to(stage).value();
}

struct EveryStepRun {
  std::array<std::array<int32_t, 4>, 2> outputs{};
  std::vector<FindingKind> findings;
};

EveryStepRun run_every_step(const frontend::Kernel& kernel) {
  const ir::Program program = program_at_stage(kernel, 0);
  EveryStepRun run;
  std::vector<trace::Trace> traces(2);
  fabric::run_in_process(2, [&](fabric::Fabric& fabric) {
    constexpr std::array<int32_t, 4> kNumbers{1, 2, 3, 4};
    interp::Arguments arguments;
    for (const ir::TensorType& type : types_of_every_step())
      arguments.push_back(zero_tensor(type.type, type.shape));
    for (const int input : {0, 2}) std::memcpy(arguments[input].view.data, kNumbers.data(), sizeof kNumbers);
    traces[fabric.rank()] = interp::run(program, std::span(&arguments, 1), fabric, {}).trace;
    std::memcpy(run.outputs[fabric.rank()].data(), arguments[1].view.data, sizeof kNumbers);
  });
  for (const Finding& finding : check::analyse(program, traces)) run.findings.push_back(finding.kind);
  return run;
}

TEST(TritonRecording, EachKindOfStepDoesItsWorkInOrder) {
  const EveryStepRun run = run_every_step(*every_step_with());
  EXPECT_THAT(run.findings, IsEmpty());
  EXPECT_THAT(run.outputs, ElementsAre(ElementsAre(7, -8, 103, 104), ElementsAre(-8, 3, 5, 4)));
}

TEST(TritonRecording, AnOrderThatIsLeftOutIsARace) {
  for (const auto& [from, to] : {std::pair(R"("after": [0], )", ""),
                                 {R"(, "after": [2])", ""},
                                 {"[3000000004, -8]", "[3000000000, -8]"}}) {
    EXPECT_THAT(run_every_step(*every_step_with(from, to)).findings, testing::Contains(FindingKind::kRace))
        << from;
  }
}

TEST(TritonRecording, ABarrierThatOneRankMissesIsADeadlock) {
  EXPECT_THAT(run_every_step(*every_step_with("[1, 0]", "[1]")).findings,
              testing::Contains(FindingKind::kDeadlock));
}

TEST(TritonRecording, SaysWhichStagesAreNotModelledAndWhy) {
  const auto kernel = every_step_with();
  EXPECT_EQ(kernel->why_unmodelled(1), std::nullopt);
  EXPECT_EQ(kernel->why_unmodelled(2), "ttg.unheard_of in put is not modelled");
  EXPECT_EQ(kernel->why_unmodelled(3), "the pass changes the parameters of put");
  EXPECT_TRUE(kernel->is_recorded(3));
  EXPECT_FALSE(kernel->is_recorded(4));
}

TEST(TritonRecording, AStageThatIsNotModelledCannotBeRun) {
  const ir::Program program = program_at_stage(*every_step_with(), 2);
  ASSERT_THAT(program.unsupported, testing::Not(IsEmpty()));
  const ir::Unsupported& gap = program.unsupported.front();
  EXPECT_THAT(gap.what, HasSubstr("ttg.unheard_of"));
  EXPECT_EQ(program.files[gap.where.file], "kernel.py");
  EXPECT_EQ(gap.where.line, 2);
  EXPECT_EQ(program_at_stage(*every_step_with(), 3).unsupported.at(0).what,
            "a pass has changed the parameters of put");
}

TEST(TritonRecording, AStageWithTheSameFilesIsNotLoweredAgain) {
  const frontend::Lowered lowered = every_step_with()->lower({.ranks = 2});
  EXPECT_THAT(lowered.notes, ElementsAre("a note of the recorder"));
  EXPECT_TRUE(lowered.stages->advance_to(0));
  EXPECT_FALSE(lowered.stages->advance_to(1));
  EXPECT_FALSE(lowered.stages->changed_beyond_program());
  EXPECT_TRUE(lowered.stages->advance_to(2));
  EXPECT_THAT(lowered.stages->files_needed(),
              ElementsAre("kernels/plain.mlir", "kernels/unmodelled.mlir", "triton.json"));
}

TEST(TritonRecording, RefusesMoreLaunchesThanItHolds) {
  const frontend::Settings settings{.ranks = 2, .launches = 2};
  EXPECT_THAT([&] { every_step_with()->lower(settings); },
              ThrowsMessage<InputError>(HasSubstr("2 launches were asked for, but it holds only 1")));
}

TEST(TritonRecording, RefusesAMalformedManifestAtItsPlace) {
  const std::vector<std::array<std::string, 3>> edits{
      {R"("version": 1)", R"("version": 2)", "version: this program reads version 1, not 2"},
      {R"("ranks": 2)", R"("ranks": 3)", "streams: there are 2 lists for 3 ranks"},
      {R"("idle")", R"("source")", "stages[1]: 'source' comes twice"},
      {R"("zeroed")", R"("zerod")", "allocations[1].zerod: unknown key"},
      {R"("address": 4000000000)", R"("address": 3000000012)", "allocations[1]: its addresses overlap"},
      {R"("address": 3000000000)", R"("address": 16)", "allocations[0].address: 16 is not from 2147483648"},
      {R"("i32")", R"("i4")", "allocations[0].type: an element of i4 has no address"},
      {"[4]", "[0, 4000000000, 4000000000]", "allocations[0].shape: the limit is"},
      {R"("bytes": 16)", R"("bytes": 20)", "multicasts[0].members[0]: no allocation holds 20 bytes"},
      {R"("op": "join")", R"("op": "nap")", "launches[0].steps[0][4].op: 'nap' is no kind of step"},
      {R"("stream": 1)", R"("stream": 2)", "launches[0].steps[0][1].stream: there is no stream 2"},
      {R"("after": [0])", R"("after": [1])", "launches[0].steps[0][1].after[0]: there is no earlier step 1"},
      {R"("kernel": 0)", R"("kernel": 1)", "launches[0].steps[0][1].kernel: there is no kernel 1"},
      {"[1, 1, 1]", "[65536, 65536, 1]", "launches[0].steps[0][1].grid: the limit is 2147483647 programs"},
      {"[3000000000, 7]", "[7]", "launches[0].steps[0][1]: there are 1 arguments for 2 parameters"},
      {R"("strides": [1])", R"("strides": [])",
       "launches[0].steps[0][0].to.strides: there are 0 for 1 dimensions"},
      {R"("strides": [1])", R"("strides": [9000000000000000])",
       "launches[0].steps[0][0].to: it ends past the last"},
      {R"("argument": "x")", R"("argument": "y")", "launches[0].steps[0][0].argument: 'y' is an output"},
      {R"("argument": "x")", R"("argument": "table")",
       "launches[0].steps[0][0]: the view is i32[4], but 'table' is u8[16]"},
      {R"("offset": 8)", R"("offset": 9)", "launches[0].steps[1][2]: it needs a list of 17 bytes"},
      {R"("ranks": [0, 1])", R"("ranks": [1])",
       "launches[0].steps[0][3].ranks: rank 0 is not in its own barrier"},
      {R"("add")", R"("negative")", "launches[0].steps[0][5]: negative cannot have 2 inputs and 1 outputs"},
      {R"([2], "strides": [1]},)", R"([3], "strides": [1]},)", "launches[0].steps[0][5]: add: "},
      {R"("add",)", R"("add", "attributes": {"axis": 0},)",
       "launches[0].steps[0][5].attributes.axis: add has no such"},
      {R"("bytes": 4)", R"("bytes": 3)", "launches[0].steps[0][6].bytes: a word has 1, 2, 4 or 8 bytes"},
      {R"("==")", R"("=")", "launches[0].steps[1][3].comparison: '=' is not one of >=, ==, !=, <=, >, <"},
      {R"([], "strides": [])", R"([2], "strides": [1])",
       "launches[0].steps[1][4]: the shape [2] cannot be broadcast to [1]"},
  };
  for (const auto& edit : edits) {
    EXPECT_THAT([&] { program_at_stage(*every_step_with(edit[0], edit[1]), 0); },
                ThrowsMessage<InputError>(testing::StartsWith("folder/triton.json: " + edit[2])));
  }
}

TEST(TritonRecording, ReadsNoKernelFromOutsideItsFolder) {
  EXPECT_THAT([] { program_at_stage(*every_step_with("kernels/plain.mlir", "../every_step.h"), 0); },
              ThrowsMessage<InputError>(HasSubstr("leads outside the recording")));
}

}  // namespace
}  // namespace flowverify::triton
