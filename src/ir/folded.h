#pragma once

// What a front end worked out while it lowered a source, and so left no statement for. Coverage needs it, to
// tell a line that needs no statement from one that never ran. It has no effect on a run.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "ir/location.h"

namespace flowverify::ir {

// A set of the kinds of statement that make up a protocol.
using Protocol = uint32_t;
inline constexpr Protocol kSignals = 1;
inline constexpr Protocol kWaits = 2;
inline constexpr Protocol kPuts = 4;
inline constexpr Protocol kGets = 8;
inline constexpr Protocol kAtomics = 16;
inline constexpr Protocol kBarriers = 32;
inline constexpr Protocol kFences = 64;
inline constexpr Protocol kSyncs = 128;

// In the order of the bits.
inline constexpr std::array<std::string_view, 8> kProtocolNames{"signal", "wait",    "put",   "get",
                                                                "atomic", "barrier", "fence", "sync"};

// A line that control reaches as often as the statement `with`, such as one that only names a constant.
struct FoldedLine {
  Location where;
  int32_t with = kNone;  // kNone stands for the start of the program, and less for a FoldedPoint
};

// A line on the side of a folded branch that was not taken.
struct LeftOutLine {
  Location where;
  Protocol does = 0;
};

// A branch whose condition is a constant.
struct FoldedBranch {
  struct Side {
    int32_t line = 0;  // its first, or 0 if it is empty
    Protocol holds = 0;
  };
  Location where;
  int32_t with = kNone;  // as in a FoldedLine
  bool condition = false;
  Side then;
  Side otherwise;
  FLOWVERIFY_FIELDS(where, with, condition, then, otherwise)
};

struct Folded {
  std::vector<FoldedLine> lines;
  std::vector<LeftOutLine> left_out;
  std::vector<FoldedBranch> branches;
  FLOWVERIFY_FIELDS(lines, left_out, branches)
};

}  // namespace flowverify::ir
