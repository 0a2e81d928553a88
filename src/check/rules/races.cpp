#include "check/rules/races.h"

#include <algorithm>
#include <map>
#include <set>

#include "check/explain/race_message.h"
#include "check/rules/race_candidates.h"

namespace flowverify::check {
namespace {

using Memories = std::map<trace::Memory, Bulk<Touch>>;

std::vector<Memories> touches_by_owner(const Describer& describer, Share share) {
  const EventGraph& graph = describer.graph();
  std::vector<Memories> owners(graph.traces().size());
  for (const trace::Trace& trace : graph.traces()) {
    for (const trace::Access& access : trace.accesses) {
      if (!share.has(access.memory.owner)) continue;
      const EventRef event{trace.rank, access.event};
      if (graph.node(event) == ir::kNone) continue;
      owners[access.memory.owner][access.memory].push_back(
          {graph.node(event), access.mode, trace.box(access), line_key(describer.where(event))});
    }
  }
  return owners;
}

// The races in one rank's memories. Each owner has its own set of reported races. With one set for a whole
// share, the findings would depend on which owners the share has.
class RacesOfOwner final : public RaceJudge {
 public:
  RacesOfOwner(const Describer& describer, Order& order, Causes& causes)
      : describer_(describer), order_(order), causes_(causes) {}

  bool is_reported(const Touch& a, const Touch& b) const override {
    return !reported_.empty() && reported_.contains(pair_of(a, b));
  }

  bool report_if_unordered(const Cluster& cluster, const Touch& earlier, const Touch& later) override {
    if (order_.happens_before(earlier.node, later.node)) return false;
    const auto [first, second] = *reported_.insert(pair_of(earlier, later)).first;
    causes_.add(FindingKind::kRace, {first.first, second.first}, cluster.memory.owner,
                {first.second, second.second}, [&] { return explain(cluster, earlier, later); });
    return true;
  }

 private:
  using LineAndRank = std::pair<int64_t, int32_t>;

  Finding explain(const Cluster& cluster, const Touch& earlier, const Touch& later) const {
    Finding finding = explain_race(describer_, order_, cluster, earlier, later);
    const ir::Buffer& buffer = describer_.program().buffers[cluster.memory.buffer];
    if (buffer.kind == ir::Buffer::Kind::kLocal)
      finding.notes.insert(finding.notes.end(), buffer.notes.begin(), buffer.notes.end());
    finding.provisional = buffer.order_is_provisional;
    return finding;
  }

  std::pair<LineAndRank, LineAndRank> pair_of(const Touch& a, const Touch& b) const {
    const EventGraph& graph = order_.graph();
    return std::minmax({LineAndRank{a.line, graph.rank(a.node)}, LineAndRank{b.line, graph.rank(b.node)}});
  }

  const Describer& describer_;
  Order& order_;
  Causes& causes_;
  std::set<std::pair<LineAndRank, LineAndRank>> reported_;
};

}  // namespace

void find_races(const Describer& describer, Order& order, Share share, Causes& causes) {
  for (Memories& memories : touches_by_owner(describer, share)) {
    RacesOfOwner judge(describer, order, causes);
    for (auto& entry : memories) {
      for_each_cluster(entry.second, [&](std::span<const Touch> touches) {
        try_race_candidates(describer.program(), order, {entry.first, touches}, judge);
      });
    }
  }
}

}  // namespace flowverify::check
