#pragma once

// The arguments that transfers, signals, waits and atomics have in common.

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "frontend/fv/lower/built_in_call.h"

namespace flowverify::fv {

Box box_of_kind(Call& call, const Node& node, ir::Buffer::Kind kind);

// The region of a box that holds just one counter, without its axes of size 1. Nothing if it may hold
// several.
std::optional<ir::Region> single_counter(Emitter& emitter, const Box& counters);

// The optional words at the end of a call, which may come in any order.
class LastWords {
 public:
  // It takes the words for order and scope, and those in `own`.
  explicit LastWords(Call& call, std::initializer_list<std::string_view> own = {});

  bool has(std::string_view word) const { return std::ranges::find(given_, word) != given_.end(); }

  // Refuses an order that makes no sense for an operation that does not read, or does not write.
  ir::Ordering ordering(bool reads, bool writes) const;

 private:
  std::optional<std::string_view> one_of(std::span<const std::string_view> words) const;

  const Call& call_;
  std::vector<std::string_view> given_;
};

// The `q` of `on q`, or kNone.
ir::ExprId queue_argument(Call& call);

// Emits a wait or an atomic, and gives its value.
template <class Action>
Scalar emit_with_result(Emitter& emitter, Action action) {
  const ir::ScalarId result = action.result = emitter.new_result();
  emitter.emit(std::move(action));
  return {emitter.scalar(result)};
}

}  // namespace flowverify::fv
