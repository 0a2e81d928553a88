#pragma once

// The chips that PyPTO compiles for: their cores, pipes and memories.

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "frontend/pypto/read/graph.h"
#include "frontend/pypto/recording.h"

namespace flowverify::pypto::chip {

// A cube core owns L1, the L0 buffers and the tables. Each of its two vector cores has a UB of its own.
enum class Core : uint8_t { kCube, kVector0, kVector1 };

// As a flag numbers them. It may name any number, and one that is not listed has no instructions.
enum class PipeKind : int64_t {
  kS = 0,
  kV = 1,
  kM = 2,
  kMte1 = 3,
  kMte2 = 4,
  kMte3 = 5,
  kAll = 6,
  kFix = 10
};

struct Pipe {
  Core core = Core::kVector0;
  PipeKind kind = PipeKind::kS;
  auto operator<=>(const Pipe&) const = default;
};

std::string name_of(Core core);          // "AIC", "AIV0" or "AIV1"
std::string name_of(PipeKind kind);      // "MTE2"
std::string name_of(const Pipe& pipe);   // "AIV0 MTE2"
std::string name_of(MemoryKind memory);  // "UB"

// Every tile, and every tensor in the workspace, starts on a multiple of this many bytes.
inline constexpr int64_t kAlignment = 32;

struct Chip {
  int64_t architecture = 0;
  std::map<MemoryKind, int64_t> sizes;  // in bytes; the small tables have none
  bool vector_pipes_overlap = false;    // an instruction of a vector core may start before the last has ended
  bool obeys_last_use = false;          // else its library drops those marks
  bool has_cross_core_flags = false;    // else plain flags join its cube and vector units

  // Whether the pipe ends each instruction before it starts the next, so that it needs no barriers.
  bool runs_in_order(const Pipe& pipe) const {
    return pipe.kind == PipeKind::kS || (pipe.core != Core::kCube && !vector_pipes_overlap);
  }
};

// The chip that the recorder noted. Without a note, the recording's passes tell which it was. It gives
// nothing for an architecture that is not known here.
std::optional<Chip> chip_of(const Recording& recording);

}  // namespace flowverify::pypto::chip
