#include "cli/default_case.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <deque>
#include <filesystem>
#include <optional>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "cases/case_file.h"
#include "cli/installation.h"
#include "frontend/front_end.h"
#include "report/escape.h"
#include "report/recognise.h"
#include "verify/shell_command.h"

namespace flowverify::cli {
namespace {

namespace fs = std::filesystem;

// Something which suggests that the user has cases of their own.
struct Clue {
  fs::path path;
  std::string_view what;
  bool is_case = true;  // naming it would run it
};

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

std::string letters_of(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return std::isalpha(letter) == 0; });
  return text;
}

// Such as FlowVerify.toml, flow_verify.toml, .flowverify.toml, flowverify.yaml or flowverify.toml.txt.
bool is_near_suite_name(const fs::path& path) {
  // What else is named after the product: its outputs, its package, and scripts and notes about it.
  constexpr std::array kOtherUses{".h5", ".html", ".xml", ".csv", ".log", ".out", ".err",   ".deb",   ".whl",
                                  ".h",  ".cpp",  ".py",  ".sh",  ".md",  ".pc",  ".cmake", ".sbatch"};
  const fs::path name = lower_case(path.filename());
  if (std::ranges::count(kOtherUses, name.extension()) > 0) return false;
  const std::string letters = letters_of(name);
  const std::string stem = letters_of(name.string().substr(0, name.string().find('.', 1)));
  const auto is_near = [](const std::string& word, std::string_view wanted) {
    return !did_you_mean(word, {wanted}).empty();
  };
  const bool is_alike = is_near(stem, "flowverify") || is_near(letters, "flowverifytoml") ||
                        (name.extension() == ".toml" && letters.find("flowverify") != std::string::npos);
  std::error_code ignored;
  return is_alike && !report::is_report(path) && !fs::equivalent(path, own_path(), ignored);
}

// A file with a mistake in it gives no case, but still has the words of one.
bool holds_cases(const fs::path& toml) {
  std::string text = "\n" + start_of_file(toml, size_t{1} << 20);
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\t'; });
  const auto has = [&](const std::string& words) { return text.find(words) != std::string::npos; };
  const auto has_top_key = [&](std::string_view key) {
    return text.find(fmt::format("\n{}=", key)) < text.find("\n[");
  };
  if (has("\n[[case]]") || has("\n[[waiver]]")) return true;
  for (const frontend::FrontEnd* front_end : frontend::front_ends()) {
    const std::string extension(front_end->extension);
    const bool quotes_a_kernel = !extension.empty() && (has(extension + '"') || has(extension + '\''));
    if (quotes_a_kernel || has_top_key(front_end->case_key)) return true;
  }
  // Other tools have an `include` too.
  return has_top_key("include") &&
         std::ranges::count(cases::read_cases(toml), false, &cases::Case::unread) > 0;
}

std::optional<Clue> clue_from(const fs::directory_entry& entry) {
  const fs::path& path = entry.path();
  const std::string extension = lower_case(path.extension());
  std::error_code ignored;
  if (entry.is_directory(ignored) || frontend::is_only_a_part(path)) return std::nullopt;
  const bool is_there = entry.is_regular_file(ignored) || entry.exists(ignored);
  if (const frontend::FrontEnd* front_end = frontend::front_end_for_extension(extension))
    return Clue{path, front_end->noun, is_there && path.extension() == extension};
  if (const frontend::FrontEnd* front_end = frontend::front_end_for_manifest(path.filename().native()))
    return Clue{path.parent_path(), front_end->noun, is_there};
  if (path.filename() == cases::kSuiteFile && is_there) return Clue{path, "a suite in another folder"};
  if (is_near_suite_name(path)) {
    if (!is_there) return Clue{path, "a link that leads nowhere", false};
    return Clue{path, "named almost like flowverify.toml", path.extension() == ".toml"};
  }
  if (extension == ".toml" && holds_cases(path))
    return Clue{path, "a file of cases", path.extension() == ".toml"};
  return std::nullopt;
}

// In a checkout of this project, its examples, tests and builds are not the user's cases.
bool is_part_of_the_project(const fs::path& folder) {
  constexpr std::array kProjectFolders{"bench", "configs", "docs", "python", "tests"};
  for (fs::path inner = folder; inner.has_relative_path(); inner = inner.parent_path()) {
    const std::string name = inner.filename();
    std::error_code ignored;
    if ((std::ranges::count(kProjectFolders, name) > 0 || name.starts_with("build")) &&
        fs::exists(inner.parent_path() / "include/flowverify/flowverify.h", ignored) &&
        fs::exists(inner.parent_path() / "configs" / cases::kSuiteFile, ignored)) {
      return true;
    }
  }
  return false;
}

