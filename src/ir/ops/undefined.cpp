#include "ir/ops/undefined.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "ir/ops/rules.h"
#include "tensor/rows.h"

namespace flowverify::ir {
namespace {

// One input and its marks, both broadcast to the shape over which the operation runs.
class BroadcastInput {
 public:
  BroadcastInput(const Operands& operands, std::span<const View> marks, size_t input, const Dims& shape)
      : values_(broadcast_to(operands.inputs[input], shape)) {
    if (!marks.empty()) marks_ = broadcast_to(marks[input], shape);
  }

  bool is_written(const Dims& at) const { return !marks_ || *element_at(*marks_, at) == std::byte{0}; }
  int64_t integer(const Dims& at) const { return load_int(element_at(values_, at), values_.type); }
  double real(const Dims& at) const { return load_double(element_at(values_, at), values_.type); }

  // The two zeros are the same value, and so are any two NaNs.
  bool differs(const Dims& a, const Dims& b) const {
    if (std::memcmp(element_at(values_, a), element_at(values_, b), size_of(values_.type)) == 0) return false;
    return !is_float(values_.type) || (real(a) != real(b) && !(std::isnan(real(a)) && std::isnan(real(b))));
  }

  std::string text(const Dims& at) const {
    if (values_.type == DType::kF64) return fmt::format("{}", real(at));
    return is_float(values_.type) ? fmt::format("{}", static_cast<float>(real(at)))
                                  : std::to_string(integer(at));
  }

 private:
  View values_;
  std::optional<View> marks_;
};

bool holds_integer_zero(const View& view) {
  bool found = false;
  for_each_row<1>({&view}, [&](const Row<1>& row) {
    for (int64_t i = 0; i < row.length && !found; ++i)
      found = load_int(row.data[0] + i * row.step[0], view.type) == 0;
  });
  return found;
}

// Steps to the next position in row-major order. After the last one it returns false.
bool step_position(Dims& at, const Dims& shape) {
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (++at[axis] < shape[axis]) return true;
    at[axis] = 0;
  }
  return false;
}

Dims followed_by(Dims first, const Dims& second) {
  for (const int64_t each : second) first.push_back(each);
  return first;
}

// A scatter writes slices of its target. Each is named by its coordinates on the leading axes, and spans the
// other axes, of which there may be none.
struct ScatterShapes {
  Dims positions;  // of the indices
  Dims leading;
  Dims slice;
};

// `place_of(position)` gives the leading coordinates that the indices there name, or nothing if one of them
// was never written.
template <class PlaceOf>
std::optional<Undefined> find_conflict(const ScatterShapes& shapes, const BroadcastInput& values,
                                       const PlaceOf& place_of) {
  if (shapes.positions.product() < 2 || shapes.slice.product() == 0) return std::nullopt;
  struct Write {
    int64_t place = 0;  // both in row-major order
    int64_t position = 0;
    auto operator<=>(const Write&) const = default;
  };
  std::vector<Write> writes;
  Dims at = Dims::filled(shapes.positions.size(), 0);
  for (int64_t position = 0; position < shapes.positions.product();
       ++position, step_position(at, shapes.positions)) {
    const std::optional<Dims> place = place_of(at);
    const auto is_inside = [](int64_t index, int64_t size) { return index >= 0 && index < size; };
    if (!place || !std::equal(place->begin(), place->end(), shapes.leading.begin(), is_inside)) continue;
    int64_t flat = 0;
    for (int axis = 0; axis < place->size(); ++axis) flat = flat * shapes.leading[axis] + (*place)[axis];
    writes.push_back({flat, position});
  }
  std::sort(writes.begin(), writes.end());

  for (auto first = writes.begin(), end = first; first != writes.end(); first = end) {
    end = std::find_if(first, writes.end(), [&](const Write& write) { return write.place != first->place; });
    if (end - first == 1) continue;
    Dims within = Dims::filled(shapes.slice.size(), 0);
    do {
      std::optional<Dims> earlier;
      for (const Write& write : std::span(first, end)) {
        const Dims source = followed_by(unravel(write.position, shapes.positions), within);
        if (!values.is_written(source)) continue;
        if (!earlier) earlier = source;
        if (!values.differs(*earlier, source)) continue;
        return Undefined{
            0, followed_by(unravel(write.place, shapes.leading), within),
            fmt::format("a repeated index sends it both {} from values{} and {} from values{}",
                        values.text(*earlier), to_string(*earlier), values.text(source), to_string(source))};
      }
    } while (step_position(within, shapes.slice));
  }
  return std::nullopt;
}

}  // namespace

std::optional<Undefined> find_zero_divisor(const Operands& values, std::span<const View> marks) {
  const View& result = values.outputs[0];
  if (is_float(values.inputs[0].type) || is_float(values.inputs[1].type) || is_float(result.type) ||
      result.count() == 0 || !holds_integer_zero(values.inputs[1])) {
    return std::nullopt;
  }
  const BroadcastInput dividends(values, marks, 0, result.shape);
  const BroadcastInput divisors(values, marks, 1, result.shape);
  Dims at = Dims::filled(result.shape.size(), 0);
  do {
    if (divisors.integer(at) != 0 || !divisors.is_written(at) || !dividends.is_written(at)) continue;
    const Dims& shape = values.inputs[1].shape;
    Dims element({at.end() - shape.size(), at.end()});
    for (int axis = 0; axis < shape.size(); ++axis) element[axis] = std::min(element[axis], shape[axis] - 1);
    return Undefined{1, element, fmt::format("the integer {} is divided by zero", dividends.text(at))};
  } while (step_position(at, result.shape));
  return std::nullopt;
}

std::optional<Undefined> find_conflict_along_axis(const Operands& values, std::span<const View> marks) {
  const Dims& target = values.inputs[0].shape;
  const int axis = checked_axis(values.attributes[0], target);
  ScatterShapes shapes{.positions = target, .leading = target};
  shapes.positions[axis] = values.inputs[1].shape[axis];
  if (shapes.positions[axis] < 2 || values.inputs[2].count() < 2) return std::nullopt;
  const BroadcastInput indices(values, marks, 1, shapes.positions);
  return find_conflict(shapes, {values, marks, 2, shapes.positions},
                       [&](const Dims& at) -> std::optional<Dims> {
                         if (!indices.is_written(at)) return std::nullopt;
                         Dims place = at;
                         place[axis] = indices.integer(at);
                         return place;
                       });
}

std::optional<Undefined> find_conflict_of_slices(const Operands& values, std::span<const View> marks) {
  constexpr size_t kFirstIndices = 2;
  const Dims& target = values.inputs[0].shape;
  const auto split = target.begin() + (values.inputs.size() - kFirstIndices);
  ScatterShapes shapes{.leading = Dims({target.begin(), split}), .slice = Dims({split, target.end()})};
  for (const View& each : values.inputs.subspan(kFirstIndices))
    shapes.positions = broadcast_together(shapes.positions, each.shape);
  std::vector<BroadcastInput> indices;
  for (size_t i = kFirstIndices; i < values.inputs.size(); ++i)
    indices.emplace_back(values, marks, i, shapes.positions);
  const BroadcastInput written(values, marks, 1, followed_by(shapes.positions, shapes.slice));
  return find_conflict(shapes, written, [&](const Dims& at) -> std::optional<Dims> {
    Dims place;
    for (const BroadcastInput& each : indices) {
      if (!each.is_written(at)) return std::nullopt;
      place.push_back(each.integer(at));
    }
    return place;
  });
}

}  // namespace flowverify::ir
