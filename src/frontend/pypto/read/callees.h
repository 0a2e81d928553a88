#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

// Finds the leaf that a CALL names. PyPTO keeps one of each set of leaves with equal hashes, so it may be in
// another body. Equal hashes do not imply equal functions, so a body's own leaves come first.
class Callees {
 public:
  explicit Callees(const Bodies& bodies);

  const Function* of(const Function& root, const Operation& call) const;  // null if there is none

 private:
  // By root and hash. A null root stands for any.
  std::map<std::pair<const Function*, std::string_view>, const Function*> leaves_;
};

}  // namespace flowverify::pypto
