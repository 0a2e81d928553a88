#include "check/rules/races.h"

#include <algorithm>
#include <map>
#include <set>

#include "check/rules/race_candidates.h"

namespace flowverify::check {
namespace {

using Memories = std::map<trace::Memory, Bulk<Touch>>;

std::vector<Memories> touches_by_owner(const EventGraph& graph, Share share) {
  std::vector<Memories> owners(graph.traces().size());
  for (int32_t rank = 0; rank < std::ssize(owners); ++rank) {
    const trace::Trace& trace = graph.traces()[rank];
    for (const trace::Access& access : trace.accesses) {
      const Node node = graph.node({rank, access.event});
      if (node == ir::kNone || !share.has(access.memory.owner)) continue;
      owners[access.memory.owner][access.memory].push_back({node, access.mode, trace.box(access)});
    }
  }
  return owners;
}

template <class Key>
void sort_by(std::span<Touch> touches, const Key& key) {
  const auto less = [&](const Touch& a, const Touch& b) { return key(a) < key(b); };
  if (!std::is_sorted(touches.begin(), touches.end(), less))
    std::stable_sort(touches.begin(), touches.end(), less);
}

// The races on one rank's memories. Owners are kept apart, or the result would depend on the shares.
class RaceSearch {
 public:
  RaceSearch(const Describer& describer, Order& order, Causes& causes)
      : describer_(describer), order_(order), causes_(causes) {}

  // Cuts the touches apart wherever none crosses, along each axis from `axis` on.
  void search(const trace::Memory& memory, std::span<Touch> touches, size_t axis) {
    const auto conflicts = [&](const Touch& touch) { return conflict(touch.mode, touches.front().mode); };
    if (std::none_of(touches.begin() + 1, touches.end(), conflicts)) return;
    if (axis == touches.front().box.size() || touches.size() == 2) {
      sort_by(touches, [](const Touch& touch) { return touch.node; });
      return search({memory, touches});
    }
    sort_by(touches, [&](const Touch& touch) { return touch.box[axis].offset; });
    for (size_t first = 0, end = 0; first < touches.size(); first = end) {
      int64_t reach = touches[first].box[axis].offset;
      for (; end < touches.size() && touches[end].box[axis].offset <= reach; ++end) {
        reach = std::max(reach, last_of(touches[end].box[axis]));
      }
      search(memory, touches.subspan(first, end - first), axis + 1);
    }
  }

 private:
  using LineAndRank = std::pair<int64_t, int32_t>;

  LineAndRank line_and_rank(const Touch& touch) const {
    const EventRef event = order_.graph().ref(touch.node);
    return {line_key(describer_.where(event)), event.rank};
  }

  void search(const Cluster& cluster) {
    compare_rivals(describer_, order_, cluster.touches,
                   [this, &cluster](const Touch& earlier, const Touch& later) {
                     return races(cluster, earlier, later);
                   });
  }

  // Also true, to save a long search, where these lines on these ranks are already known to race.
  bool races(const Cluster& cluster, const Touch& earlier, const Touch& later) {
    constexpr int64_t kShortSearch = 64;
    if (order_.has_path(earlier.node, later.node, kShortSearch)) return false;
    const std::pair<LineAndRank, LineAndRank> pair =
        std::minmax({line_and_rank(earlier), line_and_rank(later)});
    if (reported_.contains(pair)) return true;
    if (order_.happens_before(earlier.node, later.node)) return false;
    reported_.insert(pair);
    causes_.add(FindingKind::kRace, {pair.first.first, pair.second.first}, cluster.memory.owner,
                {pair.first.second, pair.second.second},
                [&] { return explain_race(describer_, order_, cluster, earlier, later); });
    return true;
  }

  const Describer& describer_;
  Order& order_;
  Causes& causes_;
  std::set<std::pair<LineAndRank, LineAndRank>> reported_;
};

}  // namespace

void find_races(const Describer& describer, Order& order, Share share, Causes& causes) {
  for (Memories& memories : touches_by_owner(order.graph(), share)) {
    RaceSearch search(describer, order, causes);
    for (auto& [memory, touches] : memories) search.search(memory, touches, 0);
  }
}

}  // namespace flowverify::check
