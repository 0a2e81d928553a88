#include "report/report.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <vector>

#include "base/environment.h"
#include "base/error.h"
#include "base/paths.h"
#include "report/cost_model.h"
#include "report/csv.h"
#include "report/output.h"
#include "report/perfetto.h"
#include "report/repository_paths.h"
#include "report/terminal.h"
#include "report/writers.h"
#include "results/file_layout.h"

namespace flowverify::report {
namespace {

bool is_on_github() { return environment("GITHUB_ACTIONS") == "true"; }

Colour colour_for(std::FILE* stream) {
  const bool wanted = environment("NO_COLOR").empty() && environment("TERM") != "dumb";
  return wanted && isatty(fileno(stream)) != 0 ? Colour::kOn : Colour::kOff;
}

// The number of the first error in writing to standard output. The stream remembers only that it had one.
int printing_failure = 0;

void print_now(std::FILE* stream, std::string_view text) {
  const bool written = std::fwrite(text.data(), 1, text.size(), stream) == text.size();
  if ((std::fflush(stream) != 0 || !written) && stream == stdout && printing_failure == 0)
    printing_failure = errno;
}

std::string path_in_repository(const results::Case& owner, const std::string& file) {
  // Listing a repository takes time, so one listing serves all cases.
  static RepositoryPaths paths(environment("GITHUB_WORKSPACE"));
  return paths.find(owner, file);
}

std::string annotations_in_repository(const results::Case& finished) {
  return github_annotations(finished,
                            [&](const std::string& file) { return path_in_repository(finished, file); });
}

std::vector<std::string> files_of(const Request& request) {
  std::vector<std::string> files{request.json, request.junit, request.html, request.trace, request.lcov};
  std::erase(files, "");
  return files;
}

void refuse_shared_paths(const Request& request, const std::vector<CaseOutline>& coming) {
  std::vector<std::string> taken;
  if (!request.results_file.empty()) taken.push_back(request.results_file);
  for (const std::string& path : files_of(request)) {
    if (is_stream(path)) continue;  // any number may go to /dev/null
    for (const std::string& other : taken) {
      if (is_same_place(path, other))
        refuse("{}: cannot write the report: the results or another report are in that file", path);
    }
    taken.push_back(path);
  }
  if (request.csv.empty()) return;
  const std::filesystem::path folder = destination_of(request.csv);
  for (const std::string& path : taken) {
    const std::filesystem::path file = destination_of(path);
    bool is_needed = lies_in(folder, file);
    results::Namer case_names;
    for (const CaseOutline& outline : coming)
      is_needed = is_needed || file == folder / case_names(outline.name);
    if (is_needed) refuse("{}: cannot write the report: --csv needs a folder there", path);
  }
}

}  // namespace

void remove_earlier_reports(const Request& request) {
  for (const std::string& path : files_of(request)) remove_report_file(path);
  if (request.csv.empty()) return;
  const FolderLock lock(request.csv);
  remove_csv_files(request.csv, earlier_csv_files(request.csv, {}));
}

void check_request(const Request& request, const std::vector<CaseOutline>& coming) {
  refuse_shared_paths(request, coming);
  for (const std::string& path : files_of(request)) check_report_file(path);
  if (!request.csv.empty()) {
    check_writable_folder(request.csv);
    const FolderLock lock(request.csv);
    earlier_csv_files(request.csv, coming);  // which refuses what is in the way
  }
  load_cost_model(request.cost_model);
}

void print_text(std::string_view text) { print_now(stdout, text); }

void print_case(const results::Case& finished) {
  print_text(case_text(finished, colour_for(stdout)));
  if (!finished.input_error.empty()) print_now(stderr, input_error_text(finished, colour_for(stderr)));
  if (is_on_github()) print_text(annotations_in_repository(finished));
}

void print_summary(const results::Results& results) {
  for (const std::string& warning : results.warnings) {
    if (is_on_github()) print_text(github_warning(warning));
  }
  print_text(summary_text(results, colour_for(stdout)));
}

void check_printed() {
  if (printing_failure != 0) refuse("cannot write to standard output: {}", std::strerror(printing_failure));
}

void write_files(const results::Results& results, const results::Reader* stored, const Request& request) {
  if (!request.json.empty()) write_report_file(request.json, json_report(results));
  if (!request.junit.empty()) write_report_file(request.junit, junit_report(results));
  if (!request.html.empty())
    write_report_file(request.html, html_report(results, load_cost_model(request.cost_model)));
  if (!request.lcov.empty()) write_report_file(request.lcov, lcov_report(results, path_in_repository));
  if (!request.csv.empty()) {
    write_csv(results, request.csv, stored);
    print_now(stderr, csv_note(results));
  }
  if (!request.trace.empty()) {
    const TraceReport trace = trace_report(results, load_cost_model(request.cost_model));
    write_report_file(request.trace, trace.json);
    print_text(trace.summary);
  }
}

}  // namespace flowverify::report
