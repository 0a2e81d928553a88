#include "frontend/fv/lower/slicing.h"

#include <algorithm>

#include "base/error.h"
#include "frontend/fv/lower/application.h"
#include "frontend/fv/lower/scalars.h"
#include "frontend/fv/lower/views.h"

namespace flowverify::fv {
namespace {

using enum ir::ExprKind;

// `index` within one dimension of `size` elements.
ir::Axis axis_for(Emitter& emitter, const Index& index, ir::ExprId size) {
  const auto bound = [&](ir::ExprId given, bool from_end, ir::ExprId preset) {
    if (given == ir::kNone) return preset;
    return from_end ? emitter.binary(kAdd, size, given) : given;
  };
  ir::Axis axis{.offset = bound(index.begin, index.begin_from_end, emitter.constant(0))};
  if (index.kind == Index::Kind::kOne) return axis;

  axis.extent = difference(emitter, bound(index.end, index.end_from_end, size), axis.offset);
  if (index.step != ir::kNone && emitter.known(index.step) != 1) {
    if (emitter.known(index.step).value_or(1) < 1) {
      refuse("the step of a slice must be positive, but is {}", *emitter.known(index.step));
    }
    axis.step = index.step;
    const ir::ExprId slack = emitter.binary(kSub, axis.step, emitter.constant(1));
    axis.extent = emitter.binary(kFloorDiv, emitter.binary(kAdd, axis.extent, slack), axis.step);
  }
  if (emitter.known(axis.extent).value_or(0) < 0) axis.extent = emitter.constant(0);
  return axis;
}

// `inner`, which counts within `outer`, as an axis of the dimension of `size` that `outer` is in.
// The IR checks only against the buffer, so what leaves `outer` is moved as far outside the buffer.
ir::Axis compose(Emitter& emitter, const ir::Axis& outer, const ir::Axis& inner, ir::ExprId size) {
  if (emitter.known(outer.offset) == 0 && outer.extent == size && outer.step == ir::kNone) return inner;
  const auto scaled = [&](ir::ExprId count, ir::ExprId step) {
    return step == ir::kNone ? count : emitter.binary(kMul, count, step);
  };
  ir::ExprId last = inner.offset;
  if (inner.extent != ir::kNone) {
    last = emitter.binary(kAdd, last,
                          scaled(emitter.binary(kSub, inner.extent, emitter.constant(1)), inner.step));
  }
  const ir::ExprId inside = emitter.binary(kAdd, outer.offset, scaled(inner.offset, outer.step));
  const ir::ExprId beyond = emitter.binary(kAdd, size, emitter.binary(kSub, inner.offset, outer.extent));
  const ir::ExprId offset =
      emitter.select(emitter.binary(kLess, inner.offset, emitter.constant(0)), inner.offset,
                     emitter.select(emitter.binary(kLess, last, outer.extent), inside, beyond));
  if (inner.extent == ir::kNone) return {.offset = offset};
  return {offset, inner.extent, inner.step == ir::kNone ? outer.step : scaled(inner.step, outer.step)};
}

// Leaves one index for each dimension, and the new axes.
void expand_ellipsis(const Emitter& emitter, const Box& box, std::vector<Index>& indices) {
  const auto count = [&](Index::Kind kind) {
    return std::count_if(indices.begin(), indices.end(), [&](const Index& one) { return one.kind == kind; });
  };
  if (count(Index::Kind::kEllipsis) > 1) refuse("a subscript may have only one '...'");
  const int64_t given = count(Index::Kind::kOne) + count(Index::Kind::kRange);
  const bool is_all = indices.size() == 1 && indices[0].kind == Index::Kind::kRange &&
                      indices[0].begin == ir::kNone && indices[0].end == ir::kNone;
  if (box.shape.empty() && is_all) return indices.clear();
  if (given > std::ssize(box.shape)) {
    refuse("too many indices: {} has {} dimensions, not {}", describe(emitter, box), box.shape.size(), given);
  }
  auto at = std::find_if(indices.begin(), indices.end(),
                         [](const Index& one) { return one.kind == Index::Kind::kEllipsis; });
  if (at != indices.end()) at = indices.erase(at);
  indices.insert(at, box.shape.size() - given, {.kind = Index::Kind::kRange});
}

// For a `shape` that is sure to have as many elements.
Box reframed(Emitter& emitter, const Box& box, const Shape& shape) {
  require_data(emitter, box);
  require_fits(emitter, box.type, shape);
  if (shape.empty())
    return *apply(emitter, {application_of("reshape", {}).operation, {box}, {}, {}, shape}).as<Box>();
  // An agent that slices a reshaped tensor must read only that slice, so agents never get a copy of a whole
  // tensor.
  const bool in_place = emitter.is_local(box) && box.region.axes.empty() &&
                        (emitter.has_agents || !emitter.has_async || box.source == Box::Source::kFresh);
  Box result = framed(in_place ? box : copy_of(emitter, box), shape);
  note_reshaped(emitter, result, box);
  return result;
}

}  // namespace

Box subscript(Emitter& emitter, const Box& box, std::vector<Index> indices) {
  expand_ellipsis(emitter, box, indices);
  Box view = box;
  view.source = Box::Source::kView;
  view.shape.clear();
  std::vector<ir::Axis>& axes = view.region.axes;
  if (axes.empty()) {
    for (const ir::ExprId size : box.shape) axes.push_back({emitter.constant(0), size});
  }

  Shape with_new_axes;
  size_t next = 0;
  for (const Index& index : indices) {
    if (index.kind == Index::Kind::kNewAxis) {
      with_new_axes.push_back(emitter.constant(1));
      continue;
    }
    while (axes[next].extent == ir::kNone) ++next;
    ir::Axis& axis = axes[next];
    if (!index.takes_all())
      axis = compose(emitter, axis, axis_for(emitter, index, axis.extent), box.whole[next]);
    ++next;
    if (axis.extent == ir::kNone) continue;
    view.shape.push_back(axis.extent);
    with_new_axes.push_back(axis.extent);
  }

  const auto covers = [&](const ir::Axis& axis, ir::ExprId size) {
    return emitter.known(axis.offset) == 0 && axis.extent == size && axis.step == ir::kNone;
  };
  if (std::equal(axes.begin(), axes.end(), box.whole.begin(), covers)) axes.clear();
  std::erase_if(indices, [](const Index& index) { return index.kind == Index::Kind::kNewAxis; });
  note_sliced(emitter, view, indices);
  if (with_new_axes.size() == view.shape.size()) return view;
  return reframed(emitter, view, valid_sizes(emitter, with_new_axes));
}

Box reshape(Emitter& emitter, const Box& box, const Shape& shape) {
  const auto product = [&](const Shape& sizes) {
    ir::ExprId total = emitter.constant(1);
    for (const ir::ExprId size : sizes) total = emitter.binary(kMul, total, size);
    return total;
  };
  Shape sizes = shape;
  if (const auto open = std::find(sizes.begin(), sizes.end(), emitter.constant(-1)); open != sizes.end()) {
    *open = emitter.constant(1);
    *open = emitter.binary(kFloorDiv, product(valid_sizes(emitter, box.shape)), product(sizes));
  }
  const auto count = emitter.known(product(valid_sizes(emitter, box.shape)));
  if (count && count == emitter.known(product(sizes))) return reframed(emitter, box, sizes);
  Application application = application_of("reshape", {box});
  application.shape = sizes;
  return *apply(emitter, std::move(application)).as<Box>();
}

Box framed(const Box& box, const Shape& shape) {
  return {.region = {.buffer = box.region.buffer, .frame = shape},
          .type = box.type,
          .shape = shape,
          .whole = shape,
          .weak = box.weak,
          .reshaped = true};
}

}  // namespace flowverify::fv
