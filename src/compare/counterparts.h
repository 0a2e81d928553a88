#pragma once

// Tells whether an operation of one stage gave what some operation of an earlier stage gave.

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "compare/call_outputs.h"
#include "compare/kernel_tolerances.h"
#include "interp/run.h"

namespace flowverify::compare {

struct Likeness {
  enum class Kind : uint8_t {
    kSame,
    kMoved,    // it only moves data, and has no counterpart to judge it by
    kUnlike,   // nothing in the earlier stage is like it, as is also true of a correct new partial sum
    kDiffers,  // it differs from the very same tensor of the earlier stage
  };
  Kind kind = Kind::kSame;
  std::string detail;
};

// Watches the earlier stage run and keeps the results of its steps. It can then judge each step of the later
// stage. If the compiler numbered its tensors, a result is compared with the tensor of the same number.
// Otherwise it passes if the earlier stage had the same bits, or a tensor of which it is a tile.
class Counterparts final : public interp::Observer {
 public:
  Counterparts(KernelTolerances tolerances, const ir::Program& earlier, const ir::Program& later);

  bool wants(ir::StatementId) const override { return true; }
  void saw(const interp::Step& step, const trace::Trace& so_far) override;

  Likeness judge(const interp::Step& step, const trace::Trace& so_far);

 private:
  // A compiler's name for a result: its tensor, and its operation too if that tensor has several writers.
  using Identity = std::pair<int64_t, int64_t>;

  // One of the two programs, with what is needed to name its calls and its results.
  class Side {
   public:
    explicit Side(const ir::Program& program);
    std::string call_of(const interp::Step& step, const trace::Trace& so_far);
    std::optional<Identity> identity_of(ir::StatementId statement, size_t result) const;
    const ir::Program& program;

   private:
    CallNames names_;
    std::map<int64_t, int> tensor_writers_;
    std::map<Identity, int> writers_;
  };

  struct StepValue {
    Tensor values;
    int32_t kind = 0;  // the operation that gave it
    int32_t peer = ir::kNone;
  };
  // The earlier results among which a later one is looked for: those of one source line if lines can be
  // matched, and else those of one operation.
  struct Bucket {
    std::vector<StepValue> kept;
    size_t cursor = 0;  // where the last match was, since the next is usually near
  };
  struct CallValues {
    std::unordered_set<size_t> hashes;
    std::map<Identity, StepValue> by_identity;
    std::unordered_map<int64_t, Bucket> buckets;
  };

  int64_t bucket_key(const ir::Program& program, ir::StatementId statement) const;
  Likeness judge_value(CallValues& call, const StepValue& value, ir::StatementId statement, size_t result);
  bool is_tile_of_any(Bucket& bucket, const StepValue& value) const;

  KernelTolerances tolerances_;
  Side earlier_;
  Side later_;
  bool same_source_;  // both were compiled from one source, so their line numbers can be matched
  int64_t bytes_held_ = 0;
  std::unordered_map<std::string, CallValues> calls_;
};

}  // namespace flowverify::compare
