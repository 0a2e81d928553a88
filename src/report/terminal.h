#pragma once

#include <string>

#include "report/digest.h"
#include "results/model.h"

namespace flowverify::report {

enum class Colour : bool { kOff, kOn };

// One line for a case that passes cleanly. It leaves out an input error, which belongs on standard error.
std::string case_text(const results::Case& finished, Colour colour);
std::string input_error_text(const results::Case& refused, Colour colour);
std::string prints_text(const results::Case& finished);  // the kernel's own
std::string summary_text(const results::Results& results, Colour colour);

std::string finding_text(const results::Judged& judged, const Sources& sources);
std::string coverage_text(const results::Case& finished, const Sources& sources);
std::string blame_text(const results::Case& failed, const Sources& sources);

}  // namespace flowverify::report
