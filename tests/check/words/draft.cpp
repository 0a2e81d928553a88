#include "draft.h"

#include <algorithm>
#include <stdexcept>

namespace flowverify::word_judge {
namespace {

bool lies_on(const Slice& slice, int rank) { return slice.rank.is_constant() && slice.rank.constant == rank; }

}  // namespace

Scene Draft::cast(int roles) {
  Scene scene(roles);
  const int first = below(ranks());
  const int style = below(10);
  for (int i = 0; i < roles; ++i)
    scene[i].rank = style < 2 ? first : style < 8 ? (first + i) % ranks() : below(ranks());
  const bool together = std::ranges::count(scene, scene[0].rank, &Role::rank) == roles;
  scope_ = together && chance(60) ? Scope::kDevice : Scope::kSystem;
  return scene;
}

// Slices of the polled window begin at even elements, where its atomic units do.
Slice Draft::allocate(Memory memory, int rank, int count) {
  int& used = allocated_[rank][static_cast<size_t>(memory)];
  if (memory == Memory::kPolled) used += used % 2;
  const int first = used + count <= size_of(memory) ? used : 0;
  used = std::max(used, first + count);
  return {memory, first, rank, count};
}

int Draft::new_variable() {
  if (variables_ == kMostVariables) throw std::length_error("a program has too many variables");
  return variables_++;
}

void Draft::write(Role& role, const Slice& data, Number value) {
  if (lies_on(data, role.rank) && chance(80)) return role.add(assign(data, value));
  if (chance(85)) return role.add(put(value, data));
  role.add(async(put(value, data)));
  role.add(quiet());
}

int Draft::read(Role& role, const Slice& data) {
  Slice local = data;
  if (!lies_on(data, role.rank)) {
    local = allocate(Memory::kBuffer, role.rank, data.count);
    const bool blocks = chance(85);
    role.add(blocks ? get(data, local) : async(get(data, local)));
    if (!blocks) role.add(quiet());
  }
  const int kept = new_variable();
  role.add(keep(kept, read_from(local)));
  return kept;
}

void Draft::expect(Role& role, const Slice& data, Number value) {
  const int kept = read(role, data);
  if (chance(25)) role.add(assert_that(variable(kept), equal_to(value)));
}

Op Draft::add(const Slice& word, Number amount) {
  return chance(55) ? signal_add(word, amount) : fetch_add(word, amount);
}

Op Draft::set(const Slice& word, Number value) {
  return chance(80) ? store(word, value) : exchange(word, value);
}

void Draft::release(Role& role, Op op) {
  op.scope = scope_;
  op.order = one_of({Order::kAcquireRelease, Order::kAcquireRelease, Order::kRelease, Order::kRelaxed});
  if (op.order == Order::kRelaxed) role.add(memory_fence(scope_));
  role.add(std::move(op));
}

void Draft::acquire(Role& role, Op op) {
  op.scope = scope_;
  op.order = one_of({Order::kAcquireRelease, Order::kAcquireRelease, Order::kAcquire, Order::kRelaxed});
  for (Block& spins : op.blocks) {
    for (Op& inner : spins) inner = scoped(op.scope, ordered(op.order, inner));
  }
  role.add(op);
  if (op.order == Order::kRelaxed) role.add(memory_fence(scope_));
}

void Draft::acquire_and_release(Role& role, Op op) {
  op.scope = scope_;
  if (chance(50)) op.order = one_of({Order::kAcquire, Order::kRelease, Order::kRelaxed});
  if (op.order == Order::kAcquire || op.order == Order::kRelaxed) role.add(memory_fence(scope_));
  role.add(op);
  if (op.order == Order::kRelease || op.order == Order::kRelaxed) role.add(memory_fence(scope_));
}

void Draft::publish(Role& role, const Slice& data, Number value, Op flag) {
  const bool same_peer = data.rank.is_constant() && lies_on(flag.target, data.rank.constant);
  if (!same_peer || chance(50)) {
    write(role, data, value);
    return release(role, std::move(flag));
  }
  const int queue = is_signal(flag.kind) && chance(60) ? below(2) : kNone;
  role.add(on_queue(queue, async(put(value, data))));
  if (queue == kNone) role.add(fence());
  role.add(on_queue(queue, scoped(scope_, std::move(flag))));
}

Op Draft::watch(const Role& role, const Slice& word, Test test) {
  return lies_on(word, role.rank) && chance(60) ? wait_for(word, test) : spin(load(word), test);
}

Test Draft::reaching(Number value) {
  if (chance(75)) return at_least(value);
  --value.constant;
  return {Comparison::kAbove, value};
}

}  // namespace flowverify::word_judge
