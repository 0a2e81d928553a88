#include "frontend/fv/lower/tensors.h"

#include <algorithm>

#include "base/error.h"
#include "frontend/fv/lower/application.h"
#include "frontend/fv/lower/scalars.h"
#include "frontend/fv/lower/slicing.h"

namespace flowverify::fv {
namespace {

bool sizes_agree(int64_t a, int64_t b) { return a == b || a == ir::kUnknownSize || b == ir::kUnknownSize; }

// By NumPy's rule for assignment, which also drops leading dimensions of 1.
bool broadcasts_to(const Dims& from, const Dims& to) {
  for (int back = 1; back <= from.size(); ++back) {
    const int64_t size = from[from.size() - back];
    if (size != 1 && !sizes_agree(size, back <= to.size() ? to[to.size() - back] : 1)) return false;
  }
  return true;
}

// The type and shape of a value that has yet to be stored anywhere. Untyped numbers have no type.
struct Layout {
  std::optional<DType> type;
  bool has_real = false;
  Shape shape;
};

Layout layout_of(Emitter& emitter, const Value& value) {
  if (const auto* box = value.as<Box>()) {
    return {box->weak ? std::nullopt : std::optional(box->type), box->weak, valid_sizes(emitter, box->shape)};
  }
  if (const auto* scalar = value.as<Scalar>()) return {.type = scalar->type};
  if (const auto* number = value.as<ir::Number>()) return {.type = number->type};
  if (value.as<Real>()) return {.has_real = true};
  const auto* list = value.as<List>();
  if (!list) refuse("expected a tensor or a number, but this is {}", describe(emitter, value));

  Layout all;
  bool has_number = false;
  for (const Value& item : list->items) {
    const Layout one = layout_of(emitter, item);
    if (&item == list->items.data()) all.shape = one.shape;
    const Dims first = known_sizes(emitter, all.shape);
    const Dims next = known_sizes(emitter, one.shape);
    if (!std::equal(first.begin(), first.end(), next.begin(), next.end(), sizes_agree)) {
      refuse("the items of a list must have one shape, but have {} and {}", to_string(first),
             to_string(next));
    }
    if (one.type) all.type = promote(all.type.value_or(*one.type), *one.type);
    all.has_real |= one.has_real;
    has_number |= !one.type;
  }
  if (has_number && all.type == DType::kBool) all.type.reset();  // no number adopts bool
  all.shape.insert(all.shape.begin(), emitter.constant(std::ssize(list->items)));
  return all;
}

}  // namespace

DType promote(DType a, DType b) {
  if (a == b || b == DType::kBool) return a;
  if (a == DType::kBool) return b;
  if (is_float(a) != is_float(b)) return is_float(a) ? a : b;
  if (bits_of(a) < bits_of(b)) std::swap(a, b);
  if (is_float(a)) return bits_of(a) > bits_of(b) && bits_of(a) >= 16 ? a : DType::kF32;
  if (is_signed(a) == is_signed(b) || (is_signed(a) && bits_of(a) > bits_of(b))) return a;
  return bits_of(a) < 32 ? DType::kI32 : DType::kI64;
}

Dims known_sizes(const Emitter& emitter, const Shape& shape) {
  if (std::ssize(shape) > limits::kDimensions) {
    refuse("a tensor may have {} dimensions, but this has {}", limits::kDimensions, shape.size());
  }
  Dims sizes;
  for (const ir::ExprId size : shape) sizes.push_back(emitter.known(size).value_or(ir::kUnknownSize));
  return sizes;
}

void require_data(const Emitter& emitter, const Box& box) {
  if (emitter.buffer_of(box).kind != ir::Buffer::Kind::kCounters) return;
  refuse("'{}' is a counter, which only signals, waits, atomics and clear can use",
         emitter.buffer_of(box).name);
}

void require_fits(const Emitter& emitter, DType type, const Shape& shape) {
  Dims sizes = known_sizes(emitter, shape);
  for (int axis = 0; axis < sizes.size(); ++axis) {
    if (!emitter.known(shape[axis])) sizes[axis] = 1;
    if (sizes[axis] < 0) refuse("{} has a negative size", describe(emitter, type, shape));
  }
  if (!checked_bytes(type, sizes)) {
    refuse("{} is above the limit of {} GiB for one tensor", describe(emitter, type, shape),
           limits::kTensorBytes >> 30);
  }
}

Shape sized(const TypeName& type) {
  Shape shape = type.shape.value_or(Shape{});
  if (std::find(shape.begin(), shape.end(), ir::kNone) != shape.end())
    refuse("a size is needed here, not '?'");
  return shape;
}

Box whole_box(Emitter& emitter, ir::BufferId buffer, const Shape& shape) {
  Box box{.region = {.buffer = buffer}, .type = emitter.program.buffers[buffer].type, .shape = shape};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!emitter.known(shape[axis])) box.shape[axis] = emitter.dim(buffer, axis);
  }
  box.whole = box.shape;
  return box;
}

