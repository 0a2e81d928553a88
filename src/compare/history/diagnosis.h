#pragma once

// Picks the part of an element's history that explains it, and says what can be known of where it went
// astray.

#include <functional>
#include <string>
#include <vector>

#include "base/finding.h"
#include "compare/history/history.h"

namespace flowverify::compare {

using SiteOf = std::function<Site(const interp::Actor&)>;

struct Diagnosis {
  std::vector<History::Id> path;   // from the element back, each an operand of the one before
  History::Id astray = ir::kNone;  // on the path, if that is known
  std::string why;                 // a clause about that step
  std::vector<std::string> notes;
};

// A wrong element of an output, and all that it can be compared with.
struct Inquiry {
  History::Id node = ir::kNone;
  double got = 0;
  double want = 0;
  double allowed = 0;  // error
  double rtol = 0;
  std::vector<History::Id> right;  // the same element on some ranks where it is right
  History* reference = nullptr;    // null if the golden comes from elsewhere
  History::Id in_reference = ir::kNone;
};

Diagnosis diagnose_wrong(History& history, const Inquiry& inquiry, const SiteOf& site_of);

// For a node that holds never-written data.
Diagnosis diagnose_unwritten(History& history, History::Id node, const SiteOf& site_of);

}  // namespace flowverify::compare
