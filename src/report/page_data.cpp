#include "report/page_data.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

#include "report/coverage.h"
#include "report/diff.h"
#include "report/digest.h"
#include "report/escape.h"
#include "report/estimate.h"
#include "report/page_coverage.h"
#include "report/schedules.h"
#include "report/skipped_stages.h"

namespace flowverify::report {
namespace {

using Json = nlohmann::ordered_json;
using results::Match;

constexpr size_t kMostRows = 4096;  // of a list, before the page is cut to fit
constexpr size_t kMostItems = 128;  // of a finding's sites, notes or steps
constexpr int kLinesAround = 3;
constexpr float kUnboundedError = 1e30F;  // a map of errors holds this for a NaN or an infinity

std::string shown(std::string_view text, size_t most = 400) { return printable(shortened(text, most)); }
// A long path loses its start, so that the file's name and the line stay.
std::string shown_place(const Site& site) {
  constexpr size_t kMostBytes = 400;
  const std::string place = place_of(site);
  return printable(place.size() > kMostBytes ? "..." + place.substr(place.size() - kMostBytes) : place);
}

// Many calls lose the outermost ones whole.
std::string shown_calls(std::string_view calls) {
  constexpr size_t kMostBytes = 2000;
  const size_t end = calls.find(", ", kMostBytes);
  return printable(calls.substr(0, end)) + (end == std::string_view::npos ? "" : ", ...");
}

std::string figure(double value) { return fmt::format("{:.4g}", value); }

template <class T>
std::span<const T> first_of(const std::vector<T>& items, size_t most) {
  return std::span(items).first(std::min(items.size(), most));
}

Json texts_data(const std::vector<std::string>& texts) {
  Json list = Json::array();
  for (const std::string& text : first_of(texts, kMostItems)) list.push_back(shown(text));
  return list;
}

// The source around some sites, by file. A line is [number, text, who ran it there, whether it is only
// related].
Json excerpts_data(std::span<const Site> sites, std::span<const Diagram::Step> steps,
                   const Sources& sources) {
  struct Line {
    std::vector<std::string> runners;
    bool related = false;
  };
  std::map<std::string_view, std::map<int64_t, Line>> files;
  const auto add = [&](const Site& site) -> Line& {
    for (int away = -kLinesAround; away <= kLinesAround; ++away) files[site.file][int64_t{site.line} + away];
    return files[site.file][site.line];
  };
  for (const Site& site : sites)
    add(site).runners.push_back(shown(runner_of(site)) +
                                (site.calls.empty() ? "" : ", called from " + shown_calls(site.calls)));
  for (const Diagram::Step& step : steps) add(step.site).related = true;

  Json excerpts = Json::array();
  for (const auto& [file, lines] : files) {
    Json rows = Json::array();
    for (const auto& [number, line] : lines) {
      const std::optional<std::string_view> text = sources.line(file, number);
      if (!text && line.runners.empty()) continue;
      const std::string code = replace_all(std::string(text.value_or("")), "\t", "    ");
      rows.push_back(Json::array({number, shown(code), line.runners, line.related}));
    }
    if (!rows.empty()) excerpts.push_back({{"file", shown(file)}, {"lines", std::move(rows)}});
  }
  return excerpts;
}

Json diagram_data(const Diagram& diagram) {
  constexpr std::array<std::string_view, 4> kLinks{"order", "signal", "missing", "blocked"};
  Json steps = Json::array();
  for (const Diagram::Step& step : first_of(diagram.steps, kMostItems)) {
    steps.push_back({{"rank", step.site.rank},
                     {"agent", shown(step.site.agent)},
                     {"label", shown(step.label, 2000)},
                     {"place", shown_place(step.site)},
                     {"calls", shown_calls(step.site.calls)},
                     {"context", shown(step.site.context)},
                     {"atFault", step.at_fault}});
  }
  Json edges = Json::array();
  for (const Diagram::Edge& edge : diagram.edges) {
    if (std::max(edge.from, edge.to) >= steps.size()) continue;
    edges.push_back({{"from", edge.from}, {"to", edge.to}, {"link", kLinks[static_cast<size_t>(edge.link)]}});
  }
  return {{"steps", std::move(steps)}, {"edges", std::move(edges)}};
}

// A cell is a digit: 0 is exact, 1 within tolerance, 2 to 5 past it by powers of ten, and 6 not a finite
// error.
Json error_map_data(const ErrorMap& map) {
  std::string cells;
  for (const float error : map.cells) {
    const int level = (error > 0) + (error > 1) + (error > 10) + (error > 100) + (error > 1000);
    cells += static_cast<char>('0' + (error < kUnboundedError ? level : 6));
  }
  return {{"tensor", shown(map.tensor)}, {"rank", map.rank},         {"shape", map.shape}, {"rows", map.rows},
          {"columns", map.columns},      {"cells", std::move(cells)}};
}

Json cause_data(const results::Case& owner, const Cause& cause, const Sources& sources) {
  const Finding& finding = cause.first->finding;
  return {{"label", label_of(*cause.first)},
          {"kind", name_of(finding.kind)},
          {"stage", cause.stages.front()},
          {"message", shown(finding.message, 2000)},
          {"notes", texts_data(finding.notes)},
          {"reason", shown(cause.first->reason)},
          {"where", owner.stages.size() > 1 ? shown(describe_stages(owner, cause.stages)) : ""},
          {"excerpts", excerpts_data(first_of(finding.sites, kMostItems),
                                     first_of(finding.diagram.steps, kMostItems), sources)},
          {"diagram", diagram_data(finding.diagram)},
          {"errorMap", finding.error_map ? error_map_data(*finding.error_map) : Json()}};
}

Json blame_data(const results::Blame& blame, const Sources& sources) {
  return {{"lastGood", shown(blame.last_good_stage)},
          {"body", shown(blame.body)},
          {"call", blame.call},
          {"operation", shown(blame.operation)},
          {"detail", shown(blame.detail)},
          {"changes", texts_data(blame.changes)},
          {"excerpts", excerpts_data({&blame.site, blame.site.file.empty() ? 0U : 1U}, {}, sources)}};
}

Json statistics_data(const results::Statistics& statistics) {
  return Json::array({figure(statistics.min), figure(statistics.max), figure(statistics.mean),
                      statistics.zeros, statistics.non_finite});
}

// One row for each tensor, with its worst comparison over all ranks and calls.
Json comparisons_data(const results::Stage& stage, size_t most) {
  struct Tally {
    const results::Comparison* worst = nullptr;
    int64_t count = 0;
    int64_t failed = 0;
    double rms = -1;
  };
  const auto badness = [](const results::Comparison& row) { return std::pair(row.match, row.absolute.max); };
  std::map<std::tuple<std::string_view, std::string_view, bool>, Tally> by_tensor;
  for (const results::Comparison& row : stage.comparisons) {
    Tally& tally = by_tensor[{row.body, row.tensor, row.against_golden}];
    if (tally.worst == nullptr || badness(row) > badness(*tally.worst)) tally.worst = &row;
    ++tally.count;
    tally.rms = std::max(tally.rms, row.rms);
    tally.failed += row.match == Match::kFail;
  }
  Json rows = Json::array();
  for (const bool failing : {true, false}) {
    for (const auto& [key, tally] : by_tensor) {
      if ((tally.failed > 0) != failing || rows.size() >= most) continue;
      const results::Comparison& row = *tally.worst;
      rows.push_back(
          Json::array({row.match, shown(row.tensor), shown(row.body), row.against_golden,
                       fmt::format("{}[{}]", name_of(row.type), fmt::join(row.shape, ", ")), tally.failed,
                       tally.count, figure(row.absolute.max), tally.rms < 0 ? "" : figure(tally.rms),
                       statistics_data(row.got.statistics)}));
    }
  }
  return {{"rows", std::move(rows)}, {"total", by_tensor.size()}};
}

// A long list is cut to the part around its first failure.
Json operations_data(const results::Stage& stage, size_t most) {
  std::map<ir::StatementId, results::Statistics> captured;
  for (const results::Capture& capture : stage.captures) {
    if (capture.output) captured.try_emplace(capture.statement, capture.statistics);
  }
  const std::vector<results::Operation>& all = stage.operations;
  const size_t count = std::min(all.size(), most);
  const size_t failure = std::ranges::find(all, Match::kFail, &results::Operation::match) - all.begin();
  const size_t first =
      failure == all.size() ? 0 : std::min(failure - std::min(failure, count / 2), all.size() - count);

  Json bodies = Json::array();
  const std::string* body = nullptr;
  for (const results::Operation& operation : std::span(all).subspan(first, count)) {
    if (body == nullptr || *body != operation.body)
      bodies.push_back({{"name", shown(operation.body)}, {"rows", Json::array()}});
    body = &operation.body;
    std::optional<results::Statistics> statistics = operation.statistics;
    if (!statistics && captured.contains(operation.statement)) statistics = captured[operation.statement];
    const std::string file = operation.file.substr(operation.file.find_last_of('/') + 1);
    bodies.back()["rows"].push_back(Json::array(
        {operation.match, shown(operation.opcode), shown(operation.text, 200),
         shown_place({0, file, operation.line}), statistics ? statistics_data(*statistics) : Json()}));
  }
  return {{"bodies", std::move(bodies)}, {"shown", count}, {"total", all.size()}};
}

// A square of at most `side` cells each way, each of `block` ranks by `block` ranks.
Json traffic_data(const results::Stage& stage, int ranks, int side) {
  if (stage.traffic.empty()) return {};
  const int block = (ranks + side - 1) / side;
  side = (ranks + block - 1) / block;
  std::vector<uint64_t> bytes(static_cast<size_t>(side) * side);
  std::vector<uint64_t> signals(bytes.size());
  std::vector<uint64_t> sent(side);
  std::vector<uint64_t> received(side);
  for (const results::Traffic& link : stage.traffic) {
    const int cell = link.from / block * side + link.to / block;
    bytes[cell] += link.bytes;
    signals[cell] += link.signals;
    if (link.from == link.to) continue;
    sent[link.from / block] += link.bytes;
    received[link.to / block] += link.bytes;
  }
  return {{"block", block}, {"bytes", bytes}, {"signals", signals}, {"sent", sent}, {"received", received}};
}

Json times_data(const results::Stage& stage, size_t most) {
  std::vector<results::OperationTime> times = stage.times;
  std::ranges::stable_sort(times, std::greater(), &results::OperationTime::nanoseconds);
  Json rows = Json::array();
  for (const results::OperationTime& time : first_of(times, most)) {
    rows.push_back(Json::array({shown(time.name), time.runs, time.nanoseconds}));
  }
  return rows;
}

Json rounded(std::span<const double> cycles) {
  Json list = Json::array();
  for (const double each : cycles) list.push_back(std::llround(each));
  return list;
}

// The statements that take most of the critical path.
Json path_data(const results::Stage& stage, const Estimate& estimate) {
  constexpr size_t kStatementsShown = 12;
  std::map<std::pair<std::string, std::string>, std::pair<double, int64_t>> totals;
  for (const PathStep& step : estimate.critical_path) {
    const auto* operation =
        operation_of(stage, stage.timelines[step.at.rank].events[step.at.event].statement);
    if (operation == nullptr) continue;
    auto& [cycles, runs] = totals[{operation->opcode, shown_place({0, operation->file, operation->line})}];
    cycles += step.until - step.from;
    ++runs;
  }
  std::multimap<double, Json, std::greater<>> longest_first;
  for (const auto& [name, total] : totals) {
    longest_first.emplace(
        total.first, Json::array({shown(name.first), name.second, total.second, std::llround(total.first)}));
  }
  Json rows = Json::array();
  for (const auto& [cycles, row] : longest_first) {
    if (rows.size() < kStatementsShown) rows.push_back(row);
  }
  return rows;
}

Json estimate_data(const results::Case& owner, const CostModel& model) {
  const results::Stage* stage = timed_stage(owner);
  if (stage == nullptr) return {};
  const Estimate estimate = estimate_of(*stage, schedule_stage(*stage, model));
  Json busy = Json::array();
  for (const ForEachPipe& rank : estimate.busy) busy.push_back(rounded(rank));
  return {{"stage", shown(stage->name)},
          {"cycles", std::llround(estimate.cycles)},
          {"nanoseconds", std::llround(estimate.cycles / model.clock_ghz)},
          {"finishes", estimate.never_finished == 0},
          {"hidden", estimate.communication > 0 ? Json(estimate.hidden / estimate.communication) : Json()},
          {"latency", std::llround(estimate.path_on_links)},
          {"busy", std::move(busy)},
          {"waiting", rounded(estimate.waiting)},
          {"path", path_data(*stage, estimate)}};
}

std::vector<DiffLine> diff_of(const results::Case& owner) {
  const results::Stage* good = owner.blame ? stage_named(owner, owner.blame->last_good_stage) : nullptr;
  const results::Stage* bad = stage_named(owner, owner.first_bad_stage);
  if (good == nullptr || bad == nullptr) return {};
  const std::string& before = good->listing.empty() ? stage_that_ran(owner, *good).listing : good->listing;
  return before.empty() || bad->listing.empty() ? std::vector<DiffLine>()
                                                : diff_listings(before, bad->listing, 3);
}

// Holds what is costly to work out and does not depend on how much the page can show.
class CasePage {
 public:
  CasePage(const results::Case& owner, const CostModel& model)
      : case_(owner),
        sources_(owner),
        causes_(causes_of(owner)),
        diff_(diff_of(owner)),
        estimate_(estimate_data(owner, model)) {
    std::stable_partition(causes_.begin(), causes_.end(),
                          [](const Cause& cause) { return label_of(*cause.first) == "error"; });
  }

