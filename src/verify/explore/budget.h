#pragma once

#include <cstdint>
#include <limits>

namespace flowverify::verify {

// How many more trials may run. It counts runs and steps of the interpreter, and never time, so a search
// gives the same verdict on every machine.
struct Budget {
  int64_t runs = 0;
  double work = std::numeric_limits<double>::infinity();  // of all ranks together
  int64_t sure_runs = 0;                                  // that are made however much work they are

  bool affords(double more_work) const { return runs > 0 && (sure_runs > 0 || more_work <= work); }
  void spend(double spent_work) {
    --runs;
    --sure_runs;
    work -= spent_work;
  }
};

}  // namespace flowverify::verify
