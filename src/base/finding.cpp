#include "base/finding.h"

#include <array>

namespace flowverify {
namespace {

struct KindRow {
  std::string_view name;
  Severity severity;
};

// In the order of FindingKind.
constexpr std::array<KindRow, 15> kKinds{{
    {"mismatch", Severity::kError},
    {"race", Severity::kError},
    {"deadlock", Severity::kError},
    {"ambiguous-wait", Severity::kError},
    {"out-of-bounds", Severity::kError},
    {"uninitialized-read", Severity::kError},
    {"bad-scalar", Severity::kError},
    {"leftover-signal", Severity::kWarning},
    {"unsupported", Severity::kUnchecked},
    {"relaunch", Severity::kWarning},
    {"same-inputs", Severity::kWarning},
    {"undefined", Severity::kError},
    {"placement", Severity::kError},
    {"wrong-hint", Severity::kWarning},
    {"assertion", Severity::kError},
}};

}  // namespace

std::string_view name_of(FindingKind kind) { return kKinds.at(static_cast<size_t>(kind)).name; }

std::string_view name_of(Severity severity) {
  constexpr std::array<std::string_view, 3> kNames{"error", "warning", "unchecked"};
  return kNames.at(static_cast<size_t>(severity));
}

Severity severity_of(FindingKind kind) { return kKinds.at(static_cast<size_t>(kind)).severity; }

std::optional<FindingKind> finding_kind_named(std::string_view name) {
  for (size_t i = 0; i < kKinds.size(); ++i) {
    if (kKinds[i].name == name) return static_cast<FindingKind>(i);
  }
  return std::nullopt;
}

std::vector<std::string_view> finding_kind_names() {
  std::vector<std::string_view> names;
  names.reserve(kKinds.size());
  for (const KindRow& row : kKinds) names.push_back(row.name);
  return names;
}

}  // namespace flowverify
