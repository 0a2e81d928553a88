// Shows the observer the tensor that a Probe names.

#include "interp/rank.h"

namespace flowverify::interp {

Progress perform(Rank& rank, Work& work, const ir::Probe& probe) {
  if (!rank.observed[work.moment.statement]) return rank.recorder.join(work.after);
  // A region that is out of bounds is a fault of the operations that use it, and must not halt the run here.
  const std::optional<Place> place = rank.evaluator.foresee(probe.region);
  if (!place || place->empty) return rank.recorder.join(work.after);

  const auto values = [&](const std::vector<ir::ExprId>& expressions) {
    std::vector<int64_t> numbers;
    numbers.reserve(expressions.size());
    for (const ir::ExprId id : expressions) numbers.push_back(rank.evaluator.value(id));
    return numbers;
  };
  const ir::ProbeLayout<ir::ExprId>& layout = probe.layout;
  const Value value = read(*place, rank.evaluator);
  rank.observer->probed(
      {.statement = work.moment.statement,
       .scope = work.moment.scope,
       .view = value.view,
       .unwritten = value.unwritten ? &value.unwritten.marks.view : nullptr,
       .layout = {values(layout.padded_shape), values(layout.storage_shape), values(layout.offset),
                  values(layout.part_offset), values(layout.input_shapes)}},
      rank.recorder.trace());
  return rank.recorder.join(work.after);
}

}  // namespace flowverify::interp
