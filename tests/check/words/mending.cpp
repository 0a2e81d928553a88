#include "mending.h"

#include <algorithm>
#include <bitset>

namespace flowverify::word_judge {
namespace {

using Variables = std::bitset<kMostVariables>;

void drop_unknown_variables(Op& op, const Variables& known) {
  std::vector<Number*> numbers{&op.target.first, &op.target.rank, &op.value, &op.expected};
  if (op.local) numbers.push_back(&op.local->first);
  if (op.test) numbers.push_back(&op.test->bound);
  for (Number* number : numbers) {
    if (number->variable != kNone && !known[number->variable]) number->variable = kNone;
  }
}

void mend_order_and_scope(Op& op) {
  const bool has_order = uses_counter(op.kind) && op.kind != Kind::kClear;
  const bool may_acquire = has_order && gives_value(op.kind);
  const bool may_release = has_order && !is_wait(op.kind) && op.kind != Kind::kLoad;
  if (!has_order || (op.order == Order::kAcquire && !may_acquire) ||
      (op.order == Order::kRelease && !may_release))
    op.order = Order::kAcquireRelease;
  if (!has_order && op.kind != Kind::kMemoryFence) op.scope = Scope::kSystem;
}

// A take or a reset is kept only where it is sure to change its counter.
void mend_finish(Op& op) {
  if (op.finish == Finish::kLeave) return;
  const Test& test = *op.test;
  const bool changes = test.bound.is_constant() && !holds(0, test.comparison, test.bound.evaluate(0, 0));
  const bool is_allowed = op.finish == Finish::kTake
                              ? is_wait(op.kind) && test.comparison == Comparison::kAtLeast
                              : op.kind == Kind::kWait;
  if (!changes || !is_allowed) op.finish = Finish::kLeave;
}

void mend_operands(Op& op, int rank) {
  const bool is_transfer = op.kind == Kind::kPut || op.kind == Kind::kGet;
  if (!is_transfer && !is_signal(op.kind) && !is_atomic(op.kind)) op.target.rank = rank;
  if (op.local) op.local->rank = rank;
  if (!is_transfer) op.async = false;
  if (!stays_in_flight(op) || op.kind == Kind::kGet) op.queue = kNone;
  mend_finish(op);
  const bool cannot_spin = is_signal(op.kind) || op.kind == Kind::kStore || op.kind == Kind::kFetchAdd;
  if (cannot_spin) op.test.reset();
  if (op.kind == Kind::kPoll && op.test->comparison != Comparison::kEqual)
    op.test->comparison = Comparison::kUnequal;
}

// `defined` has every variable that is set anywhere before, whether or not it is still `known`.
void mend_block(Block& block, int rank, bool in_agent, Variables known, Variables& defined) {
  std::erase_if(block, [&](const Op& op) { return op.kind == (in_agent ? Kind::kBarrier : Kind::kSync); });
  for (Op& op : block) {
    drop_unknown_variables(op, known);
    mend_operands(op, rank);
    mend_order_and_scope(op);
    for (Block& inner : op.blocks)
      mend_block(inner, rank, in_agent || op.kind == Kind::kParallel, known, defined);
    if (op.result == kNone) continue;
    if (!gives_value(op.kind) || defined[op.result]) {
      op.result = kNone;
    } else {
      defined.set(op.result);
      known.set(op.result);
    }
  }
  std::erase_if(block, [](const Op& op) { return op.kind == Kind::kAssert && op.value.variable == kNone; });
}

}  // namespace

void mend(Program& program) {
  Variables defined;
  for (int rank = 0; rank < std::ssize(program.ranks); ++rank)
    mend_block(program.ranks[rank], rank, false, {}, defined);
}

}  // namespace flowverify::word_judge
