#include "cli/prepare.h"

#include <unistd.h>

#include "base/error.h"
#include "base/paths.h"
#include "cases/select_cases.h"
#include "cli/default_case.h"
#include "results/writer.h"

namespace flowverify::cli {
namespace {

// Only the CSV folder needs them.
std::vector<report::CaseOutline> coming_cases(const Arguments& arguments, int ranks) {
  std::vector<report::CaseOutline> outlines;
  if (arguments.reports.csv.empty()) return outlines;
  for (const cases::Case& spec : cases::select_cases(arguments.options.selection, ranks)) {
    if (spec.skipped.empty()) outlines.push_back({spec.name, spec.stage_names});
  }
  return outlines;
}

void check_results_path(const std::string& path) {
  results::check_replaceable(path);
  if (is_open_as(path, STDOUT_FILENO) || is_open_as(path, STDERR_FILENO))
    refuse("{}: cannot write the results: what this program prints goes there", path);
}

}  // namespace

std::string prepare_run(Arguments& arguments, int ranks) {
  report::remove_earlier_reports(arguments.reports);
  check_results_path(arguments.results_file);
  DefaultCase chosen;
  if (arguments.options.selection.paths.empty()) {
    chosen = choose_default_case(arguments.options.command);
    arguments.options.selection.paths = {chosen.path};
  }
  report::check_request(arguments.reports, coming_cases(arguments, ranks));
  return chosen.announcement;
}

}  // namespace flowverify::cli
