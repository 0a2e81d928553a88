#pragma once

// Pairs up the windows of a recording's variants. On the device, the n-th window that a rank binds in a group
// and of a kind meets the n-th of its peers. In a program, ranks meet in a window by declaring the same
// buffer. So the variants get one buffer for windows that are alike, and check/rules/rings.h holds the ranks
// to the order that makes this the device's pairing.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "frontend/pypto/lower/memory.h"
#include "frontend/pypto/read/manifest.h"

namespace flowverify::pypto {

// The binds of a kernel within the loops and branches that may repeat or skip them, as text: "w" for a bind,
// "(...)" for a loop and "[...|...]" for a branch.
std::string binding_pattern_of(const Manifest& manifest, const Bodies& first_stage);

class SharedWindows {
 public:
  // There is a pattern for each variant.
  SharedWindows(StageWriter& writer, const Recording& recording, const std::vector<std::string>& patterns);

  void begin_variant(size_t variant);

  // The buffer to declare for a window of the variant at hand, which takes `bytes` of its ring.
  ir::BufferId buffer_for(const Storage& window, const Extents& shape, int64_t bytes);

 private:
  using Ring = std::pair<int32_t, bool>;  // a group, and whether it holds counters
  struct Shared {
    Ring ring;
    int position = 0;  // among the variant's binds from that ring, if `by_position_`
    int64_t bytes = 0;
    DType type = DType::kF32;
    Extents shape;
    ir::BufferId buffer = ir::kNone;
    std::set<size_t> variants;
  };

  bool meets_variant_at_hand(const Shared& other) const;
  std::string layout_of(const Shared& window) const;

  StageWriter& writer_;
  const Recording& recording_;
  // Whether the order of a variant's text tells which windows meet. Each can then keep its own name. If not,
  // all the windows of one layout are runs of one buffer's Declare.
  bool by_position_;
  size_t variant_ = 0;
  std::map<Ring, int> binds_;                  // of the variant at hand
  std::set<std::pair<int32_t, Ring>> bodies_;  // that have bound from a ring, by their number in the program
  std::vector<Shared> windows_;
};

}  // namespace flowverify::pypto
