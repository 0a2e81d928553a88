#include "check/rules/rings.h"

#include <fmt/core.h>

#include <algorithm>

namespace flowverify::check {
namespace {

// What one rank took from one ring, in order.
struct RingUse {
  int32_t rank = 0;
  std::vector<trace::Binding> bindings;
};

class RingCheck {
 public:
  RingCheck(const Describer& describer, int32_t group, ir::Buffer::Kind kind, Causes& causes)
      : describer_(describer), program_(describer.program()), group_(group), kind_(kind), causes_(causes) {}

  void check_part(const std::vector<int32_t>& ranks) {
    RingUse first;
    for (const int32_t rank : ranks) {
      RingUse use = use_of(rank);
      if (first.bindings.empty()) {
        first = std::move(use);
      } else if (!use.bindings.empty()) {
        compare(first, use);
      }
    }
  }

 private:
  ir::BufferId id_of(const trace::Binding& binding) const {
    return std::get<ir::Declare>(program_.statements[binding.statement].action).buffer;
  }
  const ir::Buffer& window_of(const trace::Binding& binding) const {
    return program_.buffers[id_of(binding)];
  }
  std::string_view noun() const {
    return kind_ == ir::Buffer::Kind::kCounters ? "signal window" : "data window";
  }

  RingUse use_of(int32_t rank) const {
    RingUse use{rank};
    for (const trace::Binding& binding : describer_.graph().traces()[rank].bindings) {
      const ir::Buffer& window = window_of(binding);
      if (window.group == group_ && window.kind == kind_) use.bindings.push_back(binding);
    }
    return use;
  }

  void compare(const RingUse& a, const RingUse& b) {
    const size_t common = std::min(a.bindings.size(), b.bindings.size());
    for (size_t i = 0; i < common; ++i) {
      if (id_of(a.bindings[i]) != id_of(b.bindings[i])) return report_other_window(a, b, i);
    }
    // A rank that is stuck may have had more to bind.
    const bool finished = describer_.graph().traces().front().ending == trace::Ending::kFinished;
    if (a.bindings.size() == b.bindings.size() || !finished) return;
    const RingUse& more = a.bindings.size() > common ? a : b;
    const RingUse& fewer = a.bindings.size() > common ? b : a;
    report(FindingKind::kPlacement, a, b,
           {.message =
                fmt::format("rank {} binds {} {}s in {}, but rank {} binds {}", more.rank,
                            more.bindings.size(), noun(), program_.groups[group_].name, fewer.rank, common),
            .sites = {site_of(more, common)},
            .notes = {
                "each rank cuts its windows from its own ring, so they disagree about the address of every "
                "later window, in the next launch too",
                kRule}});
  }

  void report_other_window(const RingUse& a, const RingUse& b, size_t position) {
    const int64_t bytes = window_of(a.bindings[position]).ring_bytes;
    const int64_t other_bytes = window_of(b.bindings[position]).ring_bytes;
    const std::string which = fmt::format("{} {} of {}", noun(), position + 1, program_.groups[group_].name);
    Finding finding{.sites = {site_of(a, position), site_of(b, position)}};
    if (bytes == other_bytes) {
      finding.message =
          fmt::format("ranks {} and {} bind unlike windows of one size as {}", a.rank, b.rank, which);
      finding.notes = {kRule};
      return report(FindingKind::kUnsupported, a, b, finding);
    }
    finding.message = fmt::format("rank {} binds {} bytes as {}, but rank {} binds {}", a.rank, bytes, which,
                                  b.rank, other_bytes);
    finding.notes = {
        "each rank cuts its windows from its own ring, so from there on they disagree about addresses",
        kRule};
    report(FindingKind::kPlacement, a, b, finding);
  }

  Site site_of(const RingUse& use, size_t position) const {
    return describer_.site(use.rank, use.bindings[position].statement, use.bindings[position].scope);
  }

  void report(FindingKind kind, const RingUse& a, const RingUse& b, const Finding& finding) {
    // The last two items keep the key apart from those of other rules, which are lines.
    causes_.add(kind, {group_, static_cast<int64_t>(kind_), ir::kNone, ir::kNone}, a.rank, {a.rank, b.rank},
                [&] { return finding; });
  }

  static constexpr const char* kRule =
      "the ranks of a group must create the same windows, in the same order and with the same shapes";

  const Describer& describer_;
  const ir::Program& program_;
  int32_t group_;
  ir::Buffer::Kind kind_;
  Causes& causes_;
};

}  // namespace

void check_rings(const Describer& describer, Causes& causes) {
  const std::vector<ir::Group>& groups = describer.program().groups;
  for (int32_t group = 0; group < std::ssize(groups); ++group) {
    for (const auto kind : {ir::Buffer::Kind::kWindow, ir::Buffer::Kind::kCounters}) {
      RingCheck check(describer, group, kind, causes);
      for (const std::vector<int32_t>& part : groups[group].parts) check.check_part(part);
    }
  }
}

}  // namespace flowverify::check
