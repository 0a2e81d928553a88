#include "report/digest.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace flowverify::report {
namespace {

// Equal for the same kind of fault on the same lines. It is empty where lines cannot tell causes apart.
std::string lines_key(const results::Judged& judged) {
  const Finding& finding = judged.finding;
  if (finding.sites.empty() || finding.kind == FindingKind::kUnsupported) return {};
  std::set<std::string> places;
  for (const Site& site : finding.sites) places.insert(place_of(site));
  std::string key = fmt::format("{} {} {}", label_of(judged), name_of(finding.kind),
                                finding.error_map ? finding.error_map->tensor : "");
  for (const std::string& place : places) key += '\n' + place;
  return key;
}

std::string message_key(const results::Judged& judged) {
  return fmt::format("{} {} {}", label_of(judged), name_of(judged.finding.kind), judged.finding.message);
}

std::string_view file_of(const Finding& finding) {
  return finding.sites.empty() ? std::string_view() : finding.sites.front().file;
}

// Findings of one stage are different causes unless they are equal. One of a later stage is an earlier cause
// if it has the same lines, or the same words and lines that say nothing against that: stages that are files
// of their own have other lines, and a mismatch points at whatever wrote last.
class CauseList {
 public:
  void add(const results::Judged& judged, int stage) {
    const std::string lines = lines_key(judged);
    const std::string message = message_key(judged);
    const auto [known, is_new] = by_both_.try_emplace(message + '\n' + lines, causes_.size());
    size_t& cause = known->second;
    if (is_new) {
      size_t& on_lines = by_lines_.try_emplace(lines, cause).first->second;
      size_t& in_words = by_message_.try_emplace(message, cause).first->second;
      const auto is_earlier = [&](size_t other) {
        return other < causes_.size() && causes_[other].stages[0] < stage;
      };
      if (!lines.empty() && is_earlier(on_lines)) {
        cause = on_lines;
      } else if (is_earlier(in_words) &&
                 (judged.finding.kind == FindingKind::kMismatch ||
                  file_of(judged.finding) != file_of(causes_[in_words].first->finding))) {
        cause = in_words;
      } else {
        causes_.push_back({&judged, {stage}});
      }
      if (on_lines == causes_.size()) on_lines = cause;
      if (in_words == causes_.size()) in_words = cause;
    }
    if (causes_[cause].stages.back() != stage) causes_[cause].stages.push_back(stage);
  }

  std::vector<Cause> take() { return std::move(causes_); }

 private:
  std::vector<Cause> causes_;
  std::map<std::string, size_t> by_both_;
  std::map<std::string, size_t> by_lines_;
  std::map<std::string, size_t> by_message_;
};

}  // namespace

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back(line);
  }
  return lines;
}

Sources::Sources(const results::Case& owner) {
  for (const results::File& file : owner.sources) files_[file.name] = split_lines(file.contents);
}

std::optional<std::string_view> Sources::line(std::string_view file, int64_t number) const {
  const auto found = files_.find(file);
  if (found == files_.end() || number < 1 || number > found->second.size()) return std::nullopt;
  return found->second[number - 1];
}

std::string_view trimmed_line(const Sources& sources, std::string_view file, int64_t number) {
  const std::string_view line = sources.line(file, number).value_or("");
  return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

std::vector<Cause> causes_of(const results::Case& owner) {
  CauseList causes;
  for (int stage = 0; stage < owner.stages.size(); ++stage) {
    for (const results::Judged& judged : owner.stages[stage].findings) causes.add(judged, stage);
  }
  return causes.take();
}

std::string_view label_of(const results::Judged& judged) {
  switch (judged.standing) {
    case results::Judged::Standing::kExpected: return "expected";
    case results::Judged::Standing::kWaived: return "waived";
    default: return name_of(judged.severity);
  }
}

std::map<std::string_view, std::vector<int>> stages_by_unchecked_reason(const results::Case& owner) {
  std::map<std::string_view, std::vector<int>> stages;
  for (int stage = 0; stage < owner.stages.size(); ++stage) {
    const std::string& reason = owner.stages[stage].why_unchecked;
    if (!reason.empty()) stages[reason].push_back(stage);
  }
  return stages;
}

std::string why_case_is_unchecked(const results::Case& owner) {
  return owner.notes.empty() ? "the case could not be checked" : fmt::to_string(fmt::join(owner.notes, "\n"));
}

std::string describe_stages(const results::Case& owner, const std::vector<int>& stages) {
  const std::string first = "in stage " + owner.stages[stages.front()].name;
  const std::string& last = owner.stages[stages.back()].name;
  if (stages.size() <= 2) return stages.size() == 1 ? first : fmt::format("{} and stage {}", first, last);
  const std::string rest = fmt::format("{} and {} later stages", first, stages.size() - 1);
  return stages.back() + 1 == owner.stages.size() ? rest : fmt::format("{}, the last of them {}", rest, last);
}

std::string describe_stage_count(const results::Case& owner) {
  const size_t all = owner.stages.size() + owner.skipped_stages.size();
  const std::string count = owner.skipped_stages.empty()
                                ? counted(std::ssize(owner.stages), "stage")
                                : fmt::format("{} of {} stages checked", owner.stages.size(), all);
  const auto idle = std::ranges::count(owner.stages, true, &results::Stage::changed_nothing);
  return idle == 0 ? count : fmt::format("{}, of which {} changed nothing", count, idle);
}

std::string place_of(const Site& site) {
  return site.line > 0 ? fmt::format("{}:{}", site.file, site.line) : site.file;
}

std::string runner_of(const Site& site) {
  return fmt::format("rank {}{}{}", site.rank, site.context.empty() ? "" : ", ", site.context);
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace flowverify::report
