#include "frontend/pypto/lower/mix.h"

#include <algorithm>
#include <map>

namespace flowverify::pypto {

// PyPTO names a part `<leaf>_leaf<n>_<magic>`, where the leaf's own name ends in `_leaf<n>`.
std::string_view mix_leaf_of(std::string_view name) {
  constexpr std::string_view kLeaf = "_leaf";
  const size_t last = name.rfind(kLeaf);
  if (last == std::string_view::npos) return {};
  const std::string_view leaf = name.substr(0, last);
  const size_t digits = leaf.find_last_not_of("0123456789") + 1;
  return digits < leaf.size() && leaf.substr(0, digits).ends_with(kLeaf) ? leaf : std::string_view();
}

std::vector<std::vector<const Operation*>> group_mix_calls(std::vector<LeafCall> calls) {
  std::stable_sort(calls.begin(), calls.end(),
                   [](const LeafCall& a, const LeafCall& b) { return a.call->magic < b.call->magic; });
  std::vector<std::vector<const Operation*>> groups;
  std::map<const Function*, size_t> times_called;
  std::map<std::pair<std::string_view, size_t>, size_t>
      group_of;  // by leaf, and how often it was called before
  for (const LeafCall& each : calls) {
    const std::string_view leaf =
        each.callee == nullptr ? std::string_view() : mix_leaf_of(each.callee->name);
    size_t group = groups.size();
    if (!leaf.empty()) group = group_of.try_emplace({leaf, times_called[each.callee]++}, group).first->second;
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(each.call);
  }
  return groups;
}

}  // namespace flowverify::pypto
