#include "cases/case_file.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "cases/fixtures.h"
#include "cases/plan.h"
#include "cases/select_cases.h"

namespace flowverify::cases {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

using CaseFile = FolderTest;

std::vector<std::string> names_in(const std::vector<Case>& cases) {
  std::vector<std::string> names;
  names.reserve(cases.size());
  for (const Case& spec : cases) names.push_back(spec.name + spec.error);
  return names;
}

TEST_F(CaseFile, SweepsMultiplyAndNameWhatVaries) {
  const std::string file = write("s.toml", "program = 'k.fv'\nranks = [2, 4]\n[params]\nN = [1, 0.5]\nM = 3");
  EXPECT_THAT(names_in(read_cases(file)),
              ElementsAre("s-ranks=2-N=1", "s-ranks=2-N=0.5", "s-ranks=4-N=1", "s-ranks=4-N=0.5"));
  EXPECT_THAT(names_in(read_cases(file, {.parameters = {{"N", int64_t{7}}}})),
              ElementsAre("s-ranks=2", "s-ranks=4"));
}

TEST_F(CaseFile, ASuiteHandsItsDefaultsDown) {
  write("more/b.fv", "");
  write("more/a.fv", "");
  write("more/own.toml", "program = 'a.fv'\nseed = 2");
  const auto cases = read_cases(write("s.toml", R"(seed = 7
include = ["more/*.fv", "more/own.toml"]
[[case]]
program = "more/a.fv"
[[case]]
name = "last"
program = "k.fv"
seed = 9)"));
  ASSERT_THAT(names_in(cases), ElementsAre("a", "b", "own", "a-2", "last"));
  EXPECT_THAT((std::vector{cases[0].seed, cases[2].seed, cases[3].seed, cases[4].seed}),
              ElementsAre(7, 2, 7, 9));
  EXPECT_EQ(cases[2].source.path, path("more/a.fv"));
}

TEST_F(CaseFile, APatternPassesOverFilesOfFunctions) {
  write("parts.fv", "fn f() { quiet }");
  write("k.fv", "import 'parts.fv'\nkernel k() { f() }");
  EXPECT_THAT(names_in(select_cases({.paths = {write("s.toml", "include = ['*.fv']")}}, 2)),
              ElementsAre("k"));
}

TEST_F(CaseFile, TheCommandLineWinsOnSchedules) {
  const auto search = [](const Selection& selection) {
    const Plan plan = open_case(select_cases(selection, 2).at(0), compare::Rule::kEveryElement).plan;
    return std::pair(plan.schedules, plan.sample);
  };
  const std::string program = write("k.fv", kShift);
  const std::string file = write("k.toml", "program = 'k.fv'\nschedules = 9\nsample = true");
  EXPECT_THAT(search({.paths = {program}}), testing::Pair(64, false));
  EXPECT_THAT(search({.paths = {program}, .sample = true}), testing::Pair(64, true));
  EXPECT_THAT(search({.paths = {file}}), testing::Pair(9, true));
  EXPECT_THAT(search({.paths = {file}, .schedules = 2}), testing::Pair(2, true));
  EXPECT_THAT(read_cases(write("k.toml", "program = 'k.fv'\nschedules = 0")).at(0).error,
              HasSubstr("schedules"));
}

TEST_F(CaseFile, BadKeysAndValuesAreNamedWithTheirPlace) {
  const std::vector<std::pair<std::string, std::string>> refusals{
      {"rank = 4", "bad.toml:2:8: unknown key 'rank'; did you mean 'ranks'?"},
      {"[tolerance]\nrtoll = 1", "unknown key 'rtoll' in 'tolerance'; did you mean 'rtol'?"},
      {"[[case]]\nexpects = []", "did you mean 'expect'?"},
      {"inputs.x = { distribution = 'normall' }", "did you mean 'normal'?"},
      {"inputs.x = { distribution = 'normal', low = 1 }", "'normal' takes no 'low'"},
      {"expect = ['racy']", "did you mean 'race'?"},
      {"expect = ['unsupported']", "cannot be expected or waived"},
      {"ranks = 0", "'ranks' must be a whole number from 1 to"},
      {"ranks = []", "'ranks' is an empty list"},
      {"tolerance.atol = nan", "'atol' must be 0 or more"},
      {"params.N = 'eight'", "'N' must be a number"},
      {"groups.row = [[0, 1], [1, 2]]", "has rank 1 twice"},
      {"groups.row = [[0, 2]]", "lacks rank 1"},
      {"[[waiver]]\nkind = 'race'", "needs a 'kind' and a 'reason'"},
      {"recording = 'r'", "either a 'program', a 'recording' or a 'triton'"},
      {"ranks = = 2", "bad.toml:2:9"},
      {"x = " + std::string(100'000, '['), "bad.toml:2:"},
  };
  for (const auto& [keys, message] : refusals) {
    const auto cases = read_cases(write("bad.toml", "program = 'k.fv'\n" + keys));
    ASSERT_EQ(cases.size(), 1) << keys;
    EXPECT_THAT(cases[0].error, HasSubstr(message));
  }
}

TEST_F(CaseFile, EndlessFilesAreRefused) {
  EXPECT_THAT(read_cases(write("a.toml", "include = 'a.toml'"))[0].error, HasSubstr("includes itself"));
  std::string sweeps = "program = 'k.fv'\n[params]\n";
  std::string deep_key;
  for (int i = 0; i < 40; ++i) {
    sweeps += fmt::format("P{} = [1, 2]\n", i);
    write(fmt::format("{}.toml", i), fmt::format("include = ['{0}.toml', '{0}.toml']", i + 1));
  }
  for (int i = 0; i < 100'000; ++i) deep_key += "a.";
  EXPECT_THAT(read_cases(write("b.toml", sweeps))[0].error, HasSubstr("more than 10000 cases"));
  EXPECT_THAT(read_cases(write("c.toml", deep_key + "a = 1"))[0].error, HasSubstr("at most 200 parts"));
  write("40.toml", sweeps.substr(0, sweeps.find("P7")));
  EXPECT_THAT(names_in(read_cases(path("0.toml"))), ElementsAre(HasSubstr("more than 10000 cases")));
}

TEST_F(CaseFile, ProgramsSurviveBeingStored) {
  const Case spec{.source = {frontend::front_end_for_extension(".fv"), "a \"b\"/k.fv", {"/t.fv"}},
                  .ranks = 2,
                  .parameters = {{"E", 0.1}, {"N", int64_t{1} << 60}, {"W", 2.0}},
                  .groups = {{"row", {{1}, {0}}}}};
  const Case stored = programs_from_toml(programs_as_toml(spec));
  EXPECT_EQ(stored.source.front_end, spec.source.front_end);
  EXPECT_EQ(stored.source.path, spec.source.path);
  EXPECT_EQ(stored.source.later_stages, spec.source.later_stages);
  EXPECT_EQ(stored.groups.at(0).parts, spec.groups[0].parts);
  for (size_t i = 0; i < 3; ++i) EXPECT_TRUE(stored.parameters.at(i).value == spec.parameters[i].value);
}

TEST_F(CaseFile, AStoredCaseWithNoKernelIsRefused) {
  EXPECT_THAT([] { programs_from_toml("ranks = 2"); },
              ThrowsMessage<InputError>(HasSubstr("a case needs either")));
}

TEST_F(CaseFile, APathThatNoFrontEndReadsIsToldWhatWouldDo) {
  EXPECT_THAT(
      read_cases(write("folder/kernel", ""))[0].error,
      HasSubstr("a case is a .fv file, a .toml file, a recording's folder or a Triton recording's folder"));
  EXPECT_THAT(read_cases(path("folder"))[0].error,
              HasSubstr("holds no recording.json, no triton.json and no flowverify.toml"));
}

TEST_F(CaseFile, ACaseTakesTheMostRanksThatItAllows) {
  const Selection selection{.paths = {write("k.fv", "require ranks % 4 == 0\n" + kShift)}};
  EXPECT_EQ(select_cases(selection, 11)[0].ranks, 8);
  EXPECT_EQ(select_cases(selection, 3)[0].ranks, 4);
}

TEST_F(CaseFile, AnOptionThatFitsNoCaseIsRefused) {
  const std::vector<std::string> paths{write("shift.fv", kShift), write("other.fv", "kernel k() {}")};
  const auto refused = [](const Selection& selection, const std::string& message) {
    EXPECT_THAT([&] { select_cases(selection, 2); }, ThrowsMessage<InputError>(HasSubstr(message)));
  };
  refused({.paths = paths, .cases = {"shfit"}}, "did you mean 'shift'?");
  refused({.paths = paths, .stages = {"sourse"}}, "did you mean 'source'?");
  refused({.paths = paths, .parameters = {{"Q", 1.0}}}, "no case has the parameter 'Q'");
  EXPECT_THAT(names_in(select_cases({.paths = paths, .cases = {"o*"}}, 2)), ElementsAre("other"));
  const auto cases = select_cases({.paths = paths, .parameters = {{"N", int64_t{3}}}}, 2);
  EXPECT_EQ(cases[0].parameters.size(), 1);
  EXPECT_EQ(cases[1].parameters.size(), 0);
}

}  // namespace
}  // namespace flowverify::cases
