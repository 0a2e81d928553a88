#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/finding.h"
#include "compare/compare.h"
#include "compare/steps.h"

namespace flowverify::compare {

// A tensor that is wrong on one rank. The finding describes the first launch in which it is wrong.
struct Mismatch {
  struct Wrong {
    int launch = 0;
    Pairing pairing;
  };
  Finding finding;
  int rank = 0;
  int launch = 0;
  int argument = ir::kNone;            // kNone for the output of a call
  int64_t element = 0;                 // the one that is furthest off
  bool inherited = false;              // the first stage that ran failed against this golden too
  std::optional<StatementRun> writer;  // the last that wrote that element
  Unsent<std::vector<Wrong>> wrong;    // for an argument, each launch in which it is wrong
  FLOWVERIFY_FIELDS(finding, rank, launch, argument, element, inherited, writer, wrong)
};

// "y[3, 17]"
std::string element_name(const std::string& tensor, const Dims& shape, int64_t element);

// "`subject` is 1.5, but `reference` has 2", with how many elements are wrong and where. It has no site yet.
Finding describe_mismatch(const Pairing& pairing, const Difference& difference, const std::string& subject,
                          const std::string& reference);

// The same for a tensor whose elements each pass, but whose errors together do not. `where` is "on rank 3".
Finding describe_whole_mismatch(const Pairing& pairing, const Difference& difference,
                                const std::string& tensor, const std::string& where,
                                const std::string& reference);

// Adds a site, unless `sites` has one on the same line already.
void add_line(Site site, std::vector<Site>& sites);

// Merges the mismatches of all ranks, which come in rank order. There is one finding for each wrong argument,
// or else one for the earliest wrong call. Errors that the first stage had too get findings apart from those
// that this stage brings.
std::vector<Finding> merge_mismatches(const std::vector<Mismatch>& all);

// "rank 3", or "ranks 0-2, 5"
std::string describe_ranks(const std::vector<int>& ascending);

}  // namespace flowverify::compare
