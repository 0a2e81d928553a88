#pragma once

// What a kernel's author asks to see while it runs. The programs of its stages leave that out, so that it
// cannot change a verdict. Instead a front end gives one more program, which also copies each value asked
// for, and whoever runs that program watches the copies.

#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "ir/program.h"

namespace flowverify::frontend {

// How the elements of a tensor are laid out as text.
struct PrintStyle {
  int64_t edge_items = 3;    // that a shortened axis keeps at each end
  int64_t precision = 4;     // in significant digits
  int64_t threshold = 1000;  // a tensor with at least this many elements is shortened
  int64_t line_width = 80;   // a row goes on in the next line once it has this many characters
  FLOWVERIFY_FIELDS(edge_items, precision, threshold, line_width)
};

// One place in the source that prints a text, or saves a tensor.
struct Print {
  struct Tensor {
    DType type = DType::kF32;
    int64_t type_number = 0;  // as the compiler numbers types
    int32_t dimensions = 0;
    FLOWVERIFY_FIELDS(type, type_number, dimensions)
  };
  std::string text;    // each {S} stands for the next scalar, and each {T} for the next tensor
  bool saves = false;  // `text` is then the name of a file, and there is one tensor
  int64_t order = 0;   // prints that run in one scope appear in this order
  int32_t scalars = 0;
  std::vector<Tensor> tensors;
  PrintStyle style;
  FLOWVERIFY_FIELDS(text, saves, order, scalars, tensors, style)
};

// A statement whose result is one value of a print. The probes of one run of a print share a scope. The
// condition comes first and then the scalars, in order. Then each tensor has its extents, in order, and
// lastly its elements, unless it has none.
struct Probe {
  enum class Kind : uint8_t { kCondition, kScalar, kExtent, kElements };
  ir::StatementId statement = ir::kNone;
  Kind kind = Kind::kCondition;
  int32_t print = 0;
  int32_t tensor = 0;  // among the print's
  FLOWVERIFY_FIELDS(statement, kind, print, tensor)
};

struct Printing {
  ir::Program program;
  std::vector<Print> prints;
  std::vector<Probe> probes;
  FLOWVERIFY_FIELDS(program, prints, probes)
};

}  // namespace flowverify::frontend
