// Runs each line such as `# case: ranks=4 FAULT=1 expect=race|deadlock` of the .fv files under tests/ and
// configs/, whose home is tests/answers. It gives the ranks, any parameters, and the right answers: a
// verdict, `refused`, or a kind of finding. It may give `schedules=N` and `sample=1` for the search, and then
// `explored=N` for how many were run. A last word `proved` says that one run must be enough.

#include <gmock/gmock.h>

#include <set>
#include <sstream>

#include "base/environment.h"
#include "verify/harness.h"

namespace flowverify::verify {
namespace {

const std::string kSources = FLOWVERIFY_SOURCE_DIR "/";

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
  std::set<std::filesystem::path> paths;
  for (const char* folder : {"tests", "configs"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(kSources + folder)) {
      if (entry.path().extension() == ".fv") paths.insert(entry.path());
    }
  }
  for (const std::filesystem::path& path : paths) {
    std::ifstream file(path);
    int number = 1;
    for (std::string line; std::getline(file, line); ++number) {
      if (line.starts_with(start))
        lines.push_back({path.lexically_relative(kSources), number, line.substr(start.size())});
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
  Options options{.selection = {.paths = {kSources + GetParam().file}}};
  // A slow build may shorten the search for a trigger, and then leaves explaining to the tests of that.
  if (const std::string runs = environment("FLOWVERIFY_EXPLORE"); !runs.empty()) {
    options.selection.explore = std::stoll(runs);
    options.explains = false;
  }
  int ranks = 0;
  int64_t explored = GetParam().settings.ends_with(" proved") ? 1 : 0;
  std::vector<std::string> right;
  std::istringstream words(GetParam().settings);
  for (std::string name, value; std::getline(words >> std::ws, name, '=') && words >> value;) {
    if (name == "ranks") {
      ranks = std::stoi(value);
    } else if (name == "explored") {
      explored = std::stoll(value);
    } else if (name == "schedules") {
      options.selection.schedules = std::stoll(value);
    } else if (name == "sample") {
      options.selection.sample = value == "1";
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
  if (explored > 0) {
    EXPECT_EQ(result.stages.at(0).schedules.explored, explored);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, StatedCase, ::testing::ValuesIn(case_lines()), [](const auto& line) {
  const std::filesystem::path path(line.param.file);
  return path.parent_path().filename().string() + "_" + path.stem().string() + "_" +
         std::to_string(line.param.number);
});

}  // namespace
}  // namespace flowverify::verify
