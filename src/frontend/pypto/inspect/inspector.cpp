#include "frontend/pypto/inspect/inspector.h"

namespace flowverify::pypto {

std::vector<Finding> Inspector::inspect(const Bodies& /*bodies*/, const Progress& /*progress*/,
                                        const frontend::OrderJudge& /*judge*/) {
  return {};
}

}  // namespace flowverify::pypto
