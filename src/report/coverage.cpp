#include "report/coverage.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "report/digest.h"
#include "report/escape.h"

namespace flowverify::report {
namespace {

using CoveredBranch = results::Coverage::Branch;

// Lines that never ran, with none between them that did.
struct Stretch {
  std::string_view file;
  int32_t first = 0;
  int32_t last = 0;
  bool left_out = false;
  std::vector<std::string> does;
  bool explained = false;  // by a branch
};

std::vector<std::string> words_of(std::string_view list) {
  const std::string lines = replace_all(std::string(list), ", ", "\n");
  const std::vector<std::string_view> words = split_lines(lines);
  return {words.begin(), words.end()};
}

// "signal", "signal and put" or "signal, wait and put".
std::string in_words(const std::vector<std::string>& words) {
  std::string text;
  for (size_t i = 0; i < words.size(); ++i)
    text += (i == 0 ? "" : i + 1 < words.size() ? ", " : " and ") + words[i];
  return text;
}

std::vector<Stretch> stretches_of(const results::Coverage& coverage) {
  std::vector<Stretch> stretches;
  bool is_open = false;
  for (const results::Coverage::Line& line : coverage.lines) {
    is_open = is_open && stretches.back().file == line.file && stretches.back().left_out == line.left_out;
    if (line.runs == 0 && !is_open) stretches.push_back({line.file, line.line, line.line, line.left_out});
    is_open = line.runs == 0;
    if (!is_open) continue;
    Stretch& stretch = stretches.back();
    stretch.last = line.line;
    for (std::string& word : words_of(line.does)) {
      if (std::ranges::find(stretch.does, word) == stretch.does.end())
        stretch.does.push_back(std::move(word));
    }
  }
  return stretches;
}

Stretch* stretch_at(std::vector<Stretch>& stretches, std::string_view file, int32_t line) {
  const auto end_of = [](const Stretch& stretch) { return std::pair(stretch.file, stretch.last); };
  const auto found = std::ranges::lower_bound(stretches, std::pair(file, line), {}, end_of);
  return found != stretches.end() && found->file == file && found->first <= line ? &*found : nullptr;
}

std::string lines_of(const Stretch& stretch) {
  return stretch.first == stretch.last ? fmt::format("line {}", stretch.first)
                                       : fmt::format("lines {}-{}", stretch.first, stretch.last);
}

std::optional<Gap> gap_at(const CoveredBranch& branch, std::vector<Stretch>& stretches) {
  const bool is_loop = branch.kind == CoveredBranch::Kind::kLoop;
  const bool was_taken = branch.taken.times > 0;
  if (was_taken ? is_loop || branch.skipped.times > 0 : branch.skipped.times == 0) return std::nullopt;
  const results::Coverage::Way& missed = was_taken ? branch.skipped : branch.taken;
  const results::Coverage::Way& gone = was_taken ? branch.taken : branch.skipped;

  Gap gap{.file = branch.file,
          .line = branch.line,
          .is_branch = true,
          .in_protocol = !missed.holds.empty() || !gone.holds.empty(),
          .constant = branch.constant,
          .message = is_loop     ? "never entered"
                     : was_taken ? "always true"
                                 : "never true"};
  if (branch.line == 0) gap.message.insert(0, "a branch on an unknown line was ");
  if (branch.constant) gap.message += " with these constants";
  if (!missed.holds.empty()) {
    gap.message += fmt::format(", so the {} that it guards never ran", in_words(words_of(missed.holds)));
    gap.misses_protocol = true;
  } else if (!gone.holds.empty()) {
    const std::vector<std::string> words = words_of(gone.holds);
    gap.message += fmt::format(", so the {} that it guards {} never skipped", in_words(words),
                               words.size() > 1 ? "were" : "was");
  }
  if (Stretch* stretch = stretch_at(stretches, branch.file, missed.line)) {
    stretch->explained = true;
    gap.first_missed = stretch->first;
    gap.last_missed = stretch->last;
    gap.misses_protocol = gap.misses_protocol || !stretch->does.empty();
    gap.in_protocol = gap.in_protocol || gap.misses_protocol;
    gap.message +=
        fmt::format(fmt::runtime(missed.holds.empty() ? "; {} never ran" : " ({})"), lines_of(*stretch));
  }
  return gap;
}

Gap gap_of(const Stretch& stretch) {
  Gap gap{.file = std::string(stretch.file),
          .line = stretch.first,
          .first_missed = stretch.first,
          .last_missed = stretch.last,
          .in_protocol = !stretch.does.empty(),
          .misses_protocol = !stretch.does.empty(),
          .constant = stretch.left_out,
          .message = lines_of(stretch) + " never ran"};
  if (stretch.left_out) gap.message += " with these constants";
  if (gap.in_protocol) gap.message += fmt::format(", nor did the {} there", in_words(stretch.does));
  return gap;
}

// "ring.fv:12, 40 and 3 more"
std::string places_of_constant_gaps(const std::vector<Gap>& gaps) {
  constexpr size_t kMostPlaces = 8;
  std::string text;
  const std::string* file = nullptr;
  size_t count = 0;
  for (const Gap& gap : gaps) {
    if (!gap.constant || ++count > kMostPlaces) continue;
    text += fmt::format("{}{}{}", file == nullptr ? "" : ", ",
                        file != nullptr && *file == gap.file ? "" : gap.file + ":", gap.line);
    file = &gap.file;
  }
  return count > kMostPlaces ? fmt::format("{} and {} more", text, count - kMostPlaces) : text;
}

std::string share_of(int64_t part, int64_t all, std::string_view one, std::string_view many) {
  if (part < all) return fmt::format("{} of {} {}", part, all, all == 1 ? one : many);
  return all == 1 ? fmt::format("the one {}", one) : fmt::format("all {} {}", all, many);
}

}  // namespace

std::vector<Gap> gaps_of(const results::Coverage& coverage) {
  std::vector<Stretch> stretches = stretches_of(coverage);
  std::vector<Gap> gaps;
  for (const CoveredBranch& branch : coverage.branches) {
    if (std::optional<Gap> gap = gap_at(branch, stretches)) gaps.push_back(std::move(*gap));
  }
  for (const Stretch& stretch : stretches) {
    if (!stretch.explained) gaps.push_back(gap_of(stretch));
  }
  std::ranges::stable_sort(gaps, {}, [](const Gap& gap) {
    return std::tuple(gap.is_minor(), !gap.in_protocol, gap.constant, !gap.misses_protocol,
                      std::string_view(gap.file), gap.line);
  });
  return gaps;
}

CoverageTotals totals_of(const results::Coverage& coverage) {
  CoverageTotals totals{.lines = std::ssize(coverage.lines)};
  for (const results::Coverage::Line& line : coverage.lines) totals.lines_run += line.runs > 0;
  for (const CoveredBranch& branch : coverage.branches) {
    const bool is_if = branch.kind == CoveredBranch::Kind::kIf;
    totals.branches += is_if ? 2 : 1;
    totals.branches_taken += (branch.taken.times > 0) + (is_if && branch.skipped.times > 0);
  }
  return totals;
}

int64_t runs_made(const results::Case& owner) {
  const auto has_run = [](const results::Stage& stage) { return stage.schedules.explored > 0; };
  return owner.exploration.runs + std::ranges::any_of(owner.stages, has_run);
}

std::string describe_runs(const results::Case& owner) {
  const CoverageTotals totals = totals_of(owner.coverage);
  const std::string& summary = owner.exploration.summary;
  if (totals.lines == 0 && summary.empty()) return "";
  std::string text = counted(runs_made(owner), "run");
  if (totals.lines > 0) text += " reached " + share_of(totals.lines_run, totals.lines, "line", "lines");
  if (totals.branches > 0)
    text += " and " + share_of(totals.branches_taken, totals.branches, "branch", "branches");
  return summary.empty() ? text : fmt::format("{}; {}", text, summary);
}

BriefGaps brief_gaps_of(const results::Case& owner, size_t most) {
  if (!owner.input_error.empty() || !owner.first_bad_stage.empty()) return {};
  BriefGaps brief{.listed = gaps_of(owner.coverage)};
  std::erase_if(brief.listed, [](const Gap& gap) { return gap.is_minor(); });
  if (std::ranges::count(brief.listed, true, &Gap::constant) > 1) {
    brief.rest.push_back("not covered with these constants: " + places_of_constant_gaps(brief.listed));
    std::erase_if(brief.listed, [](const Gap& gap) { return gap.constant; });
  }
  if (brief.listed.size() > most) {
    brief.rest.push_back(fmt::format("and {}; --html and --json list all",
                                     counted(static_cast<int64_t>(brief.listed.size() - most), "more gap")));
    brief.listed.resize(most);
  }
  return brief;
}

}  // namespace flowverify::report
