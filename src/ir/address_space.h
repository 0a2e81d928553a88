#pragma once

// For a program whose pointers are numbers: one space of byte addresses over the memory of all ranks.

#include <cstdint>
#include <vector>

#include "base/bytes.h"

namespace flowverify::ir {

// No memory lies at or above this address.
inline constexpr int64_t kAddressLimit = int64_t{1} << 56;

// A front end adds this to an address whose offset has wrapped round. The access then reports the wrap, and
// not the wild address that it leads to. A lane that is masked off may wrap freely.
inline constexpr int64_t kWrappedMark = int64_t{1} << 58;

inline bool is_marked_as_wrapped(int64_t address) { return address >= kWrappedMark / 2; }

// One rank's copy of a window of bytes, and where it starts.
struct Allocation {
  int64_t address = 0;
  int32_t buffer = 0;
  int32_t rank = 0;
};

// Addresses that stand for the same bytes of several allocations. A store goes to all of them.
struct Multicast {
  int64_t address = 0;
  int64_t bytes = 0;
  std::vector<int64_t> members;  // the address at which each starts
  FLOWVERIFY_FIELDS(address, bytes, members)
};

// Both lists are in rising order of address, and nothing in them overlaps.
struct AddressSpace {
  std::vector<Allocation> allocations;
  std::vector<Multicast> multicasts;

  // The last that starts at or below the address, which may yet lie past its end. Null if there is none.
  const Allocation* allocation_below(int64_t address) const;
  const Multicast* multicast_at(int64_t address) const;  // that holds it, or null
  FLOWVERIFY_FIELDS(allocations, multicasts)
};

}  // namespace flowverify::ir
