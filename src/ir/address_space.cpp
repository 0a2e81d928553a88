#include "ir/address_space.h"

#include <algorithm>

namespace flowverify::ir {

const Allocation* AddressSpace::allocation_below(int64_t address) const {
  const auto next = std::ranges::upper_bound(allocations, address, {}, &Allocation::address);
  return next == allocations.begin() ? nullptr : &next[-1];
}

const Multicast* AddressSpace::multicast_at(int64_t address) const {
  const auto next = std::ranges::upper_bound(multicasts, address, {}, &Multicast::address);
  return next == multicasts.begin() || address - next[-1].address >= next[-1].bytes ? nullptr : &next[-1];
}

}  // namespace flowverify::ir
