#pragma once

// PyPTO's passes, in the order in which it runs them. Most fields of a dump mean something only from some
// pass on, so a check asks whether that pass has run.

#include <cstddef>
#include <optional>
#include <string_view>

namespace flowverify::pypto {

// How far the compiler has come. A recording may leave stages out, so a pass counts as run once the stage of
// any later one has been read.
class Progress {
 public:
  void reach(std::string_view stage);  // a name that is no known pass changes nothing
  bool has_run(std::string_view pass) const;

 private:
  std::optional<size_t> last_;  // a position among the passes
};

}  // namespace flowverify::pypto
