// Runs each line such as `# case: ranks=4 FAULT=1 expect=race|deadlock` of the .fv files under tests/, whose
// home is tests/answers. It gives the ranks, any parameters, and the right answers: a verdict, `refused`, or
// a kind of finding.

#include <gmock/gmock.h>

#include <set>
#include <sstream>

#include "verify/harness.h"

namespace flowverify::verify {
namespace {

const std::string kTests = FLOWVERIFY_SOURCE_DIR "/tests/";

struct CaseLine {
  std::string file;
  int number = 0;
  std::string settings;
};

std::ostream& operator<<(std::ostream& out, const CaseLine& line) {
  return out << line.file << ":" << line.settings;
}

std::vector<CaseLine> case_lines() {
  const std::string start = "# case:";
  std::vector<CaseLine> lines;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(kTests)) {
    if (entry.path().extension() != ".fv") continue;
    std::ifstream file(entry.path());
    int number = 1;
    for (std::string line; std::getline(file, line); ++number) {
      if (line.starts_with(start))
        lines.push_back({entry.path().lexically_relative(kTests), number, line.substr(start.size())});
    }
  }
  return lines;
}

// A failure counts only by the kinds of its findings, so that a case cannot fail for the wrong reason.
std::set<std::string> answers_of(const results::Case& result) {
  if (!result.input_error.empty()) return {"refused"};
  const std::vector<std::string> kinds = kinds_in(result.stages.at(0));
  std::set<std::string> answers(kinds.begin(), kinds.end());
  if (result.verdict != results::Verdict::kFail) answers.emplace(name_of(result.verdict));
  return answers;
}

class StatedCase : public ::testing::TestWithParam<CaseLine> {};

TEST_P(StatedCase, GetsItsAnswer) {
  Options options{.selection = {.paths = {kTests + GetParam().file}}};
  int ranks = 0;
  std::vector<std::string> right;
  std::istringstream words(GetParam().settings);
  for (std::string name, value; std::getline(words >> std::ws, name, '=') && words >> value;) {
    if (name == "ranks") {
      ranks = std::stoi(value);
    } else if (name == "expect") {
      std::istringstream choices(value);
      for (std::string choice; std::getline(choices, choice, '|');) right.push_back(choice);
    } else if (value.find('.') != std::string::npos) {
      options.selection.parameters.push_back({name, std::stod(value)});
    } else {
      options.selection.parameters.push_back({name, int64_t{std::stoll(value)}});
    }
  }
  const results::Case result = run_on(ranks, options).cases.at(0);
  EXPECT_THAT(answers_of(result), ::testing::Contains(::testing::AnyOfArray(right))) << result.input_error;
}

INSTANTIATE_TEST_SUITE_P(Each, StatedCase, ::testing::ValuesIn(case_lines()), [](const auto& line) {
  return std::filesystem::path(line.param.file).stem().string() + "_" + std::to_string(line.param.number);
});

}  // namespace
}  // namespace flowverify::verify
