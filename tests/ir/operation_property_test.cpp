// Random operands and attributes, most of them wrong, for every row of the table.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <set>

#include "ir/operation.h"
#include "ir/tensor_text.h"
#include "tensor/rows.h"

namespace flowverify::ir {
namespace {

class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  bool one_in(int count) { return between(1, count) == 1; }
  DType type() { return all_dtypes()[between(0, kDTypeCount - 1)]; }

  Dims shape() {
    Dims shape;
    for (int axes = one_in(30) ? limits::kDimensions : between(0, 3); axes > 0; --axes) {
      shape.push_back(one_in(12) ? 0 : axes > 3 ? 1 : one_in(15) ? 34 : between(1, 3));
    }
    return shape;
  }

  // Most likely one that fits with the model.
  Dims shape_like(Dims model) {
    if (one_in(4)) return one_in(2) ? Dims() : shape();
    for (int64_t& size : model) size = one_in(5) ? between(1, 3) : size;
    return model;
  }

 private:
  std::mt19937 engine_;
};

struct Trial {
  std::vector<TensorType> inputs;
  Attributes attributes;
  std::vector<OutputType> outputs;
};

Trial random_trial(const Operation& row, Dice& dice) {
  Trial trial{.outputs = std::vector<OutputType>(row.outputs)};
  const TensorType model{dice.one_in(4) ? DType::kU8 : dice.type(), dice.shape()};
  for (int i = 0, count = dice.between(row.min_inputs, std::min(row.max_inputs, 4)); i < count; ++i) {
    const bool is_index = row.role_of(i) == InputInfo::Role::kIndex;
    trial.inputs.push_back({dice.one_in(6) ? dice.type()
                            : is_index     ? DType::kI32
                                           : model.type,
                            dice.shape_like(model.shape)});
  }
  for (const AttributeInfo& info : row.attributes) {
    for (int count = info.kind == AttributeInfo::Kind::kIntList ? dice.between(0, 3) : 1; count > 0;
         --count) {
      trial.attributes.push_back(dice.one_in(30)                 ? 1e300
                                 : info.preset && dice.one_in(2) ? *info.preset
                                                                 : dice.between(-2, 3));
    }
  }
  for (OutputType& output : trial.outputs) {
    if (dice.one_in(2)) output.type = dice.one_in(2) ? model.type : dice.type();
    if (dice.one_in(3)) output.shape = dice.shape_like(model.shape);
  }
  return trial;
}

constexpr std::byte kFence{0xA5};

// A view with a fence of other bytes around each of its rows.
class Fenced {
 public:
  Fenced(DType type, const Dims& shape) {
    Dims larger = shape;
    for (int axis = std::max(shape.size() - 3, 0); axis < shape.size(); ++axis) larger[axis] += 1;
    bytes_ = (larger.product() + 2) * size_of(type);
    memory_ = uninitialized_tensor(DType::kU8, {bytes_});
    std::memset(memory_.view.data, static_cast<int>(kFence), bytes_);
    view = {memory_.view.data + size_of(type), type, shape, dense_strides(larger)};
  }

  // Overwrites the view.
  bool fence_stands() const {
    for_each_row<1>({&view}, [&](const Row<1>& row) {
      for (int64_t i = 0; i < row.length; ++i)
        std::memset(row.data[0] + i * row.step[0], static_cast<int>(kFence), size_of(view.type));
    });
    return std::count(memory_.view.data, memory_.view.data + bytes_, kFence) == bytes_;
  }

  View view;

