#include "cases/rank_count.h"

#include <fmt/core.h>

#include "base/error.h"

namespace flowverify::cases {
namespace {

// The fewest ranks above `count` that are allowed, if a likely number is.
std::optional<int> allowed_above(const Requirements& requirements, int count) {
  constexpr int kMostTried = 1024;
  for (int ranks = count + 1; ranks <= kMostTried; ++ranks) {
    if (!requirements.unmet_on(ranks)) return ranks;
  }
  return std::nullopt;
}

void note_fall(const Requirements& requirements, int offered, Case& spec) {
  spec.ranks_offered = offered;
  spec.untried = spec.ranks == 1 && fv::is_meant_for_several_ranks(requirements.text, requirements.file);
  spec.why_fewer = fmt::format("it ran on {} of {} ranks, since the file requires {}", spec.ranks, offered,
                               requirements.unmet_on(offered).value_or(""));
  if (!spec.untried) return;
  spec.why_fewer += ", and on one rank no protocol is tried";
  if (const auto enough = allowed_above(requirements, offered))
    spec.why_fewer += fmt::format("; run it with -n {}", *enough);
}

}  // namespace

std::optional<std::string> Requirements::unmet_on(int ranks) const {
  fv::Options on_these = options;
  on_these.ranks = ranks;
  return fv::unmet_requirement(text, file, on_these);
}

int ranks_of_groups(const Case& spec) {
  int ranks = spec.ranks;
  for (const ir::Group& group : spec.groups) {
    int members = 0;
    for (const auto& part : group.parts) members += static_cast<int>(part.size());
    if (ranks != 0 && members != ranks) {
      refuse("{}: group '{}' has {} ranks, but the case has {}", spec.file, group.name, members, ranks);
    }
    ranks = members;
  }
  return ranks;
}

void choose_ranks(const Requirements& requirements, int offered, Case& spec) {
  int ranks = offered;
  while (ranks > 0 && requirements.unmet_on(ranks)) --ranks;
  // If no number is allowed, compiling the file will say what is unmet.
  spec.ranks = ranks > 0 ? ranks : allowed_above(requirements, offered).value_or(offered);
  if (spec.ranks < offered) note_fall(requirements, offered, spec);
}

}  // namespace flowverify::cases
