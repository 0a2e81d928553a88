#pragma once

// What a Probe statement says about the tensor that it shows.

#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "ir/expr.h"

namespace flowverify::ir {

// One result of one operation of a compiler's graph, by the compiler's numbers.
struct ProbeLabel {
  enum class Role : uint8_t {
    kComputed,
    kLoaded,  // it is a part of the operation's first input
    kStored,  // it is a part of the operation's output
    kFolded,  // it is what an atomic operation folds into a part of its output
  };
  std::string opcode;
  int64_t operation = kNone;
  int32_t function = kNone;  // in Provenance::functions
  int64_t call = kNone;      // the operation that called that function, if it is a leaf
  Role role = Role::kComputed;
  int32_t position = 0;  // among the operation's outputs
  std::string tensor;    // the name of its storage, if that has one
  int64_t id = kNone;
  int64_t storage = kNone;
  // The numbers are those of a leaf, and other calls of that leaf may use them for other tensors.
  bool ambiguous = false;
  bool crosses_call = false;  // it is loaded from an operand of the call, or stored in one
  std::vector<int64_t> input_ids;
  std::vector<int64_t> input_storages;
  FLOWVERIFY_FIELDS(opcode, operation, function, call, role, position, tensor, id, storage, ambiguous,
                    crosses_call, input_ids, input_storages)
};

// Where that result lies, as expressions in a program and as integers in a run.
template <class Number>
struct ProbeLayout {
  std::vector<Number> padded_shape;   // of the output, with the elements that are not valid
  std::vector<Number> storage_shape;  // of the output
  std::vector<Number> offset;         // of the output in its storage
  std::vector<Number> part_offset;    // of the part that is loaded or stored, in the storage that holds it
  std::vector<Number> input_shapes;   // for each input, its number of dimensions and then its valid extents
  FLOWVERIFY_FIELDS(padded_shape, storage_shape, offset, part_offset, input_shapes)
};

}  // namespace flowverify::ir
