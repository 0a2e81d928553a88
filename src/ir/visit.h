#pragma once

// The regions and expressions of an action, for code that treats every kind of statement alike. A visitor is
// given references, so it can rewrite an action that is not const. Statements in the action's blocks are not
// visited.

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <variant>

#include "ir/program.h"

namespace flowverify::ir {

// What a statement does with a region.
enum class RegionRole : uint8_t {
  kRead,  // also the counters of a Wait
  kWrite,
  kReceive,  // the destination of a get, which is written when the get lands
  kViewed,   // Transfer::viewed, which is read until the put lands
  kRemoteRead,
  kRemoteWrite,  // also the counters of a Signal or an Atomic
  kHandedOver,   // a Handover's, which is neither read nor written
};

inline bool is_local_write(RegionRole role) {
  return role == RegionRole::kWrite || role == RegionRole::kReceive;
}

namespace detail {

template <class T, class... Kinds>
concept OneOf = (std::same_as<std::remove_const_t<T>, Kinds> || ...);

// Every kind of action is listed, so a new kind does not compile until its operands are given here.
template <class OnRegion, class OnExpr>
struct OperandVisitor {
  const OnRegion& on_region;
  const OnExpr& on_expr;

  void exprs(auto&... ids) const { ((ids != kNone ? void(on_expr(ids)) : void()), ...); }

  void region(auto& box, RegionRole role) const {
    on_region(box, role);
    for (auto& axis : box.axes) exprs(axis.offset, axis.extent, axis.step);
    for (auto& size : box.frame) exprs(size);
  }

  void operand(auto& input) const {
    if (auto* number = std::get_if<Number>(&input)) {
      exprs(number->expr);
    } else {
      region(std::get<Region>(input), RegionRole::kRead);
    }
  }

  void pointers(auto& lanes) const {
    exprs(lanes.base);
    for (auto& size : lanes.shape) exprs(size);
    for (auto& stride : lanes.strides) exprs(stride);
    if (lanes.offsets) region(*lanes.offsets, RegionRole::kRead);
    if (lanes.mask) region(*lanes.mask, RegionRole::kRead);
  }

  void operator()(OneOf<Compute> auto& compute) const {
    for (auto& input : compute.inputs) operand(input);
    for (auto& output : compute.outputs) region(output, RegionRole::kWrite);
  }
  void operator()(OneOf<Transfer> auto& transfer) const {
    const bool is_get = transfer.kind == Transfer::Kind::kGet;
    region(transfer.local, is_get ? RegionRole::kReceive : RegionRole::kRead);
    region(transfer.remote, is_get ? RegionRole::kRemoteRead : RegionRole::kRemoteWrite);
    if (transfer.viewed) region(*transfer.viewed, RegionRole::kViewed);
    exprs(transfer.peer, transfer.queue);
  }
  void operator()(OneOf<Clear> auto& clear) const { region(clear.region, RegionRole::kWrite); }
  void operator()(OneOf<Handover> auto& handover) const { region(handover.region, RegionRole::kHandedOver); }
  void operator()(OneOf<Probe> auto& probe) const {
    region(probe.region, RegionRole::kRead);
    auto& layout = probe.layout;
    for (auto* list : {&layout.padded_shape, &layout.storage_shape, &layout.offset, &layout.part_offset,
                       &layout.input_shapes}) {
      for (auto& number : *list) exprs(number);
    }
  }
  void operator()(OneOf<Signal> auto& signal) const {
    region(signal.counters, RegionRole::kRemoteWrite);
    exprs(signal.peer, signal.value, signal.queue);
  }
  void operator()(OneOf<Wait> auto& wait) const {
    region(wait.counters, RegionRole::kRead);
    exprs(wait.value);
  }
  void operator()(OneOf<Atomic> auto& atomic) const {
    if (atomic.word) {
      exprs(atomic.word->address);
    } else {
      region(atomic.counter, RegionRole::kRemoteWrite);
    }
    exprs(atomic.peer, atomic.value, atomic.expected);
  }
  void operator()(OneOf<Load> auto& load) const {
    pointers(load.from);
    if (load.other) operand(*load.other);
    if (load.until) exprs(load.until->bits);
    region(load.output, RegionRole::kWrite);
  }
  void operator()(OneOf<Store> auto& store) const {
    pointers(store.to);
    operand(store.value);
  }
  void operator()(OneOf<Copy> auto& copy) const { exprs(copy.from, copy.to, copy.bytes); }
  void operator()(OneOf<Poll> auto& poll) const {
    region(poll.window, RegionRole::kRead);
    operand(poll.value);
    region(poll.output, RegionRole::kWrite);
  }
  void operator()(OneOf<Collective> auto& collective) const {
    region(collective.input, RegionRole::kRead);
    region(collective.output, RegionRole::kWrite);
  }
  void operator()(OneOf<Declare> auto& declare) const {
    if (!declare.shape) return;
    for (auto& size : *declare.shape) exprs(size);
  }
  void operator()(OneOf<Assign> auto& assign) const { exprs(assign.value); }
  void operator()(OneOf<For> auto& loop) const { exprs(loop.begin, loop.end, loop.step); }
  void operator()(OneOf<Parallel> auto& agents) const { exprs(agents.begin, agents.end); }
  void operator()(OneOf<While, If> auto& test) const { exprs(test.condition); }
  void operator()(OneOf<Fence, MemoryFence, Quiet, Barrier, Sync, Join, Alias, Rebind, Interlock, Call, Jump,
                        Fail, ThreadBarrier> auto& /*no_operands*/) const {}
};

}  // namespace detail

// Calls `on_region(region, role)` for each region, and `on_expr(id)` for each expression that is not kNone,
// those in the regions too. The operands of an expression are not visited, and a Declare, an Alias or an
// Interlock has no region.
template <detail::OneOf<Action> AnyAction, class OnRegion, class OnExpr>
void visit_operands(AnyAction& action, const OnRegion& on_region, const OnExpr& on_expr) {
  std::visit(detail::OperandVisitor<OnRegion, OnExpr>{on_region, on_expr}, action);
}

template <detail::OneOf<Action> AnyAction, class OnRegion>
void for_each_region(AnyAction& action, const OnRegion& on_region) {
  visit_operands(action, on_region, [](ExprId /*id*/) {});
}

template <detail::OneOf<Action> AnyAction, class OnExpr>
void for_each_expr(AnyAction& action, const OnExpr& on_expr) {
  visit_operands(
      action, [](const Region& /*region*/, RegionRole /*role*/) {}, on_expr);
}

}  // namespace flowverify::ir
