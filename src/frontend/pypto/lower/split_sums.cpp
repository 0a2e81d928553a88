#include "frontend/pypto/lower/split_sums.h"

#include <algorithm>

#include "frontend/pypto/lower/opcodes/cube.h"

namespace flowverify::pypto {

void note_split_sum(Lowering& op) {
  constexpr int kAddend = 2;
  if (op.inputs() <= kAddend || op.outputs() == 0) return;
  if (op.opcode() == "A_MULACC_B") {
    op.output_tensor(0).start_of_sum = op.input_tensor(kAddend).start_of_sum;
  } else if (op.opcode() == "A_MUL_B" && op.integer("op_attr_gm_acc").value_or(0) != 0 &&
             !op.has_run(kPassThatWiresProducts)) {
    op.output_tensor(0).start_of_sum = op.memory.read(op.input_slice(kAddend), op.after);
  }
}

void start_split_sum(Lowering& op, const Slice& target) {
  std::optional<Slice> zeros = op.input_tensor(0).start_of_sum;
  if (!zeros) return;
  std::vector<Frame::StartedSum>& started = op.frame.started_sums[op.output_tensor(0).raw().magic];
  const auto known = std::ranges::find(started, target, &Frame::StartedSum::target);
  if (known != started.end()) return append(op.after, known->after);

  if (zeros->storage->type != target.storage->type || zeros->box.extent.size() != target.box.extent.size())
    misfit("the tensor that its sum starts from does not fit its output");
  zeros->box.extent = target.box.extent;
  op.memory.open_for_writing(*target.storage);
  op.memory.move(*zeros, target, op.after);
  started.push_back({target, op.after});
}

}  // namespace flowverify::pypto
