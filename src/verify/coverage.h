#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "fabric/fabric.h"
#include "interp/run.h"
#include "ir/program.h"
#include "results/model.h"

namespace flowverify::verify {

// Counts how often each line of a case's source ran, and which ways its branches went. It counts by place in
// the source, so runs of programs that were compiled with different parameters add up.
class CoverageTally {
 public:
  // Adds what this rank did in one run.
  void add(const ir::Program& program, const interp::Outcome& outcome);

  // Whether runs have been added of a program that has this one's first file.
  bool has_source_of(const ir::Program& program) const;

  // Collective. The sum over all ranks, on rank 0.
  results::Coverage merge(fabric::Fabric& fabric) const;

 private:
  class Walk;

  struct Line {
    int64_t runs = 0;
    ir::Protocol does = 0;
    bool compiled = false;  // some program has it
    bool may_idle = false;  // only the iterations that a spin skips need it
    void add(const Line& other);
    FLOWVERIFY_FIELDS(runs, does, compiled, may_idle)
  };
  struct Way {
    int64_t times = 0;
    int32_t line = 0;
    ir::Protocol holds = 0;
  };
  struct Branch {
    Way taken;
    Way skipped;
    bool decided_by_run = false;  // in some program its condition, or a bound, is no constant
    bool may_idle = false;
    void add(const Branch& other);
    FLOWVERIFY_FIELDS(taken, skipped, decided_by_run, may_idle)
  };
  using Place = std::tuple<int32_t, int32_t, results::Coverage::Branch::Kind>;  // line, offset and kind
  struct File {
    std::map<int32_t, Line> lines;
    std::map<Place, Branch> branches;
  };
  struct Rows;

  Rows rows() const;
  results::Coverage coverage() const;

  std::map<std::string, File> files_;
};

}  // namespace flowverify::verify
