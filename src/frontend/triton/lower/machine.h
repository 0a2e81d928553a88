#pragma once

// What a kernel can know of the rank that runs it, and of the launches round its own.

#include <cstdint>
#include <optional>

#include "frontend/triton/lower/emitter.h"

namespace flowverify::triton {

class HostCounters;

class Machine {
 public:
  // What is the same for all the ranks of one stage.
  struct Traits {
    int32_t ranks = 1;
    int64_t rank_stride = 0;  // between the addresses of a symmetric allocation on two neighbouring ranks
    bool barrier_before_release = false;
    bool barrier_after_acquire = false;
    bool has_volatile_spin = false;
  };

  Machine(const Traits& traits, int32_t rank, HostCounters& counters)
      : traits_(traits), rank_(rank), counters_(counters) {}

  int32_t rank() const { return rank_; }
  int32_t ranks() const { return traits_.ranks; }
  int64_t rank_stride() const { return traits_.rank_stride; }
  HostCounters& counters() const { return counters_; }

  // Whether the compiler makes a program's threads meet before an atomic that releases, and after one that
  // acquires.
  bool barrier_before_release() const { return traits_.barrier_before_release; }
  bool barrier_after_acquire() const { return traits_.barrier_after_acquire; }

  // Whether any kernel of this stage has a volatile load of a scalar, or inline assembly with `ld.volatile`.
  bool has_volatile_spin() const { return traits_.has_volatile_spin; }

  // For the launch that is lowered next: the wait that ends when the kernel before it has, if the two
  // overlap.
  void set_earlier_grid(std::optional<ir::Wait> wait) { earlier_grid_ = std::move(wait); }

  // `gdc_wait`. It adds nothing unless the launch overlaps the one before it.
  void wait_for_earlier_grid(Emitter& emit) const {
    if (earlier_grid_) emit.append(*earlier_grid_);
  }

 private:
  Traits traits_;
  int32_t rank_;
  HostCounters& counters_;
  std::optional<ir::Wait> earlier_grid_;
};

}  // namespace flowverify::triton