  Json data(size_t rows) const {
    Json causes = Json::array();
    for (const Cause& cause : first_of(causes_, rows / 32 + 1))
      causes.push_back(cause_data(case_, cause, sources_));
    Json diff = Json::array();
    for (const DiffLine& line : first_of(diff_, rows / 2))
      diff.push_back(static_cast<char>(line.change) + shown(line.text));
    Json stages = Json::array();
    Json matrices = Json::array();
    for (const results::Stage& stage : case_.stages) stages.push_back(stage_data(stage, rows, matrices));
    return {{"name", shown(case_.name)},
            {"ranks", case_.ranks},
            {"verdict", case_.input_error.empty() ? name_of(case_.verdict) : "refused"},
            {"seconds", case_.seconds},
            {"stageCount", describe_stage_count(case_)},
            {"sampled", is_sampled(case_)},
            {"schedules", describe_schedules(case_)},
            {"skippedStages", shown(describe_skipped_stages(case_), 4000)},
            {"suspects", texts_data(suspect_passes_of(case_).notes())},
            {"inputError", printable_lines(shortened(case_.input_error, 4000))},
            {"command", shown(case_.command, 4000)},
            {"notes", texts_data(case_.notes)},
            {"runs", shown(describe_runs(case_), 4000)},
            {"trigger", shown(case_.exploration.trigger, 4000)},
            {"coverage", coverage_data(case_.coverage, sources_, rows)},
            {"firstBad", position_of(stage_named(case_, case_.first_bad_stage))},
            {"blame", case_.blame ? blame_data(*case_.blame, sources_) : Json()},
            {"causes", {{"rows", std::move(causes)}, {"total", causes_.size()}}},
            {"diff", {{"rows", std::move(diff)}, {"total", diff_.size()}}},
            {"estimate", rows > 0 ? estimate_ : Json()},
            {"stages", std::move(stages)},
            {"matrices", std::move(matrices)}};
  }

