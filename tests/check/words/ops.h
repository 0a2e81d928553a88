#pragma once

// Short ways to make ops. They are named as the statements of `.fv` are.

#include <utility>

#include "program.h"

namespace flowverify::word_judge {

inline Number variable(int id, int factor = 1, int plus = 0) {
  Number number(plus);
  number.variable = id;
  number.factor = factor;
  return number;
}

inline Number by_launch(int per_launch, int plus = 0) {
  Number number(plus);
  number.per_launch = per_launch;
  return number;
}

// `base` + `number` % `modulus`.
inline Number wrapped(Number number, int modulus, int base = 0) {
  number.turn = std::exchange(number.constant, base);
  number.modulus = modulus;
  return number;
}

inline Test equal_to(Number bound) { return {Comparison::kEqual, bound}; }
inline Test other_than(Number bound) { return {Comparison::kUnequal, bound}; }
inline Test at_least(Number bound) { return {Comparison::kAtLeast, bound}; }
inline Test at_most(Number bound) { return {Comparison::kAtMost, bound}; }

inline Op signal_add(Slice word, Number n) { return {.kind = Kind::kSignalAdd, .target = word, .value = n}; }
inline Op signal_set(Slice word, Number v) { return {.kind = Kind::kSignalSet, .target = word, .value = v}; }
inline Op clear(Slice word) { return {.kind = Kind::kClear, .target = word}; }
inline Op load(Slice word) { return {.kind = Kind::kLoad, .target = word}; }
inline Op store(Slice word, Number v) { return {.kind = Kind::kStore, .target = word, .value = v}; }
inline Op fetch_add(Slice word, Number n) { return {.kind = Kind::kFetchAdd, .target = word, .value = n}; }
inline Op exchange(Slice word, Number v) { return {.kind = Kind::kExchange, .target = word, .value = v}; }
inline Op compare_exchange(Slice word, Number expected, Number desired) {
  return {.kind = Kind::kCompareExchange, .target = word, .value = desired, .expected = expected};
}
inline Op wait_for(Slice word, Test test, Finish finish = Finish::kLeave) {
  return {.kind = Kind::kWait, .target = word, .test = test, .finish = finish};
}
inline Op wait_any(Slice words, Test test, Finish finish = Finish::kLeave) {
  return {.kind = Kind::kWaitAny, .target = words, .test = test, .finish = finish};
}

inline Op put(Number value, Slice to) { return {.kind = Kind::kPut, .target = to, .value = value}; }
inline Op put(Slice from, Slice to) { return {.kind = Kind::kPut, .target = to, .local = from}; }
inline Op get(Slice from, Slice to) { return {.kind = Kind::kGet, .target = from, .local = to}; }
inline Op read_from(Slice from) { return {.kind = Kind::kRead, .target = from}; }
inline Op assign(Slice to, Number value) { return {.kind = Kind::kWrite, .target = to, .value = value}; }
inline Op poll_for(Slice elements, Test test) {
  return {.kind = Kind::kPoll, .target = elements, .test = test};
}

inline Op memory_fence(Scope scope = Scope::kSystem) { return {.kind = Kind::kMemoryFence, .scope = scope}; }
inline Op fence() { return {.kind = Kind::kFence}; }
inline Op quiet() { return {.kind = Kind::kQuiet}; }
inline Op barrier() { return {.kind = Kind::kBarrier}; }
inline Op sync_agents() { return {.kind = Kind::kSync}; }
inline Op assert_that(Number value, Test test) {
  return {.kind = Kind::kAssert, .value = value, .test = test};
}
inline Op branch(Number value, Test test, Block if_true, Block if_false = {}) {
  return {
      .kind = Kind::kIf, .value = value, .test = test, .blocks = {std::move(if_true), std::move(if_false)}};
}
inline Op parallel(std::vector<Block> agents) {
  return {.kind = Kind::kParallel, .blocks = std::move(agents)};
}
inline Op spin_both(Op first, Op second) {
  return {.kind = Kind::kSpinBoth, .blocks = {Block{std::move(first), std::move(second)}}};
}
inline Op spin_either(Op first, Op second) {
  return {.kind = Kind::kSpinEither, .blocks = {Block{std::move(first), std::move(second)}}};
}

// Each of these gives its op with one thing changed.

inline Op spin(Op atomic, Test until) {
  atomic.test = until;
  return atomic;
}

inline Op keep(int variable, Op op) {
  op.result = variable;
  return op;
}

inline Op ordered(Order order, Op op) {
  op.order = order;
  return op;
}

inline Op relaxed(Op op) { return ordered(Order::kRelaxed, std::move(op)); }

inline Op scoped(Scope scope, Op op) {
  op.scope = scope;
  return op;
}

inline Op async(Op transfer) {
  transfer.async = true;
  return transfer;
}

inline Op on_queue(int queue, Op op) {
  op.queue = queue;
  return op;
}

// The `count` counters or elements that begin `offset` places into `slice`.
inline Slice part_of(Slice slice, int offset, int count = 1) {
  slice.first.constant += offset;
  slice.count = count;
  return slice;
}

// Cuts `slice` into parts of `count`, and picks the one that `index` names, counting round.
inline Slice pick_from(Slice slice, Number index, int count = 1) {
  index.constant *= count;
  index.factor *= count;
  index.per_launch *= count;
  slice.first = wrapped(index, slice.count, slice.first.constant);
  slice.count = count;
  return slice;
}

}  // namespace flowverify::word_judge
