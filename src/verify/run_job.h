#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "fabric/fabric.h"
#include "results/model.h"
#include "results/writer.h"
#include "verify/options.h"

namespace flowverify::verify {

// Is told on rank 0 how a job progresses. A job is one invocation: all the cases that it asks for, on all the
// ranks that were started.
class Listener {
 public:
  struct Position {
    std::string_view name;
    int index = 0;
    int count = 0;
  };
  virtual ~Listener() = default;
  virtual void stage_starts(const Position& /*of_case*/, const Position& /*of_stage*/) {}
  virtual void case_ends(const results::Case& /*result*/) {}
};

// Collective. Runs every case that the options ask for, and adds each to `writer` if there is one; the caller
// finishes that. Only rank 0's results are whole. A case with bad input does not stop the others, but bad
// options are an InputError on all ranks.
results::Results run_job(const Options& options, fabric::Fabric& job, results::Writer* writer,
                         Listener& listener);

// Collective. If no stage was reached at all, it leaves the previous results alone and gives false.
bool store_results(const results::Results& results, fabric::Fabric& job, results::Writer& writer);

bool has_bad_input(const results::Results& results);  // whether any case was refused

}  // namespace flowverify::verify
