#pragma once

// The fields that PyPTO's late passes fill in: where a tensor lies, and how an operation is issued. They
// change no value, so the lowering ignores them. The checks in chip/ read them.

#include <cstdint>
#include <optional>
#include <vector>

#include "tensor/dims.h"

namespace flowverify::frontend {
class Json;
}  // namespace flowverify::frontend

namespace flowverify::pypto {

using frontend::Json;

struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;  // the first byte beyond it

  int64_t size() const { return end - begin; }
  bool meets(const ByteRange& other) const { return begin < other.end && other.begin < end; }
  bool covers(const ByteRange& other) const { return begin <= other.begin && other.end <= end; }
  bool operator==(const ByteRange&) const = default;
};

struct Residence {
  int64_t buffer = -1;                 // tensors with one buffer id are one allocation
  ByteRange bytes;                     // of the whole raw tensor, in its memory or in the core's stack
  Dims offset;                         // in the raw tensor; code generation takes a tile's place from here
  std::optional<ByteRange> workspace;  // in a root, the allocation that holds it
};

// One end of a flag.
struct SyncEnd {
  bool on_cube = false;
  int64_t vector_core = 0;  // -1 if none is named
  int64_t pipe = 0;
};

struct Issue {
  bool on_second_vector_core = false;
  std::optional<int64_t> target_vector_core;  // of a copy from the cube core into a UB

  // Of a flag or a barrier.
  SyncEnd setter;
  SyncEnd waiter;
  int64_t event = 0;

  std::vector<int64_t> last_use;  // a mark for each output, and then for each input; or none
  bool names_its_target = false;  // its output is one of its inputs by design
  bool demands_in_place = false;
  bool bans_in_place = false;
};

Residence parse_residence(const Json& tensor);
Issue parse_issue(const Json& operation);

}  // namespace flowverify::pypto
