#pragma once

// Release and acquire: how facts pass from the agent that writes a value to the one that reads it.

#include <array>

#include "facts.h"

namespace flowverify::word_judge {

// Facts that are meant for agents of the same rank, and those that are meant for any agent.
struct ScopedFacts {
  Facts device;
  Facts system;
};

// What a written value holds for its readers. Each write of a release sequence adds to it.
struct Message {
  std::array<Facts, kMostRanks> device;  // by the rank that released them
  Facts system;

  void include(const ScopedFacts& facts, int rank) {
    device[rank] |= facts.device;
    system |= facts.system;
  }
};

struct Knowledge {
  Facts known;
  ScopedFacts fenced;      // known at the last memory fence, and so released by a relaxed write
  ScopedFacts unacquired;  // met by relaxed reads, and so acquired by the next memory fence

  void include(const Knowledge& other);
  void pass_memory_fence(Scope scope);

  void read(const Message& message, int rank, Order order, Scope scope, const FactTable& table);

  // What a write sends along, if it also vouches for `finished`.
  ScopedFacts offer(const Facts& finished, Order order, Scope scope, const FactTable& table) const;
};

}  // namespace flowverify::word_judge
