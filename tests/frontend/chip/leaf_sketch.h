#pragma once

// Builds leaves and roots as PyPTO's late passes leave them, and checks them.

#include <string>
#include <string_view>
#include <vector>

#include "base/finding.h"
#include "frontend/pypto/chip/chips.h"
#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto::chip::sketch {

inline constexpr MemoryKind kUb = MemoryKind::kUnifiedBuffer;
inline constexpr int64_t kTileBytes = 2048;  // of the usual tile, which is f32[8, 64]

class Sketch {
 public:
  explicit Sketch(std::string name = "main_leaf0_1", GraphType type = GraphType::kLeaf);

  // Each has a raw tensor and a buffer of its own, and the usual shape.
  Magic tile(int64_t address, MemoryKind memory = kUb);
  Magic global();
  Magic incast();
  Magic outcast();
  Magic part_of(Magic whole, int64_t first_row, int64_t rows);  // another box of the same raw tensor
  void adopt(Sketch& other, Magic tensor);                      // as the parts of a mix leaf share tensors

  LogicalTensor& tensor(Magic magic);
  RawTensor& raw(Magic tensor);

  // Each is on the next line of kernel.py, and returns its first output.
  Magic op(const std::string& opcode, const std::vector<Magic>& inputs, const std::vector<Magic>& outputs);
  Magic load(int64_t address) { return op("COPY_IN", {incast()}, {tile(address)}); }
  Magic store(Magic tile) { return op("COPY_OUT", {tile}, {outcast()}); }
  Operation& last() { return function.operations.back(); }

  void sync(const std::string& opcode, Pipe from, Pipe to, int64_t id);
  void set(PipeKind from, PipeKind to, int64_t id = 1) { sync("SYNC_SRC", {core, from}, {core, to}, id); }
  void wait(PipeKind from, PipeKind to, int64_t id = 1) { sync("SYNC_DST", {core, from}, {core, to}, id); }
  void flag(PipeKind from, PipeKind to, int64_t id = 1);  // a set and its wait
  void barrier(PipeKind pipe);

  Function function;
  Core core = Core::kVector0;  // of the operations that are added next
};

using Findings = std::vector<Finding>;

// As the stage after `pass`. The last function is the root, if one is given.
Findings check(const std::vector<Sketch>& body, std::string_view pass, int64_t architecture = 2201);

std::vector<std::string_view> kinds_of(const Findings& findings);
std::string text_of(const Findings& findings);  // their messages and notes, a line each

}  // namespace flowverify::pypto::chip::sketch