bool may_hold_users_cases(const fs::path& folder) {
  std::error_code ignored;
  return folder.filename() != ".git" && !fs::exists(folder / "pyvenv.cfg", ignored) &&
         !folder.native().ends_with("/share/flowverify/configs") && !is_part_of_the_project(folder);
}

// Sorted, with TOML files first, since a suite is a better thing to suggest than one of its programs.
std::vector<fs::directory_entry> listing_of(const fs::path& folder, std::error_code& failure) {
  std::vector<fs::directory_entry> entries;
  for (fs::directory_iterator next(folder, failure); !failure && next != end(next); next.increment(failure))
    entries.push_back(*next);
  std::sort(entries.begin(), entries.end());
  std::stable_partition(entries.begin(), entries.end(),
                        [](const fs::directory_entry& entry) { return entry.path().extension() == ".toml"; });
  return entries;
}

// Looks below the working folder, and then in the rest of its repository. The nearest folders come first. The
// search is bounded, since it may start in a home folder.
std::optional<Clue> clue_in_tree(const fs::path& here) {
  constexpr size_t kMostEntries = 50'000;
  const std::optional<fs::path> repository = repository_of(here);
  size_t entries_seen = 0;
  std::set<fs::path> folders_seen;  // links may lead round in a circle
  for (const fs::path& top : {here, repository.value_or(here)}) {
    for (std::deque<fs::path> folders{top}; !folders.empty(); folders.pop_front()) {
      std::error_code failure;
      if (!folders_seen.insert(fs::canonical(folders.front(), failure)).second) continue;
      if (entries_seen >= kMostEntries) {
        if (!repository) return std::nullopt;
        return Clue{*repository, "a repository that is too large to search for your cases", false};
      }
      const std::vector<fs::directory_entry> entries = listing_of(folders.front(), failure);
      if (failure && folders.front() == here)
        refuse("no case was named, and the working folder cannot be read: {}", failure.message());
      entries_seen += entries.size();
      for (const fs::directory_entry& entry : entries) {
        if (std::optional<Clue> clue = clue_from(entry)) return clue;
        if (entry.is_directory(failure) && may_hold_users_cases(entry.path()))
          folders.push_back(entry.path());
      }
    }
  }
  return std::nullopt;
}

// Outside a repository the folders above may be anyone's, as /tmp is, so only a suite counts there.
std::optional<Clue> suite_above(const fs::path& here) {
  if (repository_of(here)) return std::nullopt;
  for (fs::path folder = here; folder.has_relative_path();) {
    folder = folder.parent_path();
    std::error_code ignored;
    const fs::directory_entry suite(folder / cases::kSuiteFile, ignored);
    if (suite.exists(ignored) || suite.is_symlink(ignored)) return clue_from(suite);
  }
  return std::nullopt;
}

[[noreturn]] void refuse_to_guess(const Clue& clue, const fs::path& here, const std::string& command) {
  const std::string path = clue.path.lexically_relative(here);
  const auto running = [&](const std::string& file) {
    return report::printable(verify::shell_quoted(command) + " " +
                             verify::shell_quoted(verify::as_path(file)));
  };
  refuse(
      "no case was named and there is no ./{} to read, but {} is {}\n"
      "  {}\n"
      "  to run the shipped suite: {}",
      cases::kSuiteFile, report::printable(path), clue.what,
      clue.is_case ? "to run it: " + running(path) : "to run your own cases, name them: " + running("CASE"),
      running(shipped_suite()));
}

}  // namespace

DefaultCase choose_default_case(const std::string& command) {
  std::error_code ignored;
  if (fs::exists(cases::kSuiteFile, ignored))
    return {cases::kSuiteFile, fmt::format("no case was named: running ./{}\n", cases::kSuiteFile)};
  const fs::path here = destination_of(".");
  std::optional<Clue> clue = clue_in_tree(here);
  if (!clue) clue = suite_above(here);
  if (clue) refuse_to_guess(*clue, here, command);
  const std::string suite = shipped_suite();
  return {suite, fmt::format("no case was named: running the shipped suite, {}\n", report::printable(suite))};
}

}  // namespace flowverify::cli
