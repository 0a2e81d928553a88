#pragma once

// The checks of docs/fields.md, for one recording.

#include <span>
#include <vector>

#include "frontend/pypto/inspect/copies.h"
#include "frontend/pypto/inspect/symbols.h"
#include "frontend/pypto/inspect/unknown_fields.h"
#include "frontend/pypto/read/manifest.h"

namespace flowverify::pypto {

class FieldChecks {
 public:
  FieldChecks() = default;
  FieldChecks(const Manifest& manifest, std::span<const ir::TensorType> arguments);

  // The first call must be for the first stage.
  std::vector<Finding> of_stage(const Bodies& bodies, const Progress& progress);

  // These give the same findings as long as their arguments are the same. That includes the progress, since a
  // pass is also at fault if it leaves its work undone.
  std::vector<Finding> of_function(const Function& function, const Progress& progress) const;
  std::vector<Finding> of_body(const std::vector<Function>& body, const Callees& callees,
                               const Progress& progress) const;

 private:
  bool has_seen_first_stage_ = false;
  SymbolNames symbols_;  // the loop indices, and all that the first stage names
  ArgumentShapes shapes_;
  Release release_;
  bool cores_cooperate_ = true;
  bool is_for_kirin_ = false;
  UnknownFieldWatch unknown_fields_;
};

}  // namespace flowverify::pypto
