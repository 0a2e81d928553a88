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

Layout layout_of(Builder& builder, const Value& value) {
  if (const auto* box = value.as<Box>()) {
    return {box->weak ? std::nullopt : std::optional(box->type), box->weak, valid_sizes(builder, box->shape)};
  }
  if (const auto* scalar = value.as<Scalar>()) return {.type = scalar->type};
  if (const auto* number = value.as<ir::Number>()) return {.type = number->type};
  if (value.as<Real>()) return {.has_real = true};
  const auto* list = value.as<List>();
  if (!list) refuse("expected a tensor or a number, but this is {}", describe(builder, value));

  Layout all;
  bool has_number = false;
  for (const Value& item : list->items) {
    const Layout one = layout_of(builder, item);
    if (&item == list->items.data()) all.shape = one.shape;
    const Dims first = known_sizes(builder, all.shape);
    const Dims next = known_sizes(builder, one.shape);
    if (!std::equal(first.begin(), first.end(), next.begin(), next.end(), sizes_agree)) {
      refuse("the items of a list must have one shape, but have {} and {}", to_string(first),
             to_string(next));
    }
    if (one.type) all.type = promote(all.type.value_or(*one.type), *one.type);
    all.has_real |= one.has_real;
    has_number |= !one.type;
  }
  if (has_number && all.type == DType::kBool) all.type.reset();  // no number adopts bool
  all.shape.insert(all.shape.begin(), builder.constant(std::ssize(list->items)));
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

Dims known_sizes(const Builder& builder, const Shape& shape) {
  if (std::ssize(shape) > limits::kDimensions) {
    refuse("a tensor may have {} dimensions, but this has {}", limits::kDimensions, shape.size());
  }
  Dims sizes;
  for (const ir::ExprId size : shape) sizes.push_back(builder.known(size).value_or(ir::kUnknownSize));
  return sizes;
}

void require_data(const Builder& builder, const Box& box) {
  if (builder.buffer_of(box).kind != ir::Buffer::Kind::kCounters) return;
  refuse("'{}' is a counter, which only signal, wait and clear can use", builder.buffer_of(box).name);
}

void require_fits(const Builder& builder, DType type, const Shape& shape) {
  Dims sizes = known_sizes(builder, shape);
  for (int axis = 0; axis < sizes.size(); ++axis) {
    if (!builder.known(shape[axis])) sizes[axis] = 1;
    if (sizes[axis] < 0) refuse("{} has a negative size", describe(builder, type, shape));
  }
  if (!checked_bytes(type, sizes)) {
    refuse("{} is above the limit of {} GiB for one tensor", describe(builder, type, shape),
           limits::kTensorBytes >> 30);
  }
}

Shape sized(const TypeName& type) {
  Shape shape = type.shape.value_or(Shape{});
  if (std::find(shape.begin(), shape.end(), ir::kNone) != shape.end())
    refuse("a size is needed here, not '?'");
  return shape;
}

Box whole_box(Builder& builder, ir::BufferId buffer, const Shape& shape) {
  Box box{.region = {.buffer = buffer}, .type = builder.program.buffers[buffer].type, .shape = shape};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!builder.known(shape[axis])) box.shape[axis] = builder.dim(buffer, axis);
  }
  box.whole = box.shape;
  return box;
}

Box temporary(Builder& builder, DType type, const Shape& shape, ir::Fill fill) {
  require_fits(builder, type, shape);
  ir::Declare declare{.buffer = builder.new_buffer({.type = type}, true), .fill = fill};
  if (std::find(shape.begin(), shape.end(), ir::kNone) == shape.end()) declare.shape = shape;
  Box box = whole_box(builder, declare.buffer, shape);
  box.source = Box::Source::kFresh;
  builder.emit(std::move(declare));
  return box;
}

Box result_box(Builder& builder, DType type, const Shape& shape, const Destination* destination) {
  if (destination && destination->box.type == type) {
    const Dims have = known_sizes(builder, shape);
    const Dims want = known_sizes(builder, destination->box.shape);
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
  return temporary(builder, type, shape);
}

Box as_box(Builder& builder, const Value& value) {
  const auto* box = value.as<Box>();
  if (!box) return copy_of(builder, value);
  require_data(builder, *box);
  return *box;
}

Box copy_of(Builder& builder, const Value& value) {
  const Layout layout = layout_of(builder, value);
  const bool weak = layout.has_real && !(layout.type && is_float(*layout.type));
  Box box = temporary(builder, weak ? DType::kF64 : layout.type.value_or(DType::kI64), layout.shape);
  box.weak = weak;
  store(builder, box, value);
  return box;
}

Value cast(Builder& builder, const Value& value, DType type, const Destination* destination) {
  if (const auto* box = value.as<Box>(); box && box->type == type) {
    Box same = as_box(builder, value);
    same.weak = false;
    return same;
  }
  Application application = application_of("cast", {as_box(builder, value)});
  application.type = type;
  return apply(builder, std::move(application), destination);
}

Value convert(Builder& builder, const Value& value, DType type, const Destination* destination) {
  if (!is_scalar(builder, value) || is_float(type)) return cast(builder, value, type, destination);
  if (type == DType::kBool) return Scalar{as_truth(builder, value), type};
  return Scalar{narrow(builder, as_scalar(builder, value).expr, type), type};
}

void store(Builder& builder, const Box& target, const Value& value) {
  require_data(builder, target);
  const auto* box = value.as<Box>();
  if (box && box->source == Box::Source::kDelivered) return;
  const Layout layout = layout_of(builder, value);
  if (!broadcasts_to(known_sizes(builder, layout.shape), known_sizes(builder, target.shape))) {
    refuse("cannot assign {} to {}", describe(builder, layout.type.value_or(target.type), layout.shape),
           describe(builder, target.type, target.shape));
  }
  if (const auto* list = value.as<List>()) {
    // The items may be parts of the target.
    if (target.source != Box::Source::kFresh) {
      const Box apart = temporary(builder, target.type, layout.shape);
      store(builder, apart, value);
      return store(builder, target, apart);
    }
    for (size_t i = 0; i < list->items.size(); ++i) {
      Box row = subscript(builder, target, {{.begin = builder.constant(static_cast<int64_t>(i))}});
      store(builder, row, list->items[i]);
    }
    return;
  }

  const Destination destination{target, true};
  Value source = value;
  if (const auto* number = value.as<ir::Number>(); box || (number && number->type != target.type)) {
    source = cast(builder, value, target.type, &destination);
    if (source.as<Box>()->source == Box::Source::kDelivered) return;
  }
  builder.emit(ir::Compute{.operation = application_of("copy", {}).operation,
                           .inputs = {as_operand(builder, source, target.type)},
                           .outputs = {target.region}});
}

}  // namespace flowverify::fv
