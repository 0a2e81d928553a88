#pragma once

#include <cstddef>
#include <nlohmann/json.hpp>

#include "report/digest.h"
#include "results/model.h"

namespace flowverify::report {

// What page/coverage.js shows of a case: its gaps, and its source with a mark on each line. It has at most
// `rows` lines of source, and is null if the case has no coverage.
nlohmann::ordered_json coverage_data(const results::Coverage& coverage, const Sources& sources, size_t rows);

}  // namespace flowverify::report
