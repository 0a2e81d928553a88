#pragma once

#include <span>

#include "check/causes.h"
#include "check/explain/describer.h"
#include "check/order/happens_before.h"
#include "check/rules/boxes.h"

namespace flowverify::check {

// An access, with its place in the run.
struct Touch {
  Node node = 0;
  trace::Access::Mode mode = trace::Access::Mode::kRead;
  Box box;

  bool reads() const { return mode == trace::Access::Mode::kRead; }
};

// Touches of one memory, in the run's order, that overlap none of its others.
struct Cluster {
  trace::Memory memory;
  std::span<const Touch> touches;
};

inline bool conflict(trace::Access::Mode a, trace::Access::Mode b) {
  return a != b || a == trace::Access::Mode::kWrite;
}

void find_races(const Describer& describer, Order& order, Share share, Causes& causes);

// The two that race are among the cluster's own.
Finding explain_race(const Describer& describer, Order& order, const Cluster& cluster, const Touch& earlier,
                     const Touch& later);

}  // namespace flowverify::check
