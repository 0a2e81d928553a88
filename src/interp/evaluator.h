#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "interp/distances.h"
#include "interp/place.h"
#include "interp/recorder.h"
#include "interp/variables.h"

namespace flowverify::interp {

// Gives values to one rank's expressions and regions. What is wrong with them becomes a fault: a bad scalar
// is then 0, and a region is clipped.
class Evaluator {
 public:
  Evaluator(const ir::Program& program, Variables& variables, Recorder& recorder, Distances* distances);

  // Must be called before a statement's expressions are evaluated. `after` holds the events that the
  // statement follows. Reading a scalar from a traced buffer is an event of its own, which then replaces them
  // in `after`.
  void begin(std::vector<EventId>& after);

  // The program is taken to act on the value. If that follows from a read of a counter, the trace says so.
  int64_t value(ir::ExprId id);
  // Only stores the value, so the scalar goes on following from the same read.
  void assign(ir::ScalarId scalar, ir::ExprId id);
  // What an expression gave in the current statement, or nothing if the statement had no need of it.
  std::optional<int64_t> computed(ir::ExprId id) const;
  Dims shape(std::span<const ir::ExprId> sizes);
  Place place(const ir::Region& region);

  // Like `place`, for a statement that has not started. Nothing is recorded, and there is no place if the
  // statement will halt. The region's expressions must not read any tensor's elements.
  std::optional<Place> foresee(const ir::Region& region);

  // The place of an output, whose storage takes `shape` if it has none yet.
  Place place_or_shape(const ir::Region& region, const Dims& shape);
  bool is_unshaped(const ir::Region& region) { return !variables_.declared(region.buffer).shaped; }
  void give_shape(ir::BufferId buffer, const Dims& shape, ir::Fill fill);

  // A group divides the ranks into parts. `part` gives the one that holds this rank, and `peer` turns a
  // position in it into a rank of the job. A position outside the part is a fault, and gives nothing.
  const std::vector<int32_t>& part(int32_t group) const { return *parts_[group]; }
  std::optional<int32_t> peer(int32_t group, ir::ExprId position);

  std::string describe(const Place& place) const;  // "inbox[1, 0:8]"
  // How a report tells of never-written data that the running statement reads there.
  Source source_at(const Place& place) const;

 private:
  int64_t peek(ir::ExprId id);
  std::optional<Term> term_of(ir::ExprId id);
  int64_t compute(const ir::Expr& node);
  int64_t arithmetic(const ir::Expr& node);
  int64_t narrow(int64_t number, DType type);
  int64_t dimension(const ir::Expr& node);
  int64_t load(const ir::Expr& node);
  ir::Location where() const;  // of the running statement, if there is one
  Cut cut(const ir::Axis& axis);
  Place locate(ir::BufferId buffer, const Dims& frame, std::span<const Cut> cuts);

  struct Known {
    uint64_t in_statement = 0;
    int64_t value = 0;
    bool has_term = false;  // it follows from a read of a counter
  };

  const ir::Program& program_;
  Variables& variables_;
  Recorder& recorder_;
  Distances* distances_;  // or null
  std::vector<const std::vector<int32_t>*> parts_;
  std::vector<int64_t> positions_;
  std::vector<Known> known_;  // expressions share their operands, so each is computed once for a statement
  uint64_t statements_ = 0;
  std::vector<ir::ScalarId> scalars_with_terms_;  // that this statement has read
  bool met_term_ = false;                         // in the expression that is being computed
  std::vector<EventId>* after_ = nullptr;
};

}  // namespace flowverify::interp
