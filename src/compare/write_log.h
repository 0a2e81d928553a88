#pragma once

// The elements of a buffer that were written, apart from how the writes were tiled. All costs grow with what
// was written, not with the buffer.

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

// The same coordinates in a buffer of another shape with as many dimensions, less those that it lacks.
WrittenPart laid_out_as(const WrittenPart& written, const Dims& from, const Dims& to);

// The first element that is in `stretches` and not in `part`, which is a part of them.
std::optional<int64_t> first_outside(const std::vector<Stretch>& stretches, const std::vector<Stretch>& part);

class WriteLog {
 public:
  void add(const interp::Step::Result& result, StatementRun writer);

  bool empty() const { return pieces_.empty(); }
  const Dims& buffer_shape() const { return buffer_shape_; }
  StatementRun first_writer() const { return pieces_.front().writer; }
  std::optional<StatementRun> last_writer_of(int64_t element) const;

  // What each element was last given, unless that was never-written data. It leaves only the writers.
  WrittenPart settle();

 private:
  struct Piece {
    interp::Elements elements;
    StatementRun writer;
    Tensor values;
    Tensor unwritten;  // has no data if all of the piece is sound
  };
  std::vector<Stretch> cover() const;

  Dims buffer_shape_;
  std::vector<Piece> pieces_;
};

}  // namespace flowverify::compare
