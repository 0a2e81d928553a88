#include "kernels/elementwise.h"

#include <cstring>
#include <numeric>

#include "kernels/block_io.h"

namespace flowverify::kernels {
namespace {

// What a function needs of its working type. Unary and Binary list their functions in this order.
enum class Domain : uint8_t { kAny, kTruth, kInteger, kReal };

Domain domain_of(Unary function) {
  if (function >= Unary::kReciprocal) return Domain::kReal;
  if (function == Unary::kBitNot) return Domain::kInteger;
  return function >= Unary::kIsNan ? Domain::kTruth : Domain::kAny;
}

Domain domain_of(Binary function) {
  if (function >= Binary::kAtan2) return Domain::kReal;
  if (function >= Binary::kBitAnd) return Domain::kInteger;
  return function >= Binary::kEqual ? Domain::kTruth : Domain::kAny;
}

DType working_type_for(Domain domain, DType a, DType b, DType out) {
  const DType of_inputs = working_type(a, b);
  if (domain == Domain::kTruth) return of_inputs;
  const DType type = working_type(of_inputs, out);
  if (domain == Domain::kInteger && is_float(type)) return DType::kI64;
  return domain == Domain::kReal && !is_float(type) ? DType::kF64 : type;
}

void fill_with(std::byte* element, const View& out) { copy_elements({element, out.type, {}, {}}, out); }

constexpr int64_t kHalfCodes = 1 << 16;

void look_up(const uint16_t* table, Cursor from, Cursor to, int64_t length) {
  int64_t i = 0;
  // Loads and stores are the cost, so neighbours share them.
  if (from.step == sizeof(uint16_t) && to.step == sizeof(uint16_t)) {
#pragma GCC unroll 4
    for (; i + 2 <= length; i += 2) {
      uint32_t pair = 0;
      std::memcpy(&pair, from.data + i * sizeof(uint16_t), sizeof pair);
      pair = table[pair & 0xFFFF] | uint32_t{table[pair >> 16]} << 16;
      std::memcpy(to.data + i * sizeof(uint16_t), &pair, sizeof pair);
    }
  }
  for (; i < length; ++i) {
    *reinterpret_cast<uint16_t*>(to.at(0, i)) = table[*reinterpret_cast<const uint16_t*>(from.at(0, i))];
  }
}

// A large tensor of f16 or bf16 has each code many times over, so the function is worked out once for each.
void unary_by_table(Unary function, const View& in, const View& out) {
  const Tensor table = uninitialized_tensor(in.type, {kHalfCodes});
  auto* results = reinterpret_cast<uint16_t*>(table.view.data);
  std::iota(results, results + kHalfCodes, 0);
  unary(function, table.view, table.view);
  for_each_row<2>({&out, &in}, [&](const Row<2>& row) {
    look_up(results, {row.data[1], row.step[1], 0}, {row.data[0], row.step[0], 0}, row.length);
  });
}

}  // namespace

void unary(Unary function, const View& in, const View& out) {
  if (is_half(in.type) && out.type == in.type && function >= Unary::kSqrt && out.count() >= 4 * kHalfCodes) {
    return unary_by_table(function, in, out);
  }
  if (function == Unary::kBitNot && in.type == DType::kBool) function = Unary::kLogicalNot;
  const DType type = working_type_for(domain_of(function), in.type, in.type, out.type);
  const auto loop = simd::arithmetic_in(type).unary;
  BlockReader reader(in.type, type);
  BlockWriter writer(type, out.type);
  for_each_plane<2>({&out, &in}, [&](const Plane<2>& plane) {
    for_each_block(plane.rows, plane.length, [&](const Block& block) {
      const std::byte* x = reader.read(plane.of[1], block);
      writer.write(plane.of[0], block, [&](std::byte* to) { loop(function, x, to, block.count()); });
    });
  });
}

void binary(Binary function, const View& a, const View& b, const View& out) {
  const bool in_halves =
      is_half(out.type) && a.type == out.type && b.type == out.type && function <= Binary::kDiv;
  const DType type = in_halves ? out.type : working_type_for(domain_of(function), a.type, b.type, out.type);
  const auto loop = simd::arithmetic_in(type).binary;
  BlockReader first(a.type, type);
  BlockReader second(b.type, type);
  BlockWriter writer(type, out.type);
  for_each_plane<3>({&out, &a, &b}, [&](const Plane<3>& plane) {
    for_each_block(plane.rows, plane.length, [&](const Block& block) {
      const std::byte* x = first.read(plane.of[1], block);
      const std::byte* y = second.read(plane.of[2], block);
      writer.write(plane.of[0], block, [&](std::byte* to) { loop(function, x, y, to, block.count()); });
    });
  });
}

void where(const View& condition, const View& if_true, const View& if_false, const View& out) {
  const auto loop = simd::primitives().select;
  BlockReader truth(condition.type, DType::kBool);
  BlockReader first(if_true.type, out.type);
  BlockReader second(if_false.type, out.type);
  BlockWriter writer(out.type, out.type);
  for_each_plane<4>({&out, &condition, &if_true, &if_false}, [&](const Plane<4>& plane) {
    for_each_block(plane.rows, plane.length, [&](const Block& block) {
      const std::byte* flags = truth.read(plane.of[1], block);
      const std::byte* x = first.read(plane.of[2], block);
      const std::byte* y = second.read(plane.of[3], block);
      writer.write(plane.of[0], block,
                   [&](std::byte* to) { loop(flags, x, y, to, block.count(), size_of(out.type)); });
    });
  });
}

void add_into(const View& source, const View& target) { binary(Binary::kAdd, target, source, target); }

void fill(const View& out, double value) {
  alignas(double) std::byte element[sizeof(double)];
  store_double(element, out.type, value);
  fill_with(element, out);
}

void fill_int(const View& out, int64_t value) {
  alignas(double) std::byte element[sizeof(double)];
  store_int(element, out.type, value);
  fill_with(element, out);
}

}  // namespace flowverify::kernels
