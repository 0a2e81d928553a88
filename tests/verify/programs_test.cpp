// Runs every program that states its own findings in `# expect:` comments.

#include <gmock/gmock.h>

#include <set>

#include "base/file.h"
#include "cases/select_cases.h"
#include "frontend/fv/compile.h"
#include "verify/harness.h"
#include "verify/verdicts.h"

namespace flowverify::verify {
namespace {

const std::string kPrograms = FLOWVERIFY_SOURCE_DIR "/tests/programs/";

std::vector<std::string> program_files() {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(kPrograms)) {
    if (entry.path().extension() == ".fv" && !frontend::is_only_a_part(entry.path()))
      files.push_back(entry.path().lexically_relative(kPrograms));
  }
  std::sort(files.begin(), files.end());
  return files;
}

class ProgramFile : public ::testing::TestWithParam<std::string> {};

TEST_P(ProgramFile, FindsJustWhatItExpects) {
  const std::string path = kPrograms + GetParam();
  Options options{.selection = {.paths = {path}, .protocol_only = true}};
  const int ranks = cases::select_cases(options.selection, 4).at(0).ranks;
  const results::Case result = run_on(std::max(ranks, 1), options).cases.at(0);
  ASSERT_EQ(result.input_error, "");

  const auto expectations = fv::compile(read_text(path, limits::kTextBytes), path, {.ranks = ranks}).expected;
  std::vector<FindingKind> expected_kinds;
  expected_kinds.reserve(expectations.size());
  for (const fv::Expectation& expected : expectations) expected_kinds.push_back(expected.kind);
  std::set<std::pair<std::string_view, int>> found;
  for (const results::Judged& judged : result.stages.at(0).findings) {
    const Finding& finding = judged.finding;
    if (finding.kind == FindingKind::kRelaunch)
      continue;  // each shows one thing, in the launches that it names
    EXPECT_TRUE(is_expected(finding.kind, expected_kinds))
        << name_of(finding.kind) << ": " << finding.message;
    found.emplace(name_of(finding.kind), 0);
    for (const Site& site : finding.sites) found.emplace(name_of(finding.kind), site.line);
  }
  for (const fv::Expectation& expected : expectations) {
    EXPECT_THAT(found, ::testing::Contains(std::pair(name_of(expected.kind), expected.line)));
  }
}

INSTANTIATE_TEST_SUITE_P(Each, ProgramFile, ::testing::ValuesIn(program_files()), [](const auto& file) {
  std::string name = file.param;
  std::replace_if(
      name.begin(), name.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
});

TEST(FaultyExamples, EachIsInTheSuiteAndFailsAsItSays) {
  const std::string folder = FLOWVERIFY_SOURCE_DIR "/configs/faulty";
  std::set<std::string> listed{"flowverify"};
  for (const results::Case& result : run_on(4, {.selection = {.paths = {folder}}}).cases) {
    EXPECT_EQ(result.verdict, results::Verdict::kPass) << result.name;
    EXPECT_EQ(result.first_bad_stage, "source") << result.name;
    listed.insert(result.name);
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    EXPECT_THAT(listed, ::testing::Contains(entry.path().stem().string()));
  }
}

}  // namespace
}  // namespace flowverify::verify
