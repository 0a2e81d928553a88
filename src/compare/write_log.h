#pragma once

// Records which elements of a buffer were written, and with what, in a form that does not depend on how the
// writes were tiled. All costs grow with what was written, not with the size of the buffer.

#include <cstdint>
#include <optional>
#include <vector>

#include "compare/steps.h"
#include "interp/run.h"
#include "interp/written_elements.h"
#include "tensor/view.h"

namespace flowverify::compare {

// Consecutive elements of a buffer, in row-major order.
struct Stretch {
  int64_t first = 0;
  int64_t count = 0;
  int64_t end() const { return first + count; }
  bool operator==(const Stretch&) const = default;
};

// The elements of a buffer that were written, with their values.
struct WrittenPart {
  std::vector<Stretch> stretches;  // in order, and with gaps between them
  Tensor values;                   // theirs, one after another, in one dimension

  int64_t element_at(int64_t position) const;  // of a position in `values`
};

// The part of `written` that lies in `stretches`, which are in order.
WrittenPart part_within(const WrittenPart& written, const std::vector<Stretch>& stretches);

// Moves each element to the same coordinates in a buffer of the shape `to`, which has as many dimensions as
// `from`. Elements that lie outside that shape are dropped.
WrittenPart laid_out_as(const WrittenPart& written, const Dims& from, const Dims& to);

// The first element that is in `stretches` and not in `part`, which is a part of them.
std::optional<int64_t> first_outside(const std::vector<Stretch>& stretches, const std::vector<Stretch>& part);

// The writes to one buffer, in order.
class WriteLog {
 public:
  void add(const interp::Step::Result& result, StatementRun writer);

  bool empty() const { return pieces_.empty(); }
  const Dims& buffer_shape() const { return buffer_shape_; }
  StatementRun first_writer() const { return pieces_.front().writer; }
  std::optional<StatementRun> last_writer_of(int64_t element) const;

  // The value that each element was last given. An element that was given never-written data counts as not
  // written. Afterwards the log still knows the writers, but holds no values.
  WrittenPart take_final_values();

 private:
  struct Piece {
    interp::Elements elements;
    StatementRun writer;
    Tensor values;
    Tensor unwritten;  // marks never-written data; it has no data if there is none
  };
  std::vector<Stretch> cover() const;

  Dims buffer_shape_;
  std::vector<Piece> pieces_;
};

}  // namespace flowverify::compare
