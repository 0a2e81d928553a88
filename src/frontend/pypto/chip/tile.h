#pragma once

// An operand of an instruction, as the memory that it takes.

#include <cstdint>
#include <optional>
#include <string>

#include "frontend/pypto/chip/chips.h"
#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto::chip {

// Bytes in different spaces never meet.
struct Space {
  enum class Kind : uint8_t {
    kAddressed,  // an on-chip memory; `number` is the Core that owns it
    kBuffer,     // on the chip, but with no address yet; `number` is the buffer id
    kStack,      // the leaf's own global memory, which spills use
    kShared,     // a global tensor that the call passes; `number` is its raw tensor
  };
  Kind kind = Kind::kAddressed;
  MemoryKind memory = MemoryKind::kNotChosen;
  int64_t number = 0;
  auto operator<=>(const Space&) const = default;
};

struct Tile {
  const LogicalTensor* tensor = nullptr;
  const RawTensor* raw = nullptr;
  Space space;
  ByteRange bytes;  // of the whole raw tensor

  bool on_chip() const { return space.memory != MemoryKind::kGlobal; }
  bool shares_raw_with(const Tile& other) const { return raw->magic == other.raw->magic; }
};

// `core` owns the tile if it is in a UB. Until addresses are `assigned`, a buffer id stands for one.
Tile tile_of(const Function& function, const LogicalTensor& tensor, Core core, bool assigned);

// Nothing if only a run can tell, or if the type is not known.
std::optional<int64_t> bytes_of(const RawTensor& raw);

// Whether they are boxes of one raw tensor on the chip that have no element in common.
bool are_separate_parts(const Tile& a, const Tile& b);

// Whether they may share a byte.
bool overlap(const Tile& a, const Tile& b);

// "bytes 0:4096 of UB", for the bytes that both take.
std::string describe_bytes(const Tile& a, const Tile& b);
inline std::string describe_bytes(const Tile& tile) { return describe_bytes(tile, tile); }

}  // namespace flowverify::pypto::chip