 private:
  Tensor memory_;
  int64_t bytes_;
};

// What an operation gives. `garbage` picks the values of the never-written inputs, and what the outputs held.
std::string results_of(const Operation& row, const Trial& trial, uint32_t seed, int garbage) {
  Dice dice(seed);
  std::vector<Fenced> operands;
  tensor_text::Views inputs;
  tensor_text::Views outputs;
  const auto add = [&](tensor_text::Views& views, DType type, const Dims& shape) {
    views.values.push_back(operands.emplace_back(type, shape).view);
    views.marks.push_back(operands.emplace_back(DType::kBool, shape).view);
  };
  for (const TensorType& input : trial.inputs) {
    add(inputs, input.type, input.shape);
    for (int64_t flat = 0; flat < input.shape.product(); ++flat) {
      const Dims index = unravel(flat, input.shape);
      const bool marked = dice.one_in(10);
      store_int(element_at(inputs.marks.back(), index), DType::kBool, marked);
      store_int(element_at(inputs.values.back(), index), input.type, marked ? garbage : dice.between(-1, 3));
    }
  }
  for (const OutputType& output : trial.outputs) {
    add(outputs, *output.type, *output.shape);
    kernels::fill_int(outputs.values.back(), garbage);
    kernels::fill_int(outputs.marks.back(), garbage);
  }
  spread_and_run(row, inputs, outputs, trial.attributes);

  std::string text;
  for (int i = 0; i < row.outputs; ++i) text += tensor_text::print(outputs.values[i], outputs.marks[i]);
  for (const Fenced& operand : operands) EXPECT_TRUE(operand.fence_stands());
  return text;
}

// So each element is written, and each that depends on never-written data is marked.
TEST(Operations, StayInsideWhatInferAcceptsAndDependOnNothingElse) {
  constexpr int kWanted = 60;
  for (const Operation& row : operations()) {
    int accepted = 0;
    for (uint32_t seed = 0; seed < 1000 * kWanted && accepted < kWanted; ++seed) {
      Dice dice(seed);
      Trial trial = random_trial(row, dice);
      try {
        row.infer(trial.inputs, trial.attributes, trial.outputs);
      } catch (const OperandError&) {
        continue;
      }
      ++accepted;
      SCOPED_TRACE(fmt::format("{}, seed {}", row.name, seed));
      ASSERT_EQ(results_of(row, trial, seed, 0), results_of(row, trial, seed, 2));
    }
    EXPECT_EQ(accepted, kWanted) << row.name;
  }
}

// The positions in the first input that a run shows to be used: those whose values a read gives, or that an
// update changes. The element at position p holds p + 2, and an update's values are -2.
std::multiset<int64_t> positions_used(const Operands& op, IndexedUse use) {
  std::set<int64_t> used;
  const View& result = op.outputs[0];
  for (int64_t flat = 0; flat < result.count(); ++flat) {
    const int64_t value = load_int(element_at(result, unravel(flat, result.shape)), result.type);
    if (use == IndexedUse::kRead) used.insert(value - 2);
    if (use != IndexedUse::kRead && value != flat + 2) used.insert(flat);
  }
  return {used.begin(), used.end()};
}

std::multiset<int64_t> positions_in(const std::vector<Part>& parts, const Dims& shape) {
  std::multiset<int64_t> positions;
  for (const Part& part : parts) {
    EXPECT_GT(part.shape.product(), 0);
    for (int64_t flat = 0; flat < part.shape.product(); ++flat) {
      const Dims within = unravel(flat, part.shape);
      int64_t position = 0;
      for (int axis = 0; axis < shape.size(); ++axis)
        position = position * shape[axis] + part.offset[axis] + within[axis];
      positions.insert(position);
    }
  }
  return positions;
}

TEST(Operations, NameExactlyTheElementsThatTheirKernelsUse) {
  constexpr int kWanted = 300;
  for (const Operation& row : operations()) {
    if (!row.indexing) continue;
    int compared = 0;
    for (uint32_t seed = 0; seed < 1000 * kWanted && compared < kWanted; ++seed) {
      Dice dice(seed);
      Trial trial = random_trial(row, dice);
      for (TensorType& input : trial.inputs) input.type = DType::kI64;
      trial.outputs = {{}};
      try {
        row.infer(trial.inputs, trial.attributes, trial.outputs);
      } catch (const OperandError&) {
        continue;
      }
      std::vector<Fenced> operands;
      std::vector<View> inputs;
      for (size_t i = 0; i < trial.inputs.size(); ++i) {
        const View& view =
            inputs.emplace_back(operands.emplace_back(DType::kI64, trial.inputs[i].shape).view);
        const bool is_index = row.role_of(i) == InputInfo::Role::kIndex;
        for (int64_t flat = 0; flat < view.count(); ++flat) {
          const int64_t other = is_index ? dice.between(dice.one_in(10) ? -1 : 0, 2) : -2;
          store_int(element_at(view, unravel(flat, view.shape)), view.type, i == 0 ? flat + 2 : other);
        }
      }
      const Fenced result(DType::kI64, *trial.outputs[0].shape);
      const Operands op{inputs, {&result.view, 1}, trial.attributes};
      const IndexedUse use = row.indexing->use(trial.attributes);
      const auto named = positions_in(row.indexing->parts(op), inputs[0].shape);
      // For an index outside the tensor, a read takes an element that nothing names.
      if (row.run(op) && use == IndexedUse::kRead) continue;
      ASSERT_EQ(named, positions_used(op, use)) << row.name << ", seed " << seed;
      compared += named.empty() ? 0 : 1;
    }
    EXPECT_EQ(compared, kWanted) << row.name;
  }
}

TEST(Operations, MergeTheNeighboursThatIndicesName) {
  const auto parts_of = [](std::string_view name, double axis, std::vector<int64_t> indices,
                           const Dims& shape) {
    const Tensor x = zero_tensor(DType::kF32, {8, 3});
    const std::array inputs{x.view,
                            dense_view(reinterpret_cast<std::byte*>(indices.data()), DType::kI64, shape)};
    std::string text;
    for (const Part& part : operation(*operation_named(name)).indexing->parts({inputs, {}, {axis}}))
      text += to_string(part.offset) + "+" + to_string(part.shape) + " ";
    return text;
  };
  EXPECT_EQ(parts_of("take", 0, {3, 1, 6, 2, 1}, {5}), "[1, 0]+[3, 3] [6, 0]+[1, 3] ");
  EXPECT_EQ(parts_of("take", kNoAxis, {2, 3, 4, 5, 6, 7, 8}, {7}), "[0, 2]+[1, 1] [1, 0]+[2, 3] ");
  EXPECT_EQ(parts_of("take_along_axis", 0, {4, 4, 0, 5, 5, 0}, {2, 3}), "[0, 2]+[1, 1] [4, 0]+[2, 2] ");
}

}  // namespace
}  // namespace flowverify::ir
