#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/finding.h"
#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

// Watches the keys that read/fields.h does not list. One that stays as the first stage has it is no work of a
// pass. Nothing checks what any other means, so it makes its stage unchecked.
class UnknownFieldWatch {
 public:
  // The first call must be for the first stage.
  std::vector<Finding> changes_in(const Bodies& bodies);

 private:
  struct Original {
    std::map<Magic, std::string> by_owner;
    std::set<std::string> values;  // a new object may have any of these
  };
  using Key = std::tuple<std::string, Holder, std::string>;  // the body comes first

  bool is_original(const std::string& body, const UnknownField& field) const;

  bool has_seen_first_stage_ = false;
  std::map<Key, Original> originals_;
};

}  // namespace flowverify::pypto
