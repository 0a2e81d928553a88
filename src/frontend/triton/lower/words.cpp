#include "frontend/triton/lower/words.h"

namespace flowverify::triton {

ir::ExprId read_word(Emitter& emit, ir::Atomic atomic) {
  const ir::ScalarId result = atomic.result = emit.builder.new_scalar("");
  emit.append(std::move(atomic));
  return emit.read(result);
}

ir::ExprId spin(Emitter& emit, const ir::Atomic& atomic, const std::function<ir::ExprId(ir::ExprId)>& test) {
  ir::ExprId seen = ir::kNone;
  ir::Block body = emit.builder.collect([&] {
    seen = read_word(emit, atomic);
    const ir::ExprId is_over = test(seen);
    emit.append(ir::If{.condition = is_over,
                       .then = emit.builder.collect([&] { emit.append(ir::Jump{ir::Jump::Kind::kBreak}); })});
  });
  emit.append(ir::While{emit.constant(1), std::move(body)});
  return seen;
}

ir::ExprId compared(Emitter& emit, ir::ExprId left, ir::Comparison comparison, ir::ExprId right) {
  using enum ir::ExprKind;
  switch (comparison) {
    case ir::Comparison::kAtLeast: return emit.binary(kLessEqual, right, left);
    case ir::Comparison::kEqual: return emit.binary(kEqual, left, right);
    case ir::Comparison::kNotEqual: return emit.binary(kNotEqual, left, right);
    case ir::Comparison::kAtMost: return emit.binary(kLessEqual, left, right);
    case ir::Comparison::kAbove: return emit.binary(kLess, right, left);
    case ir::Comparison::kBelow: return emit.binary(kLess, left, right);
  }
  return ir::kNone;
}

void for_each_lane(Emitter& emit, int64_t count, const std::function<void(ir::ExprId lane)>& body,
                   int64_t first) {
  if (count == 1) return body(emit.constant(first));
  const ir::ScalarId lane = emit.builder.new_scalar("lane");
  ir::Block block = emit.builder.collect([&] { body(emit.read(lane)); });
  emit.append(ir::Parallel{lane, emit.constant(first), emit.constant(first + count), std::move(block)});
}

ir::Threads thread_of_lanes(int64_t count, int64_t first) {
  return count == 1 ? static_cast<ir::Threads>(first) : ir::kThreadOfLane;
}

}  // namespace flowverify::triton
