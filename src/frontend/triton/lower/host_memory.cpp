#include "frontend/triton/lower/host_memory.h"

#include <algorithm>
#include <span>

#include "frontend/triton/lower/words.h"

namespace flowverify::triton {
namespace {

constexpr ir::Ordering kHostRelease{.acquires = false};
constexpr ir::Ordering kHostAcquire{.releases = false};

ir::Pointers lanes_of_view(Emitter& emit, const MemoryView& view) {
  Dims strides = view.strides;
  for (int64_t& stride : strides) stride *= static_cast<int64_t>(size_of(view.type));
  return {.base = emit.constant(view.address),
          .shape = emit.constants(view.shape),
          .strides = emit.constants(strides)};
}

ir::Region load_view(Emitter& emit, const MemoryView& view) {
  ir::Region values = emit.new_tensor(view.type, view.shape);
  emit.append(ir::Load{.from = lanes_of_view(emit, view), .output = values});
  return values;
}

void store_view(Emitter& emit, const MemoryView& view, ir::Operand values) {
  emit.append(ir::Store{.to = lanes_of_view(emit, view), .value = std::move(values)});
}

// It can hold the bits of any element of that type, even those of a NaN.
DType integer_as_wide_as(DType type) {
  const size_t size = size_of(type);
  return size == 1 ? DType::kI8 : size == 2 ? DType::kI16 : size == 4 ? DType::kI32 : DType::kI64;
}

// The number at `index`, by a search that is only as deep as a sorted list's.
ir::ExprId number_at(Emitter& emit, std::span<const int64_t> numbers, ir::ExprId index, int64_t first = 0) {
  if (numbers.size() == 1) return emit.constant(numbers[0]);
  const int64_t half = std::ssize(numbers) / 2;
  const ir::ExprId low = number_at(emit, numbers.first(half), index, first);
  const ir::ExprId high = number_at(emit, numbers.subspan(half), index, first + half);
  return emit.select(emit.binary(ir::ExprKind::kLess, index, emit.constant(first + half)), low, high);
}

// If the lane has an address, it waits until it can change that word from `from` to the other of 0 and 1.
void flip_word(Emitter& emit, std::span<const int64_t> addresses, ir::ExprId lane, int64_t lanes,
               int64_t from) {
  if (addresses.empty()) return;
  const auto flip = [&] {
    const ir::Atomic swap{.kind = ir::Atomic::Kind::kCompareExchange,
                          .value = emit.constant(1 - from),
                          .expected = emit.constant(from),
                          .ordering = from == 0 ? kHostRelease : kHostAcquire,
                          .word = ir::Word{.address = emit.keep(number_at(emit, addresses, lane))}};
    spin(emit, swap, [&](ir::ExprId seen) { return emit.binary(ir::ExprKind::kEqual, seen, swap.expected); });
  };
  if (std::ssize(addresses) == lanes) return flip();
  emit.append(
      ir::If{.condition = emit.binary(ir::ExprKind::kLess, lane, emit.constant(std::ssize(addresses))),
             .then = emit.builder.collect(flip)});
}

// A copy engine does such a copy, and any other takes a kernel.
bool moves_only_bytes(const HostStep::Copy& copy) {
  const auto& [from, to] = copy;
  return from.type == to.type && from.bytes() == to.bytes() && from.is_dense() && to.is_dense();
}

HostWrites lower_reads_of(Emitter& emit, const HostStep::Copy& copy) {
  const auto& [from, to] = copy;
  const ir::Region values = load_view(emit, from);
  return {{to, from.type == to.type ? values : emit.compute("cast", {values}, to.type, from.shape)}};
}

HostWrites lower_reads_of(Emitter& emit, const HostStep::Fill& fill) {
  return {{fill.to, ir::Number{integer_as_wide_as(fill.to.type), emit.constant(fill.bits)}}};
}

HostWrites lower_reads_of(Emitter& emit, const HostStep::Compute& compute) {
  ir::Compute statement{.operation = compute.operation, .attributes = compute.attributes};
  for (const auto& input : compute.inputs) {
    if (const auto* number = std::get_if<HostStep::Number>(&input)) {
      statement.inputs.emplace_back(ir::Number{
          number->type, is_float(number->type) ? ir::kNone : emit.constant(number->integer), number->real});
    } else {
      statement.inputs.emplace_back(load_view(emit, std::get<MemoryView>(input)));
    }
  }
  for (const MemoryView& view : compute.outputs)
    statement.outputs.push_back(emit.new_tensor(view.type, view.shape));
  emit.append(statement);
  HostWrites writes;
  for (size_t i = 0; i < compute.outputs.size(); ++i)
    writes.emplace_back(compute.outputs[i], statement.outputs[i]);
  return writes;
}

}  // namespace

void lower_host_step(Emitter& emit, const HostStep::Input& input, ir::BufferId argument) {
  const MemoryView& to = input.to;
  if (!input.offset) return store_view(emit, to, ir::Region{argument});
  const ir::Region bytes{argument, {{emit.constant(*input.offset), emit.constant(to.bytes())}}};
  if (to.is_dense()) return store_view(emit, {to.address, DType::kU8, {to.bytes()}, {1}}, bytes);
  const DType type = integer_as_wide_as(to.type);
  const ir::Region elements = emit.compute("bitcast", {bytes}, type, Dims{to.shape.product()});
  store_view(emit, to, emit.compute("reshape", {elements}, type, to.shape));
}

void lower_host_step(Emitter& emit, const HostStep::Output& output, ir::BufferId argument) {
  emit.append(ir::Load{.from = lanes_of_view(emit, output.from), .output = {argument}});
}

bool is_torch_kernel(const HostStep& step) {
  if (const auto* copy = std::get_if<HostStep::Copy>(&step.action)) return !moves_only_bytes(*copy);
  return std::holds_alternative<HostStep::Fill>(step.action) ||
         std::holds_alternative<HostStep::Compute>(step.action);
}

HostWrites lower_host_reads(Emitter& emit, const HostStep& step) {
  if (const auto* copy = std::get_if<HostStep::Copy>(&step.action)) return lower_reads_of(emit, *copy);
  if (const auto* fill = std::get_if<HostStep::Fill>(&step.action)) return lower_reads_of(emit, *fill);
  return lower_reads_of(emit, std::get<HostStep::Compute>(step.action));
}

void lower_host_writes(Emitter& emit, const HostWrites& writes) {
  for (const auto& [view, values] : writes) store_view(emit, view, values);
}

void lower_host_step(Emitter& emit, const HostStep::Copy& copy) {
  if (!moves_only_bytes(copy)) return lower_host_writes(emit, lower_reads_of(emit, copy));
  emit.append(ir::Copy{emit.constant(copy.from.address), emit.constant(copy.to.address),
                       emit.constant(copy.to.bytes())});
}

void lower_host_step(Emitter& emit, const HostStep::Fill& fill) {
  lower_host_writes(emit, lower_reads_of(emit, fill));
}

void lower_host_step(Emitter& emit, const HostStep::Compute& compute) {
  lower_host_writes(emit, lower_reads_of(emit, compute));
}

void lower_host_step(Emitter& emit, const HostStep::WriteWord& write) {
  emit.append(ir::Atomic{.kind = ir::Atomic::Kind::kStore,
                         .value = emit.constant(write.value),
                         .ordering = kHostRelease,
                         .word = ir::Word{emit.constant(write.address), write.bytes}});
}

void lower_host_step(Emitter& emit, const HostStep::WaitWord& wait) {
  spin(emit, {.ordering = kHostAcquire, .word = ir::Word{emit.constant(wait.address), wait.bytes}},
       [&](ir::ExprId seen) { return compared(emit, seen, wait.comparison, emit.constant(wait.value)); });
}

void lower_host_step(Emitter& emit, const HostStep::Handshake& handshake) {
  const int64_t lanes = std::max(std::ssize(handshake.put), std::ssize(handshake.take));
  if (lanes == 0) return;
  for_each_lane(emit, lanes, [&](ir::ExprId lane) {
    flip_word(emit, handshake.put, lane, lanes, 0);
    flip_word(emit, handshake.take, lane, lanes, 1);
  });
}

}  // namespace flowverify::triton
