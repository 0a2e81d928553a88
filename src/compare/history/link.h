#pragma once

// The questions that one rank's journal answers. docs/comparing.md shows what is made of the answers.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "compare/history/operands.h"
#include "interp/flow.h"

namespace flowverify::compare {

inline constexpr int64_t kEndOfRun = INT64_MAX;

// One number in one rank's memory, at one time. Memory is counted in bytes, since a program with addresses
// may store with one type and load with another.
struct Cell {
  trace::Memory memory;
  int32_t read = ir::kNone;  // if given, `byte` counts in what that read of `memory.owner` took
  int64_t byte = 0;
  int64_t time = kEndOfRun;  // how many writes the owner's memory had had
  DType type = DType::kF32;
  bool in_detail = false;  // asks for the members of a Link that say so
  auto operator<=>(const Cell&) const = default;
};

// How a cell came to hold its value.
struct Link {
  enum class Kind : uint8_t {
    kUnknown,
    kInput,
    kFill,  // it still holds what its storage was made with
    kUnwritten,
    kConstant,
    kMove,  // a copy, a put, a get, a load, a store or a cast
    kSum,
    kOperation,
  };
  struct Operand {
    Cell cell;
    Part part = Part::kValue;
  };
  Kind kind = Kind::kUnknown;
  Cell cell;  // with no `read`, and at the time just after the write. A constant's is as it was asked for
  interp::Actor actor;  // that wrote it, if any did
  ir::OperationId operation = ir::kNone;
  std::string name;             // such as "inbox[1, 3]"
  bool is_public = false;       // it is in a window or an argument, and so has a name that its author knows
  std::optional<double> value;  // absent if the journal had no room for it
  bool is_unwritten = false;    // it holds never-written data
  std::vector<Operand> operands;
  bool is_whole = true;  // else it has operands that are not known

  // In detail, for a cell that was written: whether anything had read it by the time asked for.
  bool was_read = false;
  std::string extent;  // and all that the write covered, such as "inbox[1, 0:8]", if that is a box
  // In detail, for one that was not: the first write to it afterwards, and the nearest cell that is written.
  std::optional<Cell> later;
  std::optional<Cell> nearest;
  FLOWVERIFY_FIELDS(kind, cell, actor, operation, name, is_public, value, is_unwritten, operands, is_whole,
                    was_read, extent, later, nearest)

  int32_t rank() const { return cell.memory.owner; }
  bool is_written() const { return actor.rank != ir::kNone; }
  bool is_computed() const { return is_written() && kind != Kind::kConstant; }
};

}  // namespace flowverify::compare
