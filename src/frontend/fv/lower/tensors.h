#pragma once

#include "frontend/fv/lower/emitter.h"

namespace flowverify::fv {

// Storage that an expression may write its result to, in place of a temporary.
struct Destination {
  Box box;
  bool fixed = false;  // the result must have its shape, so sizes that only a run can tell need not be proved
};

DType promote(DType a, DType b);
Dims known_sizes(const Emitter& emitter, const Shape& shape);  // kUnknownSize for the others
void require_data(const Emitter& emitter, const Box& box);     // and not counters
void require_fits(const Emitter& emitter, DType type, const Shape& shape);
Shape sized(const TypeName& type);  // which may not have a `?`

// All of a buffer. A size that is not constant becomes that of the buffer, whatever it holds later.
Box whole_box(Emitter& emitter, ir::BufferId buffer, const Shape& shape);
Box temporary(Emitter& emitter, DType type, const Shape& shape, ir::Fill fill = {});

// The destination, if a result of this type and shape can go there, or else a temporary.
Box result_box(Emitter& emitter, DType type, const Shape& shape, const Destination* destination);

Box as_box(Emitter& emitter, const Value& value);  // of a tensor, a number, or a nested list of them
Box copy_of(Emitter& emitter, const Value& value);
Value cast(Emitter& emitter, const Value& value, DType type, const Destination* destination = nullptr);

// As `cast`, but an integer scalar stays one, and must fit its new type.
Value convert(Emitter& emitter, const Value& value, DType type, const Destination* destination = nullptr);

// Broadcasts and converts `value`, as NumPy's assignment does.
void store(Emitter& emitter, const Box& target, const Value& value);

}  // namespace flowverify::fv
