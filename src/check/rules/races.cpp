#include "check/rules/races.h"

#include <algorithm>
#include <map>
#include <memory_resource>
#include <unordered_map>
#include <unordered_set>

#include "check/explain/poll_message.h"
#include "check/explain/race_message.h"
#include "check/explain/release_message.h"
#include "check/race_groups.h"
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
  RacesOfOwner(const Describer& describer, Orders& orders, const Memories& memories, Causes& causes)
      : describer_(describer), orders_(orders), causes_(causes) {
    if (!orders.graph().has(trace::Event::Kind::kPoll)) return;
    const auto is_write_of_get = [&](const Touch& touch) {
      return !touch.reads() && orders.graph().event(touch.node).kind == trace::Event::Kind::kGet;
    };
    for (const auto& [memory, touches] : memories) {
      if (std::ranges::any_of(touches, is_write_of_get)) written_by_gets_.insert(memory.buffer);
    }
  }

  bool is_excused(const Touch& a, const Touch& b) const override {
    if (race_only_across_ranks(a.mode, b.mode) && rank_of(a) == rank_of(b)) return true;
    return !reported_.empty() && reported_.contains(key_of(a, b));
  }

  Looks looks(const Cluster& cluster, const Touch& later, trace::Access::Mode earlier) const override {
    using enum trace::Access::Mode;
    // An ambiguous poll is one cause, whichever writes meet it. But its race with a get is another.
    if ((earlier == kPoll && later.mode == kWrite) || (earlier == kWrite && later.mode == kPoll)) {
      if (ambiguous_polls_.empty() || written_by_gets_.contains(cluster.memory.buffer)) return Looks::kAtAll;
      if (earlier == kPoll) return Looks::kAtBlameless;
      return ambiguous_polls_.contains(later.line) ? Looks::kAtNone : Looks::kAtAll;
    }
    if (!has_wide_race_ || !is_plain_race(earlier, later.mode)) return Looks::kAtAll;
    const auto found = rivals_.find(origin_of(cluster, later));
    return found != rivals_.end() && found->second.size() > kMostPairsApart ? Looks::kAtBlameless
                                                                            : Looks::kAtAll;
  }

  bool is_at_fault(const Cluster& cluster, const Touch& touch) const override {
    return touch.mode == trace::Access::Mode::kPoll ? ambiguous_polls_.contains(touch.line)
                                                    : rivals_.contains(origin_of(cluster, touch));
  }

  bool report_if_unordered(const Cluster& cluster, const Touch& earlier, const Touch& later) override {
    if (is_ordered(cluster.memory, earlier, later)) return false;
    reported_.insert(key_of(earlier, later));
    if (is_polled_write(earlier, later) || is_polled_write(later, earlier)) {
      const Touch& poll = earlier.reads() ? earlier : later;
      ambiguous_polls_.insert(poll.line);
      causes_.add(FindingKind::kAmbiguousWait, {poll.line}, cluster.memory.owner,
                  {cluster.memory.owner, ir::kNone}, [&] {
                    return explain_replaced_value(describer_, cluster.memory, poll,
                                                  earlier.reads() ? later : earlier);
                  });
      return true;
    }
    if (is_update_of_a_word(earlier.mode, later.mode) || is_update_of_a_word(later.mode, earlier.mode)) {
      has_mixed_atomics_ = true;
      const auto [first, second] = pair_of(earlier, later);
      causes_.add(FindingKind::kUnsupported, {first.first, second.first}, cluster.memory.owner,
                  {first.second, second.second},
                  [&] { return explain_mixed_atomics(describer_, cluster.memory, earlier, later); });
      return true;
    }
    found_.push_back({std::minmax(earlier.line, later.line), cluster, &earlier, &later});
    note_rival(origin_of(cluster, earlier), later.line);
    note_rival(origin_of(cluster, later), earlier.line);
    return true;
  }

  // Putting a race into words costs far more than finding it. So that waits until all are found, and is done
  // once for those that will be one finding.
  void add_causes() {
    std::ranges::stable_sort(found_, {}, &Found::lines);
    std::vector<std::span<const Found>> alike;
    std::vector<Races> races;
    for (auto first = found_.begin(), end = first; first != found_.end(); first = end) {
      for (races.emplace_back(); end != found_.end() && end->lines == first->lines; ++end)
        describe(*end, races.back());
      alike.emplace_back(first, end);
    }
    for (const std::vector<size_t>& group : group_races(races)) {
      const auto within_a_rank = [&](size_t member) {
        return std::ranges::all_of(
            alike[member], [&](const Found& race) { return rank_of(*race.earlier) == rank_of(*race.later); });
      };
      // No later member can replace this one's example, since only one between two ranks would.
      const size_t shown = *std::ranges::min_element(group, {}, within_a_rank);
      const auto [first, second] = pair_of(*alike[shown].front().earlier, *alike[shown].front().later);
      const std::vector<int64_t> key{first.first, second.first};
      add_occurrences(key, alike[shown]);
      for (const size_t member : group) add_occurrences(key, alike[member]).races.add(races[member]);
    }
  }

  bool has_mixed_atomics() const { return has_mixed_atomics_; }

 private:
  using LineAndRank = std::pair<int64_t, int32_t>;
  using PairKey = std::array<int64_t, 4>;

  struct Origin {
    int64_t line = 0;
    ir::BufferId buffer = 0;
    int32_t rank = 0;
    bool operator==(const Origin&) const = default;
  };

  struct Found {
    std::pair<int64_t, int64_t> lines;
    Cluster cluster;
    const Touch* earlier = nullptr;
    const Touch* later = nullptr;
  };

  int32_t rank_of(const Touch& touch) const { return orders_.graph().rank(touch.node); }
  Origin origin_of(const Cluster& cluster, const Touch& touch) const {
    return {touch.line, cluster.memory.buffer, rank_of(touch)};
  }

  void note_rival(const Origin& origin, int64_t line) {
    std::vector<int64_t>& lines = rivals_[origin];
    if (lines.size() <= kMostPairsApart && std::ranges::count(lines, line) == 0) lines.push_back(line);
    has_wide_race_ |= lines.size() > kMostPairsApart;
  }

  void describe(const Found& race, Races& races) const {
    const auto side_of = [&](const Touch& touch) {
      const ir::Location where = describer_.where(orders_.graph().ref(touch.node));
      const bool is_wide = rivals_.at(origin_of(race.cluster, touch)).size() > kMostPairsApart;
      return RacingPair::Side{{where.caller, where.file, where.line}, rank_of(touch), is_wide ? 1 : 0};
    };
    const auto [low, high] = std::minmax({race.earlier->mode, race.later->mode});
    const auto [first, second] = std::minmax({side_of(*race.earlier), side_of(*race.later)});
    races.add(
        {race.cluster.memory.buffer,
         static_cast<int32_t>(low) * static_cast<int32_t>(trace::Access::kModes) + static_cast<int32_t>(high),
         {first, second}});
  }

  Cause& add_occurrences(const std::vector<int64_t>& key, std::span<const Found> races) {
    Cause* cause = nullptr;
    for (const Found& race : races) {
      const auto [first, second] = pair_of(*race.earlier, *race.later);
      cause = &causes_.add(FindingKind::kRace, key, race.cluster.memory.owner, {first.second, second.second},
                           [&] { return explain(race.cluster, *race.earlier, *race.later); });
    }
    return *cause;
  }

  // Whether two touches in these modes can give no other finding than a race.
  static bool is_plain_race(trace::Access::Mode a, trace::Access::Mode b) {
    return a != trace::Access::Mode::kPoll && b != trace::Access::Mode::kPoll && !is_update_of_a_word(a, b) &&
           !is_update_of_a_word(b, a);
  }

  // A poll may see the write land element by element. A get, or a put that adds, is not made for that.
  bool is_polled_write(const Touch& write, const Touch& poll) const {
    return poll.mode == trace::Access::Mode::kPoll && write.mode == trace::Access::Mode::kWrite &&
           orders_.graph().event(write.node).kind != trace::Event::Kind::kGet;
  }

  // Both are atomic, so they do not race. But the word's counter has not heard of the update.
  static bool is_update_of_a_word(trace::Access::Mode update, trace::Access::Mode use) {
    using enum trace::Access::Mode;
    return (update == kAdd || update == kDeviceUpdate) && (use == kWordRead || use == kWordUpdate);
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
    return std::minmax({LineAndRank{a.line, rank_of(a)}, LineAndRank{b.line, rank_of(b)}});
  }

  PairKey key_of(const Touch& a, const Touch& b) const {
    const auto [first, second] = pair_of(a, b);
    return {first.first, first.second, second.first, second.second};
  }

  const Describer& describer_;
  Orders& orders_;
  Causes& causes_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_set<PairKey, HashOfBytes> reported_{&arena_};
  std::vector<Found> found_;
  // The lines that each has raced with, until they are many.
  std::unordered_map<Origin, std::vector<int64_t>, HashOfBytes> rivals_;
  std::unordered_set<int64_t> ambiguous_polls_;       // their lines
  std::unordered_set<ir::BufferId> written_by_gets_;  // only if the run has polls
  bool has_wide_race_ = false;
  bool has_mixed_atomics_ = false;
};

}  // namespace

bool find_races(const Describer& describer, Orders& orders, Share share, Causes& causes) {
  bool has_mixed_atomics = false;
  for (Memories& memories : touches_by_owner(describer, share)) {
    RacesOfOwner judge(describer, orders, memories, causes);
    for (auto& entry : memories) {
      for_each_cluster(entry.second, [&](std::span<const Touch> touches) {
        try_race_candidates(describer.program(), orders.strong(), {entry.first, touches}, judge);
      });
    }
    judge.add_causes();
    has_mixed_atomics |= judge.has_mixed_atomics();
  }
  return has_mixed_atomics;
}

}  // namespace flowverify::check
