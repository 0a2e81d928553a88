#pragma once

#include <chrono>

namespace flowverify::fabric {

// Tries for about as long as it takes to block and be woken. It is for one whose core would else be idle.
template <class Test>
bool spin_until(const Test& is_done) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(20);
  while (!is_done()) {
    if (std::chrono::steady_clock::now() > end) return false;
  }
  return true;
}

}  // namespace flowverify::fabric
