#include "frontend/pypto/inspect/unknown_fields.h"

#include <fmt/core.h>

#include <utility>

namespace flowverify::pypto {

bool UnknownFieldWatch::is_original(const std::string& body, const UnknownField& field) const {
  const auto found = originals_.find({body, field.holder, field.key});
  if (found == originals_.end()) return false;
  const Original& original = found->second;
  const auto own = original.by_owner.find(field.owner);
  return own == original.by_owner.end() ? original.values.contains(field.value) : own->second == field.value;
}

std::vector<Finding> UnknownFieldWatch::changes_in(const Bodies& bodies) {
  constexpr size_t kMostNamed = 20;
  const bool is_first = !std::exchange(has_seen_first_stage_, true);
  std::set<std::pair<Holder, std::string_view>> named;
  std::vector<Finding> findings;
  for (const auto& [body, functions] : bodies) {
    for (const Function& function : functions) {
      for (const UnknownField& field : function.unknown_fields) {
        if (is_first) {
          Original& original = originals_[{body, field.holder, field.key}];
          original.by_owner.emplace(field.owner, field.value);
          original.values.insert(field.value);
        } else if (named.size() < kMostNamed && !is_original(body, field) &&
                   named.emplace(field.holder, field.key).second) {
          findings.push_back({.kind = FindingKind::kUnsupported,
                              .message = fmt::format("a pass has set the {} key '{}', which nothing checks",
                                                     name_of(field.holder), field.key),
                              .notes = {fmt::format("it is {:.80} for number {} in {}", field.value,
                                                    field.owner, function.name)}});
        }
      }
    }
  }
  return findings;
}

}  // namespace flowverify::pypto
