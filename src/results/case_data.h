#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "results/model.h"
#include "results/spool.h"
#include "tensor/view.h"

namespace flowverify::results {

// The tensors that one rank holds for the results file while a case runs. Equal tensors are held once. Only
// the first stage's outputs stay in memory, where later stages are compared with them anyway.
class CaseData {
 public:
  struct Output {
    std::string argument;
    int32_t launch = 0;
    Tensor tensor;  // shared, so nothing may write to it again; ranks may differ in its extents alone
  };
  // An output that is held. Unless it is the first stage's, its tensor has only a type and a shape.
  struct Held : Output {
    size_t hash = 0;
    uint64_t offset = 0;  // of its elements in the spool
  };
  struct StageOutputs {
    std::string stage;
    std::vector<Held> outputs;
    int32_t same_as = ir::kNone;  // the earliest stage whose outputs have the same bits on this rank
  };

  // For /cases/<case>/<stage>/<argument>. Each rank of the case adds the same stages and arguments.
  void add_outputs(std::string stage, std::vector<Output> outputs);

  // For a stage that reused the result of `earlier`. It adds nothing if that one's outputs were not added.
  void repeat_outputs(std::string stage, const std::string& earlier);

  // Copies a tensor that a row of the model will point at.
  DataOffset keep(const View& view);

  std::span<const StageOutputs> stages() const { return stages_; }
  Tensor output(size_t stage, size_t position) const;  // with its elements
  const Spool& kept() const { return kept_; }

 private:
  bool repeats(const StageOutputs& earlier, std::span<const Held> outputs) const;

  std::vector<StageOutputs> stages_;
  Spool later_outputs_;
  Spool kept_;
  std::unordered_multimap<size_t, DataOffset> kept_by_hash_;
};

}  // namespace flowverify::results
