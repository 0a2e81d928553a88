#pragma once

// The analysis of a run, from the trace on each rank to the causes on rank 0. This is where slices travel.
// docs/analysis.md describes the steps.

#include <cstdint>
#include <span>

#include "check/analysis.h"
#include "fabric/fabric.h"

namespace flowverify::verify {

struct JointOptions {
  std::span<const trace::CounterId> contended;  // as `check::analyse` takes them
  uint32_t flags = 0;  // the caller's own, in the low 16 bits, which saves it an exchange
  int shares = 0;      // as `check::divide` takes them; the same on all ranks
};

struct JointAnalysis {
  // The step that gave the answer.
  enum class Step : uint8_t { kProof, kSkeleton, kWhole };
  check::Analysis analysis;  // on rank 0, with its causes merged
  uint32_t flags = 0;        // the bitwise or of every rank's
  Step step = Step::kWhole;
  int64_t most_bytes = 0;  // of traces and slices that this rank has analysed at one time
};

// Collective.
JointAnalysis analyse_jointly(fabric::Fabric& fabric, const ir::Program& program, const trace::Trace& trace,
                              const JointOptions& options);

}  // namespace flowverify::verify
