#include "report/page_coverage.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "report/coverage.h"
#include "report/escape.h"

namespace flowverify::report {
namespace {

constexpr int kLinesAroundMark = 3;
constexpr size_t kMostLineBytes = 400;

struct LineMark {
  int64_t runs = -1;  // it has no count
  std::string_view kind;
  std::vector<std::string> notes;
};
using LineMarks = std::map<std::pair<std::string_view, int64_t>, LineMark>;

LineMarks marks_of(const results::Coverage& coverage, const std::vector<Gap>& gaps) {
  LineMarks marks;
  for (const results::Coverage::Line& line : coverage.lines)
    marks[{line.file, line.line}] = {line.runs, line.runs > 0 ? "ran" : line.left_out ? "left-out" : "never"};
  for (const Gap& gap : gaps) {
    if (!gap.is_branch || gap.line == 0) continue;
    LineMark& mark = marks[{gap.file, gap.line}];
    mark.kind = "one-way";
    mark.notes.push_back(printable(gap.message));
  }
  return marks;
}

std::set<LineMarks::key_type> lines_around(const LineMarks& marks, bool only_gaps) {
  std::set<LineMarks::key_type> lines;
  for (const auto& [place, mark] : marks) {
    if (only_gaps && mark.kind == "ran") continue;
    for (int away = -kLinesAroundMark; away <= kLinesAroundMark; ++away)
      lines.insert({place.first, place.second + away});
  }
  return lines;
}

std::string code_of(std::string_view line) {
  return printable(shortened(replace_all(std::string(line), "\t", "    "), kMostLineBytes));
}

}  // namespace

nlohmann::ordered_json coverage_data(const results::Coverage& coverage, const Sources& sources, size_t rows) {
  using Data = nlohmann::ordered_json;
  if (coverage.lines.empty()) return {};
  const std::vector<Gap> gaps = gaps_of(coverage);
  Data listed = Data::array();
  for (const Gap& gap : std::span(gaps).first(std::min(gaps.size(), rows / 16 + 1))) {
    listed.push_back({{"place", printable(place_of({0, gap.file, gap.line}))},
                      {"code", code_of(trimmed_line(sources, gap.file, gap.line))},
                      {"message", printable(gap.message)},
                      {"inProtocol", gap.in_protocol && !gap.is_minor()}});
  }

  const LineMarks marks = marks_of(coverage, gaps);
  std::set<LineMarks::key_type> lines = lines_around(marks, false);
  const bool is_cut = lines.size() > rows;
  if (is_cut) lines = lines_around(marks, true);
  Data files = Data::array();
  std::string_view file;
  size_t count = 0;
  for (const auto& place : lines) {
    const std::optional<std::string_view> text = sources.line(place.first, place.second);
    if (!text) continue;
    if (++count > rows) break;
    if (files.empty() || file != place.first)
      files.push_back({{"file", printable(place.first)}, {"lines", Data::array()}});
    file = place.first;
    const auto found = marks.find(place);
    const LineMark mark = found == marks.end() ? LineMark() : found->second;
    files.back()["lines"].push_back(
        Data::array({place.second, code_of(*text), mark.runs, mark.kind, mark.notes}));
  }
  return {
      {"gaps", std::move(listed)}, {"total", gaps.size()}, {"files", std::move(files)}, {"isCut", is_cut}};
}

}  // namespace flowverify::report
