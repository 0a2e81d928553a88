#pragma once

// PyPTO's functions as a stage file holds them. Each is well formed, which is not to say that it is right.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "frontend/pypto/read/fields.h"
#include "frontend/pypto/read/late_fields.h"
#include "frontend/pypto/read/terms.h"
#include "ir/expr.h"
#include "tensor/dims.h"
#include "tensor/dtype.h"

namespace flowverify::pypto {

using Magic = int64_t;  // PyPTO's name for an operation, a tensor or a raw tensor

enum class MemoryKind : int64_t {
  kUnifiedBuffer = 0,
  kL1 = 1,
  kLeftOperand = 2,
  kRightOperand = 3,
  kAccumulator = 4,
  kBiasTable = 12,
  kGlobal = 15,
  kNotChosen = 23,
};
enum class GraphType : int64_t { kTensor, kTile, kRoot, kLeaf };

struct RawTensor {
  Magic magic = 0;
  std::optional<Magic> owner;  // the raw tensor whose memory it is, under another shape
  int64_t type = 0;            // as PyPTO numbers them
  Dims shape;                  // -1 where only a run can tell
  std::string symbol;          // the author's name for it, one that PyPTO made up, or nothing
};

struct LogicalTensor {
  Magic magic = 0;
  int32_t raw = 0;  // in Function::raws
  MemoryKind memory = MemoryKind::kNotChosen;
  Dims shape;
  std::vector<TermId> offset;                         // in the raw tensor
  std::vector<TermId> valid;                          // empty if it is not stated
  Residence residence;                                // only in a root or a leaf
  MemoryKind wanted_memory = MemoryKind::kNotChosen;  // by its readers
  bool declares_buffer = false;  // generated code declares a variable for its addresses where it is used
};

// A number with an element type.
struct Element {
  int64_t type = 0;
  std::variant<std::monostate, int64_t, double> value;
};

struct Attribute {
  struct Expressions {
    std::vector<TermId> terms;
  };
  std::string name;  // a member of an object is "object.member"
  std::variant<std::monostate, int64_t, double, std::string, std::vector<int64_t>, std::vector<Element>,
               Expressions>
      value;
};

// Which part of its larger operand an operation moves.
struct Placement {
  bool in_output = false;  // else it is in the input
  bool in_raw = false;     // the offset counts from the start of that operand's raw tensor, not from its own
  MemoryKind memory = MemoryKind::kNotChosen;  // of the other operand
  std::vector<TermId> offset;
  std::vector<TermId> valid;      // empty if it is not stated
  std::vector<TermId> shape;      // of what a copy moves; views and assembles have none
  std::vector<TermId> raw_shape;  // likewise, of its larger operand
};

struct SourceLine {
  int32_t file = ir::kNone;  // in Function::files
  int32_t line = 0;
  bool is_inherited = false;   // from a neighbour, since the compiler added the operation
  int32_t repeat = ir::kNone;  // which run of the line made the operation; see names/repeats.h
};

// The same, for use outside its function.
struct Line {
  std::string_view file;
  int32_t number = 0;
  int32_t repeat = ir::kNone;
};

// `source` must have a file, which counts in `files`.
inline Line line_in(const std::vector<std::string>& files, const SourceLine& source) {
  return {files[source.file], source.line, source.repeat};
}

struct LeafLines;

struct Operation {
  std::string opcode;
  Magic magic = 0;
  int64_t latency = 0;
  SourceLine source;  // the user's, or the nearest such
  std::vector<Magic> inputs;
  std::vector<Magic> outputs;
  std::vector<Magic> tokens_in;  // negative, so that none is a tensor's magic
  std::vector<Magic> tokens_out;
  std::vector<Attribute> attributes;  // less the scheduling hints
  std::optional<Placement> placement;
  std::optional<Dims> target_offset;  // of a copy within a core, if an earlier stage showed it
  Issue issue;                        // only in a leaf
  std::string callee;                 // of a CALL, a hash
  std::vector<TermId> arguments;      // likewise, the linear list
  std::vector<std::vector<TermId>> operand_arguments;  // likewise, those of each input and then each output
  TermId first_term = 0;  // its expressions are the terms from here up to `end_term`
  TermId end_term = 0;
  std::string unrolled;                         // the Python loops' variables as it was made: "peer = 2"
  int64_t subgraph = -1;                        // that it belongs to, or that a CALL stands for
  std::shared_ptr<const LeafLines> leaf_lines;  // of a CALL; see names/leaf_lines.h

  const Attribute* attribute(std::string_view name) const;  // null if it is absent
  template <class T>
  const T* value_of(std::string_view name) const {  // null also if it has another type
    const Attribute* found = attribute(name);
    return found == nullptr ? nullptr : std::get_if<T>(&found->value);
  }
};

// An incast or an outcast.
struct Port {
  Magic tensor = 0;
  std::vector<int64_t> slots;
};

// A key that the table of fields lacks.
struct UnknownField {
  Holder holder = Holder::kFunction;
  Magic owner = 0;  // the function, tensor or operation that has it
  std::string key;
  std::string value;  // as JSON
};

struct Function {
  std::string name;
  std::string hash;
  Magic magic = 0;
  int64_t function_type = 0;
  GraphType graph_type = GraphType::kTensor;
  std::vector<Operation> operations;
  std::vector<LogicalTensor> tensors;  // sorted by magic
  std::vector<RawTensor> raws;         // likewise
  std::vector<Port> incasts;
  std::vector<Port> outcasts;
  std::vector<std::string> files;
  Terms terms;
  int64_t subgraphs = 0;  // how many it says that it is partitioned into
  std::vector<UnknownField> unknown_fields;
  bool has_ambiguous_extents = false;  // see passed_extents.h

  const LogicalTensor* tensor(Magic magic) const;  // null if there is none
  const RawTensor* raw(Magic magic) const;
};

// By the name of a body: its leaves, if it has been split, and then its root.
using Bodies = std::map<std::string, std::vector<Function>, std::less<>>;

// A pass turns an assemble within a core into a copy whose target offset PyPTO does not dump. This takes it
// from the body's earlier form, and tells whether there was any. That form must be the one that the pass
// started from, or a later one.
bool inherit_target_offsets(const std::vector<Function>& earlier, std::vector<Function>& body);

// Nothing for a type that this program lacks.
std::optional<DType> element_type(int64_t number);

}  // namespace flowverify::pypto