 private:
  int64_t position_of(const results::Stage* stage) const {
    return stage == nullptr ? -1 : stage - case_.stages.data();
  }

  Json stage_data(const results::Stage& stage, size_t rows, Json& matrices) const {
    std::string ranks;
    for (int rank = 0; rank < case_.ranks; ++rank) ranks += name_of(verdict_of_rank(stage, rank)).front();
    const results::Stage& ran = stage_that_ran(case_, stage);
    Json data{
        {"name", shown(stage.name)},         {"verdict", name_of(stage.verdict)}, {"ranks", ranks},
        {"why", shown(stage.why_unchecked)}, {"idle", stage.changed_nothing},     {"ran", position_of(&ran)}};
    if (const std::string schedules = describe_schedules(schedules_of(case_, stage)); !schedules.empty())
      data["schedules"] = schedules;
    if (&ran != &stage || rows == 0) return data;

    Json matrix = traffic_data(stage, case_.ranks, static_cast<int>(std::sqrt(rows)));
    const auto position = std::find(matrices.begin(), matrices.end(), matrix) - matrices.begin();
    if (position == matrices.size()) matrices.push_back(std::move(matrix));
    data["detail"] = {
        {"matrix", position},
        {"times", times_data(stage, rows / 16 + 1)},
        {"comparisons", comparisons_data(stage, rows / 16 + 1)},
        {"operations", operations_data(stage, stage.name == case_.first_bad_stage ? rows : rows / 2)}};
    return data;
  }

