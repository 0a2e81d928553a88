#pragma once

// Every report is a function of the results, so a stored file gives the same bytes as the run did.

#include <string>
#include <string_view>
#include <vector>

#include "report/csv_folder.h"
#include "results/model.h"
#include "results/reader.h"

namespace flowverify::report {

// An empty path asks for nothing.
struct Request {
  std::string json;
  std::string junit;
  std::string html;
  std::string csv;  // a folder
  std::string trace;
  std::string lcov;
  std::string cost_model;    // a TOML file that overrides parts of configs/cost-model.toml
  std::string results_file;  // which no report may replace
};

// Removes what earlier runs reported at these paths, which would otherwise stand for a run that is refused or
// killed. Anything else there is left alone.
void remove_earlier_reports(const Request& request);

// Throws InputError if a path cannot be written, or holds something that this program did not write, or if
// the cost model is bad.
void check_request(const Request& request, const std::vector<CaseOutline>& coming);

// These print on standard output. A run prints each case as it ends. Under GitHub Actions, findings also
// become annotations.
void print_text(std::string_view text);
void print_case(const results::Case& finished);
void print_summary(const results::Results& results);

// Throws InputError if any of that could not be written. Call it last, so that the files are still made.
void check_printed();

// Writes the reports that were requested. Call it before print_summary, since with `trace` it also prints the
// cost model's estimates. The CSV files' tensors come from `stored`, which may be null. Throws InputError.
void write_files(const results::Results& results, const results::Reader* stored, const Request& request);

}  // namespace flowverify::report
