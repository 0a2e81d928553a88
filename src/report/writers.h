#pragma once

// The reports that are one text each. docs/reports.md describes them.

#include <functional>
#include <string>

#include "report/cost_model.h"
#include "results/model.h"

namespace flowverify::report {

std::string json_report(const results::Results& results);
std::string junit_report(const results::Results& results);
std::string html_report(const results::Results& results, const CostModel& model);

// From the file that a site names to its path from the repository's root, or to nothing if it has none.
using FindPath = std::function<std::string(const std::string& file)>;
std::string github_annotations(const results::Case& finished, const FindPath& find_path);
std::string github_warning(const std::string& message);  // that belongs to no case

// The same as FindPath, for a file of any case.
using FindPathIn = std::function<std::string(const results::Case& owner, const std::string& file)>;
std::string lcov_report(const results::Results& results, const FindPathIn& find_path);

}  // namespace flowverify::report