  const results::Case& case_;
  Sources sources_;
  std::vector<Cause> causes_;
  std::vector<DiffLine> diff_;
  Json estimate_;
};

}  // namespace

std::string page_data(const results::Results& results, const CostModel& model, size_t most_bytes) {
  std::vector<CasePage> pages;
  pages.reserve(results.cases.size());
  for (const results::Case& each : results.cases) pages.emplace_back(each, model);
  std::vector<std::string> notes = results.warnings;
  for (const results::Skipped& each : results.skipped)
    notes.push_back(fmt::format("skipped {}: {}", each.name, each.reason));
  Json data{{"seconds", results.seconds},
            {"notes", texts_data(notes)},
            {"caveat", kEstimateCaveat},
            {"pipes", kPipeNames},
            {"settings", Json::array()}};
  for (const results::Setting& setting : results.settings) {
    data["settings"].push_back(Json::array({shown(setting.name), shown(setting.value)}));
  }
  for (size_t rows = kMostRows;;) {
    Json& cases = data["cases"] = Json::array();
    for (const CasePage& page : pages) cases.push_back(page.data(rows));
    std::string text = replace_all(data.dump(), "<", "\\u003c");
    if (text.size() <= most_bytes || rows == 0) return text;
    rows /= text.size() / most_bytes + 1;
  }
}

}  // namespace flowverify::report
