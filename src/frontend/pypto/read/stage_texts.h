#pragma once

// Tells whether a pass changed anything at all. It compares the JSON, since a Function holds only what some
// check reads.

#include <map>
#include <memory>
#include <string>

#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

class StageTexts {
 public:
  // Notes the text of a stage file, which has these bodies.
  void add(std::string text, const Bodies& bodies);

  // What has been added so far is what later texts are compared with.
  void start_comparing() { before_ = now_; }

  // Whether any body differs in a way that means something. The order of tensors does not, nor the counter
  // from which PyPTO numbers operations, nor a hash that nothing calls. The order of operations does only
  // once they have been `scheduled`.
  bool differ(bool scheduled) const;

 private:
  using ByBody = std::map<std::string, std::shared_ptr<const std::string>>;
  ByBody before_;
  ByBody now_;
};

}  // namespace flowverify::pypto
