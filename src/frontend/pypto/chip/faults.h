#pragma once

// Collects what the on-chip checks find. A compiler's fault tends to repeat in every tile, so those that
// break one rule on the same source lines make one finding.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/finding.h"
#include "frontend/pypto/chip/leaf.h"

namespace flowverify::pypto::chip {

std::string name_of(const Operation& operation);  // "ADD#10077"
std::string name_of(const Step& step);            // "ADD#10077 on AIV0 V"

// An operation that a finding points at.
struct Party {
  const Function* function = nullptr;
  const Operation* operation = nullptr;
  std::string pipe;  // empty if it does not matter
};

// A flag or a barrier has no source line, so it takes that of the instruction that it protects.
Party party_of(const Leaf& leaf, size_t step);

struct Fault {
  FindingKind kind = FindingKind::kPlacement;
  std::string_view rule;  // any word that is the same for all faults of one sort
  std::string message;
  std::vector<Party> parties;  // for a race, the later one first
  std::vector<std::string> notes;
};

class Faults {
 public:
  void add(Fault fault);
  size_t count() const { return count_; }  // with the repeats
  std::vector<Finding> take() &&;

 private:
  struct Group {
    Finding finding;
    int64_t repeats = 0;
  };
  std::vector<Group> groups_;
  std::map<std::string, size_t> positions_;  // by rule and lines
  size_t count_ = 0;
};

}  // namespace flowverify::pypto::chip
