#include "verify/run_job.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "cases/select_cases.h"
#include "fabric/subsets.h"
#include "verify/explore/explore.h"
#include "verify/shell_command.h"
#include "verify/stopwatch.h"
#include "verify/verdicts.h"
#include "verify/waivers.h"

namespace flowverify::verify {
namespace {

std::vector<results::Skipped> take_skipped(std::vector<cases::Case>& cases) {
  std::vector<results::Skipped> skipped;
  for (const cases::Case& spec : cases) {
    if (!spec.skipped.empty()) skipped.push_back({spec.name, spec.skipped});
  }
  std::erase_if(cases, [](const cases::Case& spec) { return !spec.skipped.empty(); });
  return skipped;
}

// How many ranks each case runs on, or 0 if it is refused. A case that needs more than were started gets an
// error here.
std::vector<int> rank_counts(std::vector<cases::Case>& cases, const Options& options, int started) {
  std::vector<int> counts;
  for (cases::Case& spec : cases) {
    if (spec.error.empty() && spec.ranks > started) {
      spec.error =
          fmt::format("{}: {} needs {} ranks, but only {} {} started; run: {}", spec.file, spec.name,
                      spec.ranks, started, started == 1 ? "was" : "were", command_for(spec, options));
    }
    counts.push_back(spec.error.empty() ? spec.ranks : 0);
  }
  return counts;
}

results::Case refused_case(const cases::Case& spec) {
  results::Case result{.name = spec.name, .ranks = spec.ranks, .input_error = spec.error};
  conclude_case(spec, result);
  return result;
}

}  // namespace

results::Results run_job(const Options& options, fabric::Fabric& job, results::Writer* writer,
                         Listener& listener) {
  const Stopwatch watch;
  const bool is_root = job.rank() == 0;
  results::Results results{.ranks = job.size()};
  std::vector<cases::Case> cases;
  const std::vector<int> counts = fabric::from_root(job, [&] {
    cases = cases::select_cases(options.selection,
                                options.ranks_offered > 0 ? options.ranks_offered : job.size());
    results.skipped = take_skipped(cases);
    return rank_counts(cases, options, job.size());
  });
  cases.resize(counts.size());

  fabric::SubsetFabrics subsets(job);
  for (int index = 0; index < std::ssize(cases); ++index) {
    const cases::Case& spec = cases[index];
    const auto stage_starts = [&](std::string_view name, int stage, int stages) {
      if (is_root)
        listener.stage_starts({spec.name, index, static_cast<int>(cases.size())}, {name, stage, stages});
    };
    fabric::Fabric* ranks = counts[index] > 0 ? subsets.first(counts[index]) : nullptr;
    results::CaseData kept;
    results::Case result =
        ranks != nullptr ? run_and_explore(spec, options, *ranks, kept, stage_starts) : refused_case(spec);
    if (is_root) {
      spdlog::debug("case {} took {:.3f} s", spec.name, result.seconds);
      if (result.command.empty()) result.command = command_for(spec, options);
      results.verdict = std::max(results.verdict, result.verdict);
      listener.case_ends(results.cases.emplace_back(std::move(result)));
    }
    fabric::any(job, 0);  // idle ranks wait here, where they give up their cores, and not inside HDF5
    if (writer != nullptr) writer->add_case(spec.name, kept);
  }
  subsets.close();
  if (is_root)
    results.warnings = unused_waiver_warnings(cases, results.cases,
                                              !options.selection.cases.empty() || !results.skipped.empty());
  results.seconds = watch.seconds();
  return results;
}

bool has_bad_input(const results::Results& results) {
  return std::any_of(results.cases.begin(), results.cases.end(),
                     [](const results::Case& one) { return !one.input_error.empty(); });
}

bool store_results(const results::Results& results, fabric::Fabric& job, results::Writer& writer) {
  const auto has_stages = [](const results::Case& one) { return !one.stages.empty(); };
  if (fabric::any(job, std::any_of(results.cases.begin(), results.cases.end(), has_stages) ? 1 : 0) == 0) {
    writer.abandon();
    return false;
  }
  writer.finish(results);
  return true;
}

}  // namespace flowverify::verify
