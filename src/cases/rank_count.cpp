#include "cases/rank_count.h"

#include <fmt/core.h>

#include "base/error.h"

namespace flowverify::cases {
namespace {

// A kernel's requirements under a case's parameters, for any number of ranks.
struct Requirements {
  const frontend::Kernel& kernel;
  const frontend::Settings& settings;

  std::optional<std::string> unmet_on(int ranks) const {
    frontend::Settings on_these = settings;
    on_these.ranks = ranks;
    return kernel.unmet_requirement(on_these);
  }
};

// The fewest ranks above `count` that are allowed, if a likely number is.
std::optional<int> allowed_above(const Requirements& requirements, int count) {
  constexpr int kMostTried = 1024;
  for (int ranks = count + 1; ranks <= kMostTried; ++ranks) {
    if (!requirements.unmet_on(ranks)) return ranks;
  }
  return std::nullopt;
}

void say_why_fewer(const Requirements& requirements, int offered, Case& spec) {
  spec.ranks_offered = offered;
  spec.protocol_untried = spec.ranks == 1 && requirements.kernel.is_meant_for_several_ranks();
  spec.why_fewer = fmt::format("it ran on {} of {} ranks, since the file requires {}", spec.ranks, offered,
                               requirements.unmet_on(offered).value_or(""));
  if (!spec.protocol_untried) return;
  spec.why_fewer += ", and on one rank no protocol is tried";
  if (const auto enough = allowed_above(requirements, offered))
    spec.why_fewer += fmt::format("; run it with -n {}", *enough);
}

}  // namespace

int fixed_ranks(const frontend::Kernel& kernel, const Case& spec) {
  if (const std::optional<int> recorded = kernel.recorded_ranks()) {
    if (spec.ranks != 0 && spec.ranks != *recorded) {
      refuse("{}: it asks for {} ranks, but {} was recorded on {}", spec.file, spec.ranks, spec.source.path,
             *recorded);
    }
    return *recorded;
  }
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

void choose_ranks(const frontend::Kernel& kernel, const frontend::Settings& settings, int offered,
                  Case& spec) {
  const Requirements requirements{kernel, settings};
  int ranks = offered;
  while (ranks > 0 && requirements.unmet_on(ranks)) --ranks;
  // If no number is allowed, lowering the kernel will say what is unmet.
  spec.ranks = ranks > 0 ? ranks : allowed_above(requirements, offered).value_or(offered);
  if (spec.ranks < offered) say_why_fewer(requirements, offered, spec);
}

}  // namespace flowverify::cases
