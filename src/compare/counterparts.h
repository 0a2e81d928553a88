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
    kUnlike,   // nothing in the earlier stage is like it, which a new partial sum also is not
    kDiffers,  // from the very same tensor of the earlier stage
  };
  Kind kind = Kind::kSame;
  std::string detail;
};

// Watches the earlier stage run, and can then judge the steps of the later one.
class Counterparts final : public interp::Observer {
 public:
  Counterparts(KernelTolerances tolerances, const ir::Program& earlier, const ir::Program& later);

  bool wants(ir::StatementId) const override { return true; }
  void saw(const interp::Step& step, const trace::Trace& so_far) override;

  Likeness judge(const interp::Step& step, const trace::Trace& so_far);

 private:
  // A compiler's name for a result: its tensor, and its operation too if that tensor has several writers.
  using Identity = std::pair<int64_t, int64_t>;

  // One of the two programs.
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

  struct Known {
    Tensor values;
    int32_t kind = 0;  // of operation
    int32_t peer = ir::kNone;
  };
  struct Shelf {
    std::vector<Known> known;
    size_t cursor = 0;  // of the last match: the next is usually near
  };
  struct CallValues {
    std::unordered_set<size_t> hashes;
    std::map<Identity, Known> by_identity;
    std::unordered_map<int64_t, Shelf> by_line;
  };

  int64_t shelf_key(const ir::Program& program, ir::StatementId statement) const;
  Likeness judge_value(CallValues& call, const Known& value, ir::StatementId statement, size_t result);
  bool is_tile_of_any(Shelf& shelf, const Known& value) const;

  KernelTolerances tolerances_;
  Side earlier_;
  Side later_;
  bool same_source_;  // so that lines mean the same in both
  int64_t bytes_held_ = 0;
  std::unordered_map<std::string, CallValues> calls_;
};

}  // namespace flowverify::compare
