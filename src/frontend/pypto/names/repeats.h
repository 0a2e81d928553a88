#pragma once

// Python runs a line of a kernel several times if it is in a `for peer in range(4)`, or in a helper that is
// called twice. Each of those runs is a repeat, and makes operations of its own that all have the same line.
// The first stage shows which repeat made each operation, and later stages inherit that.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "frontend/pypto/names/source_files.h"
#include "frontend/pypto/read/graph.h"
#include "frontend/pypto/read/manifest.h"

namespace flowverify::pypto {

class Repeats {
 public:
  struct Repeat {
    std::string file;
    int32_t line = 0;
    std::string label;   // "peer = 2" if the recorder noted that, and else "repeat 3 of 4"
    int32_t number = 0;  // from 0, among the `count` that the recorder's notes do not tell apart
    int32_t count = 1;
  };

  Repeats() = default;
  // Sets SourceLine::repeat in each operation of the first stage whose line is repeated.
  Repeats(const Manifest& manifest, Bodies& first_stage, SourceFiles& sources);

  // Sets it in the function that a pass has made of `earlier`.
  void carry_over(const Function& earlier, Function& later) const;

  // SourceLine::repeat is a position here. They are in the order in which Python ran them.
  const std::vector<Repeat>& all() const { return repeats_; }

 private:
  int32_t position_of(Repeat repeat);
  bool is_of_line(int32_t repeat, const Function& function, const Operation& operation) const;
  void spread_to_neighbours(Function& function) const;

  std::vector<Repeat> repeats_;
  // By line, file and opcode, the operations that a line makes only once, whatever else it repeats.
  std::set<std::tuple<int32_t, std::string, std::string>, std::less<>> made_once_;
  std::map<std::tuple<int32_t, std::string, std::string>, int32_t, std::less<>> by_line_file_and_label_;
};

}  // namespace flowverify::pypto
