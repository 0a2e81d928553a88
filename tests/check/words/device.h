#pragma once

// What all the states of one program share.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "code.h"
#include "facts.h"

namespace flowverify::word_judge {

enum class FaultKind : uint8_t { kRace, kAmbiguousWait, kDeadlock, kAssertion };

// The name of the product's finding.
inline std::string_view name_of(FaultKind kind) {
  constexpr std::array kNames{"race", "ambiguous-wait", "deadlock", "assertion"};
  return kNames[static_cast<size_t>(kind)];
}

// A fault that the machine has just come upon.
struct Incident {
  FaultKind kind;
  std::string_view what;
  int instruction;
  int other = kNone;  // the instruction that it conflicts with
};

// The facts of the accesses that one location has in any schedule.
struct Accessors {
  Facts readers;
  Facts pollers;                          // of a cell
  Facts changers;                         // of a scoped word
  Facts at_device_scope;                  // of its readers and changers
  std::array<Facts, kMostRanks> of_rank;  // likewise
};

struct Device {
  Code code;
  FactTable facts;
  std::vector<Accessors> accessors = std::vector<Accessors>(kLocations);
  std::vector<Incident> incidents;

  const Instruction& at(int instruction) const { return code.instructions[instruction]; }

  // Reports the first of the `unknown` accesses, if there is one.
  void report_any(const Facts& unknown, FaultKind kind, std::string_view what, int instruction) {
    if (unknown.any())
      incidents.push_back({kind, what, instruction, facts.instruction_of(first_in(unknown))});
  }
};

}  // namespace flowverify::word_judge
