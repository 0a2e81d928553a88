#pragma once

#include <deque>
#include <future>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "cases/plan.h"
#include "frontend/front_end.h"
#include "results/model.h"
#include "verify/options.h"
#include "verify/prints/run_prints.h"
#include "verify/probes.h"

namespace flowverify::verify {

// Reads the stages asked for, on rank 0. It stays one program ahead on a thread, since importing a stage
// takes about as long as all ranks need to run one.
class StageReader {
 public:
  struct Item {
    std::vector<Finding> inspected;  // what the front end found by itself
    ProbedStage probed;              // if probes were asked for
    bool changed_nothing = false;    // since the stage just before it, which was asked for too
    int32_t same_as = ir::kNone;     // the stage whose program this one repeats; then what follows is empty
    std::shared_ptr<ir::Program> program;
    Bytes encoded;                       // without its provenance
    std::vector<std::string> files;      // that it is made from
    std::vector<results::File> sources;  // that no earlier stage named
    PrintPlan prints;                    // only of the first stage
    std::string error;
  };

  StageReader(frontend::Stages& stages, std::vector<cases::Plan::Stage> asked, const Options& options);

  Item next();  // once for each stage asked for; throws InputError

 private:
  void read_ahead();
  std::deque<Item> read_to_new_program();
  Item read_stage(int index);
  Item read_program(int index, std::optional<ir::Program> program);
  ProbedStage read_probed(int index, bool may_differ);

  frontend::Stages& stages_;
  const std::vector<cases::Plan::Stage> asked_;
  const bool with_prints_;
  const bool with_probes_;
  std::deque<Item> ready_;

  // Only the thread uses these while it runs.
  int unread_ = 0;
  int32_t latest_original_ = ir::kNone;  // the last stage that differed from the one before it
  Bytes latest_program_;                 // its program, which a repeat must equal in every byte
  std::string latest_probed_stage_;      // the same two for probed programs
  Bytes latest_probed_;
  std::set<std::string> sources_tried_;

  std::future<std::deque<Item>> reading_;  // last, so that it is waited for before the rest goes
};

}  // namespace flowverify::verify
