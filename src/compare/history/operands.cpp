#include "compare/history/operands.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "ir/ops/rules.h"

namespace flowverify::compare {
namespace {

constexpr int64_t kMostOperands = 1 << 14;

// One element of an operation's result.
struct Asked {
  const ir::Operation& operation;
  const ir::Attributes& attributes;
  std::span<const View> inputs;
  Dims shape;
  int64_t position = 0;
  Dims index;

  double attribute(std::string_view name) const {
    const auto found = std::ranges::find(operation.attributes, name, &ir::AttributeInfo::name);
    return attributes[found - operation.attributes.begin()];
  }
  // The first input's shape and the `axis` in it. With no axis, the input counts as flat.
  ir::AxisOfShape lanes() const { return ir::along(inputs[0].shape, attribute("axis")); }
};

// The position in a tensor that is broadcast to the shape that `index` counts in.
int64_t position_in(const Dims& shape, const Dims& index) {
  int64_t position = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const int from = axis + index.size() - shape.size();
    position = position * shape[axis] + (shape[axis] == 1 || from < 0 ? 0 : index[from]);
  }
  return position;
}

Recipe::Operand operand_at(const Asked& asked, size_t input, const Dims& index, Part part = Part::kValue) {
  return {input, position_in(asked.inputs[input].shape, index), part};
}

int64_t index_at(const Asked& asked, const Recipe::Operand& operand) {
  const View& view = asked.inputs[operand.input];
  return load_int(view.data + operand.position * size_of(view.type), view.type);
}

Dims with(Dims index, int axis, int64_t value) {
  index[axis] = value;
  return index;
}

Dims axes_between(const Dims& dims, int first, int end) {
  return Dims({dims.begin() + first, dims.begin() + end});
}

Dims joined(Dims first, const Dims& second) {
  for (const int64_t value : second) first.push_back(value);
  return first;
}

Recipe copy_of(Recipe::Operand operand) { return {Recipe::Kind::kCopy, {operand}}; }

template <Recipe::Kind Kind>
Recipe elementwise(const Asked& asked) {
  Recipe recipe{Kind};
  for (size_t i = 0; i < asked.inputs.size(); ++i)
    recipe.operands.push_back(operand_at(asked, i, asked.index));
  return recipe;
}

Recipe of_subtract(const Asked& asked) {
  Recipe recipe = elementwise<Recipe::Kind::kSum>(asked);
  recipe.operands.back().part = Part::kNegated;
  return recipe;
}

Recipe of_fma(const Asked& asked) {
  Recipe recipe = elementwise<Recipe::Kind::kSum>(asked);
  recipe.operands[0].part = recipe.operands[1].part = Part::kFactor;
  return recipe;
}

Recipe of_where(const Asked& asked) {
  const Recipe::Operand condition = operand_at(asked, 0, asked.index, Part::kSteering);
  const View& view = asked.inputs[0];
  const bool holds = load_double(view.data + condition.position * size_of(view.type), view.type) != 0;
  return {Recipe::Kind::kCopy, {operand_at(asked, holds ? 1 : 2, asked.index), condition}};
}

Recipe of_copy(const Asked& asked) {
  return copy_of(asked.inputs[0].count() == asked.shape.product() ? Recipe::Operand{0, asked.position}
                                                                  : operand_at(asked, 0, asked.index));
}

Recipe of_transpose(const Asked& asked) {
  Dims index = asked.index;
  std::ranges::reverse(index);
  for (int axis = 0; axis < std::ssize(asked.attributes); ++axis)
    index[ir::checked_axis(asked.attributes[axis], asked.shape)] = asked.index[axis];
  return copy_of(operand_at(asked, 0, index));
}

Recipe of_concatenate(const Asked& asked) {
  const int axis = asked.lanes().axis;
  Dims index = asked.index;
  size_t input = 0;
  while (index[axis] >= asked.inputs[input].shape[axis]) index[axis] -= asked.inputs[input++].shape[axis];
  return copy_of(operand_at(asked, input, index));
}

Recipe of_interleave(const Asked& asked) {
  const int axis = asked.lanes().axis;
  return copy_of(operand_at(asked, asked.index[axis] % 2, with(asked.index, axis, asked.index[axis] / 2)));
}

Recipe of_repeat(const Asked& asked) {
  const auto [shape, axis] = asked.lanes();
  const int64_t source = asked.index[axis] / static_cast<int64_t>(asked.attribute("repeats"));
  return copy_of({0, position_in(shape, with(asked.index, axis, source))});
}

Recipe of_pad(const Asked& asked) {
  const bool is_inside = std::ranges::equal(asked.index, asked.inputs[0].shape, std::less<>());
  return copy_of(operand_at(asked, is_inside ? 0 : 1, asked.index));
}

template <bool Upper>
Recipe of_triangle(const Asked& asked) {
  const int64_t diagonal = asked.inputs.size() > 1 ? index_at(asked, {1, 0}) : 0;
  const int64_t above = asked.index.back() - asked.index[asked.index.size() - 2];
  return (Upper ? above >= diagonal : above <= diagonal) ? copy_of({0, asked.position}) : Recipe{};
}

// The first `count` elements of the lane that passes through `index`.
Recipe of_lane(Recipe::Kind kind, const ir::AxisOfShape& lanes, const Dims& index, int64_t count) {
  Recipe recipe{kind, {}, count <= kMostOperands};
  for (int64_t i = 0; i < std::min(count, kMostOperands); ++i)
    recipe.operands.push_back({0, position_in(lanes.shape, with(index, lanes.axis, i))});
  return recipe;
}

template <Recipe::Kind Kind>
Recipe of_reduction(const Asked& asked) {
  const ir::AxisOfShape lanes = asked.lanes();
  return of_lane(Kind, lanes, unravel(asked.position, with(lanes.shape, lanes.axis, 1)),
                 lanes.shape[lanes.axis]);
}

template <Recipe::Kind Kind>
Recipe of_scan(const Asked& asked) {
  const ir::AxisOfShape lanes = asked.lanes();
  return of_lane(Kind, lanes, asked.index, asked.index[lanes.axis] + 1);
}

Recipe of_topk(const Asked& asked) {
  const ir::AxisOfShape lanes = asked.lanes();
  return of_lane(Recipe::Kind::kOther, lanes, asked.index, lanes.shape[lanes.axis]);
}

Recipe of_matmul(const Asked& asked) {
  const Dims& a = asked.inputs[0].shape;
  const Dims& b = asked.inputs[1].shape;
  int batch_axes = asked.index.size();
  const int64_t column = b.size() > 1 ? asked.index[--batch_axes] : 0;
  const int64_t row = a.size() > 1 ? asked.index[--batch_axes] : 0;
  const Dims batch = axes_between(asked.index, 0, batch_axes);
  const auto factor = [&](size_t input, int64_t outer, int64_t inner, bool inner_is_last) {
    if (asked.inputs[input].shape.size() == 1) return Recipe::Operand{input, inner, Part::kFactor};
    return operand_at(asked, input, joined(batch, inner_is_last ? Dims{outer, inner} : Dims{inner, outer}),
                      Part::kFactor);
  };
  const bool a_is_upright = asked.attribute("transpose_a") == 0;
  const bool b_is_upright = asked.attribute("transpose_b") == 0;
  const int64_t depth = a_is_upright || a.size() == 1 ? a.back() : a[a.size() - 2];
  Recipe recipe{Recipe::Kind::kSum, {}, 2 * depth <= kMostOperands};
  for (int64_t k = 0; k < std::min(depth, kMostOperands / 2); ++k) {
    recipe.operands.push_back(factor(0, row, k, a_is_upright));
    recipe.operands.push_back(factor(1, column, k, !b_is_upright));
  }
  if (asked.inputs.size() > 2) recipe.operands.push_back(operand_at(asked, 2, asked.index));
  return recipe;
}

// A read takes the nearest element for an index that lies outside.
Recipe gathered(const Asked& asked, const ir::AxisOfShape& lanes, const Dims& index, Recipe::Operand named) {
  if (lanes.shape[lanes.axis] == 0) return {};
  const int64_t taken = std::clamp<int64_t>(index_at(asked, named), 0, lanes.shape[lanes.axis] - 1);
  return {Recipe::Kind::kCopy, {{0, position_in(lanes.shape, with(index, lanes.axis, taken))}, named}};
}

Recipe of_take(const Asked& asked) {
  const ir::AxisOfShape lanes = asked.lanes();
  const int end = lanes.axis + asked.inputs[1].shape.size();
  const Dims index = joined(joined(axes_between(asked.index, 0, lanes.axis), {0}),
                            axes_between(asked.index, end, asked.index.size()));
  return gathered(asked, lanes, index,
                  operand_at(asked, 1, axes_between(asked.index, lanes.axis, end), Part::kSteering));
}

Recipe of_take_along_axis(const Asked& asked) {
  return gathered(asked, asked.lanes(), asked.index, operand_at(asked, 1, asked.index, Part::kSteering));
}

// An element of the first input, after `values` have replaced it in turn, or else been combined with it.
Recipe updated(const Asked& asked, std::vector<Recipe::Operand> values, Recipe::Kind kind) {
  values.insert(values.begin(), {0, asked.position});
  if (values.size() == 1 || kind == Recipe::Kind::kCopy) return copy_of(values.back());
  const bool is_whole = std::ssize(values) <= kMostOperands;
  if (!is_whole) values.resize(kMostOperands);
  return {kind, std::move(values), is_whole};
}

Recipe of_put_along_axis(const Asked& asked) {
  const int axis = asked.lanes().axis;
  std::vector<Recipe::Operand> values;
  for (int64_t i = 0; i < asked.inputs[1].shape[axis]; ++i) {
    const Dims index = with(asked.index, axis, i);
    if (index_at(asked, operand_at(asked, 1, index)) == asked.index[axis])
      values.push_back(operand_at(asked, 2, index));
  }
  constexpr std::array kKinds{Recipe::Kind::kCopy, Recipe::Kind::kSum, Recipe::Kind::kOther};
  return updated(asked, std::move(values), kKinds.at(static_cast<size_t>(asked.attribute("reduce"))));
}

Recipe of_index_add(const Asked& asked) {
  const int axis = asked.lanes().axis;
  std::vector<Recipe::Operand> values;
  for (int64_t i = 0; i < asked.inputs[1].count(); ++i) {
    if (index_at(asked, {1, i}) == asked.index[axis])
      values.push_back(operand_at(asked, 2, with(asked.index, axis, i)));
  }
  return updated(asked, std::move(values), Recipe::Kind::kSum);
}

Recipe of_index_put(const Asked& asked) {
  const int named_axes = static_cast<int>(asked.inputs.size()) - 2;
  Dims shape;
  for (const View& indices : asked.inputs.subspan(2)) shape = ir::broadcast_together(shape, indices.shape);
  const Dims rest = axes_between(asked.index, named_axes, asked.index.size());
  std::vector<Recipe::Operand> values;
  for (int64_t i = 0; i < shape.product(); ++i) {
    const Dims index = unravel(i, shape);
    int axis = 0;
    while (axis < named_axes && index_at(asked, operand_at(asked, 2 + axis, index)) == asked.index[axis])
      ++axis;
    if (axis == named_axes) values.push_back(operand_at(asked, 1, joined(index, rest)));
  }
  const bool adds = asked.attribute("accumulate") != 0 || asked.attribute("atomic") != 0;
  return updated(asked, std::move(values), adds ? Recipe::Kind::kSum : Recipe::Kind::kCopy);
}

Recipe of_one_hot(const Asked& asked) {
  return {Recipe::Kind::kOther, {{0, asked.position / asked.shape.back()}}};
}

struct RecipeRule {
  std::string_view operation;
  Recipe (*make)(const Asked&);
};

// An operation that is not here is elementwise if it spreads never-written data so. Otherwise a history ends
// at it.
constexpr std::array<RecipeRule, 39> kRecipeRules{{
    {"add", elementwise<Recipe::Kind::kSum>},
    {"atomic_add", elementwise<Recipe::Kind::kSum>},
    {"subtract", of_subtract},
    {"negative", of_subtract},
    {"fma", of_fma},
    {"cast", elementwise<Recipe::Kind::kCast>},
    {"logical_and", elementwise<Recipe::Kind::kOther>},
    {"logical_or", elementwise<Recipe::Kind::kOther>},
    {"where", of_where},
    {"copy", of_copy},
    {"reshape", of_copy},
    {"transpose", of_transpose},
    {"concatenate", of_concatenate},
    {"interleave", of_interleave},
    {"repeat", of_repeat},
    {"pad", of_pad},
    {"triu", of_triangle<true>},
    {"tril", of_triangle<false>},
    {"sum", of_reduction<Recipe::Kind::kSum>},
    {"prod", of_reduction<Recipe::Kind::kOther>},
    {"mean", of_reduction<Recipe::Kind::kOther>},
    {"max", of_reduction<Recipe::Kind::kOther>},
    {"min", of_reduction<Recipe::Kind::kOther>},
    {"nanmax", of_reduction<Recipe::Kind::kOther>},
    {"nanmin", of_reduction<Recipe::Kind::kOther>},
    {"any", of_reduction<Recipe::Kind::kOther>},
    {"all", of_reduction<Recipe::Kind::kOther>},
    {"argmax", of_reduction<Recipe::Kind::kOther>},
    {"argmin", of_reduction<Recipe::Kind::kOther>},
    {"cumsum", of_scan<Recipe::Kind::kSum>},
    {"cumprod", of_scan<Recipe::Kind::kOther>},
    {"topk", of_topk},
    {"matmul", of_matmul},
    {"take", of_take},
    {"take_along_axis", of_take_along_axis},
    {"put_along_axis", of_put_along_axis},
    {"index_add", of_index_add},
    {"index_put", of_index_put},
    {"one_hot", of_one_hot},
}};

}  // namespace

bool is_steering_input(const ir::Operation& operation, size_t input) {
  const ir::InputInfo::Role role = operation.role_of(input);
  const bool picks = operation.indexing || operation.name == "triu" || operation.name == "tril";
  return role == ir::InputInfo::Role::kCondition || (role == ir::InputInfo::Role::kIndex && picks);
}

Recipe recipe_of(const ir::Operation& operation, const ir::Attributes& attributes,
                 std::span<const View> inputs, const Dims& shape, int64_t position) {
  const Asked asked{operation, attributes, inputs, shape, position, unravel(position, shape)};
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (is_steering_input(operation, i) && inputs[i].data == nullptr && inputs[i].count() > 0)
      return {.is_whole = false};
  }
  if (const auto* rule = std::ranges::find(kRecipeRules, operation.name, &RecipeRule::operation);
      rule != kRecipeRules.end())
    return rule->make(asked);
  const auto fits = [&](const View& input) { return broadcast_shape(input.shape, shape) == shape; };
  return operation.spread == ir::spread_elementwise && std::ranges::all_of(inputs, fits)
             ? elementwise<Recipe::Kind::kOther>(asked)
             : Recipe{.is_whole = false};
}

}  // namespace flowverify::compare
