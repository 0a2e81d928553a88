#pragma once

// What messages call a recording's windows and tensors. The names come from the first stage and the source,
// so they are the same in every stage. What the author did not name is described between angle brackets, as
// in `<EXP on line 13>`.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "frontend/pypto/names/repeats.h"
#include "frontend/pypto/names/source_files.h"

namespace flowverify::pypto {

class TensorNames {
 public:
  TensorNames() = default;
  TensorNames(const Manifest& manifest, const Bodies& first_stage, const Repeats& repeats,
              SourceFiles& sources);

  // "inbox", or "inbox.signal" for its counters.
  std::string window(const Line& made_at, bool signals) const;

  // What a slot carries between bodies. Only the slots of one argument share a name.
  std::string slot(int64_t slot) const;

  // The result of an operation, which after tiling may be a part of what the author named. `shape` has -1
  // where it is not constant.
  std::string result(const Line& made_at, std::string_view opcode, const Dims& shape) const;

  // "<copy on line 13>"
  static std::string described(std::string_view what, int32_t line);

 private:
  struct Result {
    std::string name;  // empty if it has none, or if the line has several such results
    Dims shape;
  };
  using Key = std::tuple<int32_t, std::string, std::string>;  // line, file and opcode

  void name_results(const Function& function, SourceFiles& sources);
  void name_windows(const Bodies& bodies, const Repeats& repeats, SourceFiles& sources);
  void name_slots(const Manifest& manifest, const Bodies& bodies);

  std::map<Key, Result> results_;
  std::map<std::tuple<int32_t, std::string, int32_t>, std::string> windows_;  // line, file, repeat
  std::map<int64_t, std::string> slots_;
};

}  // namespace flowverify::pypto
