#pragma once

#include <optional>
#include <vector>

#include "compare/history/diagnosis.h"
#include "compare/history/terms.h"

namespace flowverify::compare {

// For a golden that has no history, such as one from a file: terms that add up to it, and are close to those
// of the wrong element. Only a few are tried, so that a fit is most unlikely to be chance.
std::optional<std::vector<Term>> guess_terms(History& history, const Sum& sum, const Inquiry& inquiry);

}  // namespace flowverify::compare
