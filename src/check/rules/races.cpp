#include "check/rules/races.h"

#include <algorithm>
#include <map>
#include <set>

#include "check/explain/poll_message.h"
#include "check/explain/race_message.h"
#include "check/explain/release_message.h"
#include "check/rules/polls.h"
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
  RacesOfOwner(const Describer& describer, Orders& orders, Causes& causes)
      : describer_(describer), orders_(orders), causes_(causes) {}

  bool is_excused(const Touch& a, const Touch& b) const override {
    const EventGraph& graph = orders_.graph();
    if (race_only_across_ranks(a.mode, b.mode) && graph.rank(a.node) == graph.rank(b.node)) return true;
    return !reported_.empty() && reported_.contains(pair_of(a, b));
  }

  bool report_if_unordered(const Cluster& cluster, const Touch& earlier, const Touch& later) override {
    if (is_ordered(cluster.memory, earlier, later)) return false;
    const auto [first, second] = *reported_.insert(pair_of(earlier, later)).first;
    if (is_polled_write(earlier, later) || is_polled_write(later, earlier)) {
      const Touch& poll = earlier.reads() ? earlier : later;
      causes_.add(FindingKind::kAmbiguousWait, {poll.line}, cluster.memory.owner,
                  {cluster.memory.owner, ir::kNone}, [&] {
                    return explain_replaced_value(describer_, cluster.memory, poll,
                                                  earlier.reads() ? later : earlier);
                  });
      return true;
    }
    if (is_update_of_a_word(earlier, later) || is_update_of_a_word(later, earlier)) {
      has_mixed_atomics_ = true;
      causes_.add(FindingKind::kUnsupported, {first.first, second.first}, cluster.memory.owner,
                  {first.second, second.second},
                  [&] { return explain_mixed_atomics(describer_, cluster.memory, earlier, later); });
      return true;
    }
    causes_.add(FindingKind::kRace, {first.first, second.first}, cluster.memory.owner,
                {first.second, second.second}, [&] { return explain(cluster, earlier, later); });
    return true;
  }

  bool has_mixed_atomics() const { return has_mixed_atomics_; }

 private:
  using LineAndRank = std::pair<int64_t, int32_t>;

  // A poll may see the write land element by element. A get, or a put that adds, is not made for that.
  bool is_polled_write(const Touch& write, const Touch& poll) const {
    return poll.mode == trace::Access::Mode::kPoll && write.mode == trace::Access::Mode::kWrite &&
           orders_.graph().event(write.node).kind != trace::Event::Kind::kGet;
  }

  // Both are atomic, so they do not race. But the word's counter has not heard of the update.
  static bool is_update_of_a_word(const Touch& update, const Touch& use) {
    using enum trace::Access::Mode;
    return (update.mode == kAdd || update.mode == kDeviceUpdate) &&
           (use.mode == kWordRead || use.mode == kWordUpdate);
  }

  bool is_ordered(const trace::Memory& memory, const Touch& earlier, const Touch& later) const {
    if (orders_.are_one()) return orders_.weak().happens_before(earlier.node, later.node);
    // Whether the poll could have finished on another of the earlier writes is for `check_polls` to say.
    if (is_polled_write(earlier, later)) return landed_before(orders_.graph(), earlier, later);
    if (earlier.reads()) {
      return orders_.weak().happens_before(earlier.node, later.node) ||
             is_source_freed_by_polls(describer_, orders_, earlier.node, later.node);
    }
    const auto is_seen = [&](bool or_replaced) {
      return earlier.mode == trace::Access::Mode::kWrite &&
             is_seen_by_polls(describer_, orders_, memory, earlier, later, or_replaced);
    };
    return is_seen(false) || orders_.strong().happens_before(earlier.node, later.node) || is_seen(true) ||
           orders_.is_visible(earlier.node, later.node);
  }

  Explanation explain(const Cluster& cluster, const Touch& earlier, const Touch& later) const {
    if (race_only_across_ranks(earlier.mode, later.mode))
      return explain_narrow_update(describer_, cluster.memory, earlier, later);
    const Touch& read = earlier.reads() ? earlier : later;
    const Describer describer =
        read.reads() ? describer_.about_read(orders_.graph().ref(read.node)) : describer_;
    Explanation explanation = !orders_.are_one() && orders_.weak().happens_before(earlier.node, later.node)
                                  ? explain_unreleased(describer, orders_, cluster.memory, earlier, later)
                                  : explain_race(describer, orders_.weak(), cluster, earlier, later);
    Finding& finding = explanation.finding;
    const ir::Buffer& buffer = describer_.program().buffers[cluster.memory.buffer];
    if (buffer.kind == ir::Buffer::Kind::kLocal)
      finding.notes.insert(finding.notes.end(), buffer.notes.begin(), buffer.notes.end());
    finding.provisional = buffer.order_is_provisional;
    return explanation;
  }

  std::pair<LineAndRank, LineAndRank> pair_of(const Touch& a, const Touch& b) const {
    const EventGraph& graph = orders_.graph();
    return std::minmax({LineAndRank{a.line, graph.rank(a.node)}, LineAndRank{b.line, graph.rank(b.node)}});
  }

  const Describer& describer_;
  Orders& orders_;
  Causes& causes_;
  std::set<std::pair<LineAndRank, LineAndRank>> reported_;
  bool has_mixed_atomics_ = false;
};

}  // namespace

bool find_races(const Describer& describer, Orders& orders, Share share, Causes& causes) {
  bool has_mixed_atomics = false;
  for (Memories& memories : touches_by_owner(describer, share)) {
    RacesOfOwner judge(describer, orders, causes);
    for (auto& entry : memories) {
      for_each_cluster(entry.second, [&](std::span<const Touch> touches) {
        try_race_candidates(describer.program(), orders.strong(), {entry.first, touches}, judge);
      });
    }
    has_mixed_atomics |= judge.has_mixed_atomics();
  }
  return has_mixed_atomics;
}

}  // namespace flowverify::check
