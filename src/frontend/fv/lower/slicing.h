#pragma once

#include <algorithm>
#include <vector>

#include "frontend/fv/lower/emitter.h"

namespace flowverify::fv {

// What stands between two commas of a subscript.
struct Index {
  enum class Kind : uint8_t { kOne, kRange, kEllipsis, kNewAxis };
  Kind kind = Kind::kOne;
  ir::ExprId begin = ir::kNone;
  ir::ExprId end = ir::kNone;
  ir::ExprId step = ir::kNone;
  bool begin_from_end = false;  // it was written with a minus sign
  bool end_from_end = false;

  bool takes_all() const { return kind == Kind::kRange && std::max({begin, end, step}) == ir::kNone; }
};

// A view, unless a new axis needs a copy. Nothing is clipped: a run reports what lies outside.
Box subscript(Emitter& emitter, const Box& box, std::vector<Index> indices);

// The same elements in row-major order, as another shape. It copies only if it must.
Box reshape(Emitter& emitter, const Box& box, const Shape& shape);

// The leading elements of a whole local tensor, as a dense shape.
Box framed(const Box& box, const Shape& shape);

}  // namespace flowverify::fv
