// The kernels on one thread. kernels.py runs the matrix products and sets each beside PyTorch's.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <functional>
#include <random>
#include <vector>

#include "kernels/cast.h"
#include "kernels/elementwise.h"
#include "kernels/matmul.h"
#include "kernels/reduce.h"

namespace flowverify::kernels {
namespace {

using Operands = std::vector<View>;

// Every row is the same, which is quick to make and no quicker to compute with.
Tensor random_tensor(DType type, const Dims& shape) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> value(is_float(type) ? 0.01 : 1, is_float(type) ? 4 : 100);
  const Tensor row = uninitialized_tensor(type, {shape.back()});
  for (int64_t i = 0; i < row.view.count(); ++i) store_double(element_at(row.view, {i}), type, value(random));
  return clone(broadcast_to(row.view, shape));
}

struct Operand {
  DType type;
  Dims shape;
};

// Reports the bytes of all the operands: those read and those written.
void add(const std::string& name, const std::vector<Operand>& operands,
         const std::function<void(const Operands&)>& work) {
  benchmark::RegisterBenchmark(name.c_str(), [=](benchmark::State& state) {
    std::vector<Tensor> tensors;
    Operands views;
    int64_t bytes = 0;
    for (const Operand& operand : operands) {
      views.push_back(tensors.emplace_back(random_tensor(operand.type, operand.shape)).view);
      bytes += *checked_bytes(operand.type, operand.shape);
    }
    work(views);
    for ([[maybe_unused]] const auto pass : state) work(views);
    state.SetBytesProcessed(state.iterations() * bytes);
  });
}

void add_products() {
  using enum DType;
  for (const DType type : {kF32, kF16, kBF16}) {
    for (const Dims& size :
         {Dims{8, 128, 256}, Dims{8, 1536, 5120}, Dims{128, 512, 512}, Dims{1024, 1024, 1024}}) {
      const std::string name = fmt::format("matmul/{}/{}x{}x{}", name_of(type), size[0], size[1], size[2]);
      const Operand a = {type, {size[0], size[1]}};
      const Operand out = {type, {size[0], size[2]}};
      add(name + "/plain", {a, {type, {size[1], size[2]}}, out},
          [](const Operands& x) { matmul(x[0], x[1], nullptr, x[2]); });
      add(name + "/transposed", {a, {type, {size[2], size[1]}}, out},
          [](const Operands& x) { matmul(x[0], swap_axes(x[1], 0, 1), nullptr, x[2]); });
    }
  }
}

void add_arithmetic(DType type, const Dims& shape) {
  const auto name = [&](std::string_view work) { return fmt::format("tile/{} {}", work, name_of(type)); };
  const Operand whole = {type, shape};
  const Operand column = {type, {shape[0], 1}};
  add(name("add"), {whole, whole, whole}, [](const Operands& x) { binary(Binary::kAdd, x[0], x[1], x[2]); });
  add(name("scale rows"), {whole, column, whole},
      [](const Operands& x) { binary(Binary::kMul, x[0], x[1], x[2]); });
  add(name("compare"), {whole, whole, {DType::kBool, shape}},
      [](const Operands& x) { binary(Binary::kLess, x[0], x[1], x[2]); });
  add(name("where"), {{DType::kBool, shape}, whole, whole, whole},
      [](const Operands& x) { where(x[0], x[1], x[2], x[3]); });
  add(name("row sum"), {whole, column}, [](const Operands& x) { reduce(Reduction::kSum, x[0], 1, x[1]); });
  add(name("row max"), {whole, column}, [](const Operands& x) { reduce(Reduction::kMax, x[0], 1, x[1]); });
  add(name("rsqrt"), {whole, whole}, [](const Operands& x) { unary(Unary::kRsqrt, x[0], x[1]); });
  add(name("exp"), {whole, whole}, [](const Operands& x) { unary(Unary::kExp, x[0], x[1]); });
}

// These have no target. They show what one call costs.
void add_tiles() {
  const Dims tile = {8, 128};
  for (const DType type : {DType::kF32, DType::kBF16}) add_arithmetic(type, tile);
  add("tile/cast f32 to bf16", {{DType::kF32, tile}, {DType::kBF16, tile}},
      [](const Operands& x) { cast(x[0], x[1]); });
  add("tile/strided copy", {{DType::kBF16, {8, 1024}}, {DType::kBF16, tile}}, [](const Operands& x) {
    copy_elements(slice(x[0], {0, 0}, x[1].shape), x[1]);
  });
}

}  // namespace
}  // namespace flowverify::kernels

int main(int argc, char** argv) {
  flowverify::kernels::add_products();
  flowverify::kernels::add_tiles();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
