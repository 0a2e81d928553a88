// Waits for counters, and polls of data.

#include <algorithm>
#include <array>

#include "frontend/fv/lower/application.h"
#include "frontend/fv/lower/scalars.h"
#include "frontend/fv/lower/sync_arguments.h"

namespace flowverify::fv {
namespace {

ir::Comparison comparison_in(const Call& call, const Node& test) {
  const auto* symbol = std::ranges::find(ir::kComparisonSymbols, test.text);
  if (test.kind != Node::Kind::kBinary || symbol == ir::kComparisonSymbols.end())
    fail(test.at, "expected a comparison, as in {}(counter >= value)", call.node.text);
  return static_cast<ir::Comparison>(symbol - ir::kComparisonSymbols.begin());
}

void read_wait_words(Call& call, ir::Wait& wait) {
  const LastWords words(call, {"reset", "take"});
  wait.reset = words.has("reset");
  wait.take = words.has("take");
  if (wait.take) call.lowering.require_sequential("'take'");
  if (wait.take && wait.reset) refuse("a wait can 'take' or 'reset', but not both");
  if (wait.take && wait.comparison != ir::Comparison::kAtLeast)
    refuse("'take' subtracts what was waited for, so it needs '>=' and not '{}'", symbol_of(wait.comparison));
  if (wait.any && wait.reset) refuse("wait_any has no 'reset'; use 'take'");
  wait.ordering = words.ordering(true, wait.take || wait.reset);
}

template <bool kAny>
Value lower_wait(Call& call) {
  using enum ir::Comparison;
  Emitter& emitter = call.emitter;
  Lowering& lowering = call.lowering;
  if (kAny) lowering.require_sequential("'wait_any'");
  const bool wants_value = !emitter.dataflow() && !lowering.is_discarded(call.node);
  const Node& test = call.need("condition");
  ir::Wait wait{.comparison = comparison_in(call, test), .any = kAny};
  if (wait.comparison != kAtLeast && wait.comparison != kEqual && wait.comparison != kAbove)
    lowering.require_sequential(fmt::format("a wait for '{}'", test.text));
  const Box counters = box_of_kind(call, test.parts[0], ir::Buffer::Kind::kCounters);
  wait.counters = counters.region;
  wait.value = lowering.integer(test.parts[1]);
  read_wait_words(call, wait);
  if (wait.comparison == kAbove) {
    wait.comparison = kAtLeast;
    wait.value = emitter.binary(ir::ExprKind::kAdd, wait.value, emitter.constant(1));
  }

  if (wants_value) {
    if (const auto region = kAny ? counters.region : single_counter(emitter, counters)) {
      wait.counters = *region;
      return emit_with_result(emitter, std::move(wait));
    }
  }
  return Token{lowering.effect(call.node, std::move(wait)).id, wants_value};
}

// What each element is compared with, in the window's type.
ir::Operand polled_value(Call& call, const Node& node, DType type) {
  Emitter& emitter = call.emitter;
  Value given = call.lowering.value(node);
  if (is_scalar(emitter, given)) given = as_scalar(emitter, given);
  const auto* real = given.as<Real>();
  if (real && !is_float(type))
    fail(node.at, "the window holds {}, so it cannot be polled for the float {}", name_of(type), real->value);
  const auto* box = given.as<Box>();
  if (box ? !box->shape.empty() : !real && !given.as<Scalar>() && !given.as<ir::Number>())
    fail(node.at, "a poll compares each element with one number, but this is {}", describe(emitter, given));
  return as_operand(emitter, given, type);
}

Box poll_output(Call& call, const Box& window) {
  const Destination* destination = call.destination;
  if (destination && !call.emitter.is_local(destination->box)) destination = nullptr;
  // The explicit form leaves sizes to the run.
  if (destination && call.lowering.is_explicit() && destination->box.type == window.type &&
      destination->box.shape.size() == window.shape.size()) {
    Box output = destination->box;
    output.source = Box::Source::kDelivered;
    return output;
  }
  return result_box(call.emitter, window.type, valid_sizes(call.emitter, window.shape), destination);
}

Value lower_poll(Call& call) {
  call.lowering.require_sequential("'poll'");
  const bool is_discarded = call.lowering.is_discarded(call.node);
  const Node& test = call.need("condition");
  if (test.kind != Node::Kind::kBinary || (test.text != "==" && test.text != "!="))
    fail(test.at, "expected poll(window != value) or poll(window == value)");
  const Box window = box_of_kind(call, test.parts[0], ir::Buffer::Kind::kWindow);
  ir::Operand value = polled_value(call, test.parts[1], window.type);
  const Box output = poll_output(call, window);
  call.emitter.emit(ir::Poll{window.region, test.text == "==", std::move(value), output.region});
  return is_discarded ? Value() : output;
}

constexpr auto kWaitBuiltIns = std::to_array<BuiltIn>({
    {"wait", lower_wait<false>},
    {"wait_any", lower_wait<true>},
    {"poll", lower_poll},
});

}  // namespace

std::span<const BuiltIn> wait_built_ins() { return kWaitBuiltIns; }

}  // namespace flowverify::fv
