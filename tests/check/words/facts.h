#pragma once

// The machine has no clocks and no graph of events. Each agent holds a set of facts, such as "this put has
// written its elements", and an access is in order if its agent knows the right ones. A strong fact reaches
// another agent only through a release and an acquire, or a meeting. A weak fact also goes with any value.

#include <bitset>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "code.h"

namespace flowverify::word_judge {

inline constexpr size_t kMostFacts = 192;
using Fact = uint8_t;
using Facts = std::bitset<kMostFacts>;

// Every agent knows from the start that each location has its first value.
inline constexpr Fact kFirstValue = 0;

// What a fact says of its instruction.
enum class Claim : uint8_t {
  // These are strong.
  kWritten,  // one of its writes has been made, so nothing older can be read
  kChanged,  // it has changed a word that has uses at device scope
  kIssued,
  kFenced,  // a `fence` has covered it

  // These are weak.
  kObserved,    // one of its writes has been read
  kRead,        // it has read its cells or its word
  kSourceRead,  // it has read its source for one unit of its target
  kWeaklyIssued,
  kWeaklyFenced,
};

// Numbers the facts of one program as they come up.
class FactTable {
 public:
  // `detail` tells apart the facts that make the same claim of one instruction.
  Fact number(Claim claim, int instruction, int detail = 0) {
    const auto [place, is_new] =
        numbers_.try_emplace(key_of(claim, instruction, detail), static_cast<Fact>(instructions_.size()));
    if (!is_new) return place->second;
    if (instructions_.size() == kMostFacts) throw TooLarge();
    instructions_.push_back(instruction);
    weak_[place->second] = claim >= Claim::kObserved;
    return place->second;
  }

  // Nothing if the fact has not come up, in which case nobody knows it.
  std::optional<Fact> find(Claim claim, int instruction) const {
    const auto place = numbers_.find(key_of(claim, instruction, 0));
    return place == numbers_.end() ? std::nullopt : std::optional(place->second);
  }

  int instruction_of(Fact fact) const { return instructions_[fact]; }
  Facts weak_part(const Facts& facts) const { return facts & weak_; }

 private:
  static uint64_t key_of(Claim claim, uint64_t instruction, uint64_t detail) {
    return instruction << 32 | detail << 8 | static_cast<uint64_t>(claim);
  }

  std::unordered_map<uint64_t, Fact> numbers_;
  std::vector<int> instructions_{kNone};
  Facts weak_;
};

// `facts` must not be empty.
inline Fact first_in(const Facts& facts) {
  Fact fact = 0;
  while (!facts[fact]) ++fact;
  return fact;
}

}  // namespace flowverify::word_judge