Box temporary(Emitter& emitter, DType type, const Shape& shape, ir::Fill fill) {
  require_fits(emitter, type, shape);
  ir::Declare declare{.buffer = emitter.add_buffer({.type = type}, true), .fill = fill};
  if (std::find(shape.begin(), shape.end(), ir::kNone) == shape.end()) declare.shape = shape;
  Box box = whole_box(emitter, declare.buffer, shape);
  box.source = Box::Source::kFresh;
  emitter.emit(std::move(declare));
  return box;
}

Box result_box(Emitter& emitter, DType type, const Shape& shape, const Destination* destination) {
  if (destination && destination->box.type == type) {
    const Dims have = known_sizes(emitter, shape);
    const Dims want = known_sizes(emitter, destination->box.shape);
    const auto fits = [&](int64_t a, int64_t b) {
      if (!destination->fixed) return a == b && a != ir::kUnknownSize;
      return a == b || (a != 1 && sizes_agree(a, b));  // a 1 may have to be broadcast
    };
    if (std::equal(have.begin(), have.end(), want.begin(), want.end(), fits)) {
      Box box = destination->box;
      box.source = Box::Source::kDelivered;
      return box;
    }
  }
  return temporary(emitter, type, shape);
}

Box as_box(Emitter& emitter, const Value& value) {
  const auto* box = value.as<Box>();
  if (!box) return copy_of(emitter, value);
  require_data(emitter, *box);
  return *box;
}

Box copy_of(Emitter& emitter, const Value& value) {
  const Layout layout = layout_of(emitter, value);
  const bool weak = layout.has_real && !(layout.type && is_float(*layout.type));
  Box box = temporary(emitter, weak ? DType::kF64 : layout.type.value_or(DType::kI64), layout.shape);
  box.weak = weak;
  store(emitter, box, value);
  return box;
}

Value cast(Emitter& emitter, const Value& value, DType type, const Destination* destination) {
  if (const auto* box = value.as<Box>(); box && box->type == type) {
    Box same = as_box(emitter, value);
    same.weak = false;
    return same;
  }
  Application application = application_of("cast", {as_box(emitter, value)});
  application.type = type;
  return apply(emitter, std::move(application), destination);
}

Value convert(Emitter& emitter, const Value& value, DType type, const Destination* destination) {
  if (!is_scalar(emitter, value) || is_float(type)) return cast(emitter, value, type, destination);
  if (type == DType::kBool) return Scalar{as_truth(emitter, value), type};
  return Scalar{narrow(emitter, as_scalar(emitter, value).expr, type), type};
}

void store(Emitter& emitter, const Box& target, const Value& value) {
  require_data(emitter, target);
  const auto* box = value.as<Box>();
  if (box && box->source == Box::Source::kDelivered) return;
  const Layout layout = layout_of(emitter, value);
  if (!broadcasts_to(known_sizes(emitter, layout.shape), known_sizes(emitter, target.shape))) {
    refuse("cannot assign {} to {}", describe(emitter, layout.type.value_or(target.type), layout.shape),
           describe(emitter, target.type, target.shape));
  }
  if (const auto* list = value.as<List>()) {
    // The items may be parts of the target.
    if (target.source != Box::Source::kFresh) {
      const Box apart = temporary(emitter, target.type, layout.shape);
      store(emitter, apart, value);
      return store(emitter, target, apart);
    }
    for (size_t i = 0; i < list->items.size(); ++i) {
      Box row = subscript(emitter, target, {{.begin = emitter.constant(static_cast<int64_t>(i))}});
      store(emitter, row, list->items[i]);
    }
    return;
  }

  const Destination destination{target, true};
  Value source = value;
  if (const auto* number = value.as<ir::Number>(); box || (number && number->type != target.type)) {
    source = cast(emitter, value, target.type, &destination);
    if (source.as<Box>()->source == Box::Source::kDelivered) return;
  }
  emitter.emit(ir::Compute{.operation = application_of("copy", {}).operation,
                           .inputs = {as_operand(emitter, source, target.type)},
                           .outputs = {target.region}});
}

}  // namespace flowverify::fv
