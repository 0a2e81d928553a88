#include "check/order/releases.h"

#include <algorithm>
#include <map>

namespace flowverify::check {
namespace {

void link_all(std::span<const Node> from, std::span<const Node> to, std::vector<Edge>& edges) {
  for (const Node source : from) {
    for (const Node target : to) edges.push_back({source, target});
  }
}

// Links the reads of one counter to its changes. The gate of a read collects what that read acquires, and
// hands it on to the gates of later reads of the same release sequence, so the edges grow only with the uses.
class CounterLinker {
 public:
  CounterLinker(const Counter& counter, const Fences& fences, std::vector<Edge>& edges)
      : counter_(counter), fences_(fences), edges_(edges), changes_(counter.changes()) {
    const auto is_elsewhere = [&](const Use& use) { return use.rank != counter.uses.front().rank; };
    reach_ = std::ranges::any_of(counter.uses, is_elsewhere) ? Reach::kSystem : Reach::kDevice;
    has_narrow_release_ = std::ranges::any_of(changes_, [&](const Use* change) {
      return !std::ranges::equal(released_by(fences, *change, reach_),
                                 released_by(fences, *change, Reach::kDevice));
    });
  }

  // The reads must come by rising version.
  void link(const Use& read, int32_t version, bool as_run) {
    if (version == 0 || acquired_at(fences_, read, Reach::kDevice).empty()) return;
    const auto sequence = [&] {
      return release_sequence(changes_, version, as_run || counter_.is_contended);
    };
    const Node gate = gate_of(read.node);
    const auto fresh = std::span(changes_).subspan(hub_version_, version - hub_version_);
    const bool continues = hub_ != ir::kNone && hub_ < gate && std::ranges::none_of(fresh, &Use::is_store);
    if (!continues || !fresh.empty()) {
      if (continues) edges_.push_back({hub_, gate});
      for (const Use* change : continues ? std::vector(fresh.begin(), fresh.end()) : sequence())
        link_all(released_by(fences_, *change, reach_), {&gate, 1}, edges_);
      hub_ = gate;
      hub_version_ = version;
    }
    const std::span<const Node> targets = acquired_at(fences_, read, reach_);
    link_all({&hub_, 1}, targets, edges_);

    // Within one rank a fence of device scope counts too.
    const std::span<const Node> near = acquired_at(fences_, read, Reach::kDevice);
    if (!has_narrow_release_ && std::ranges::equal(near, targets)) return;
    for (const Use* change : sequence()) {
      if (change->rank == read.rank) link_all(released_by(fences_, *change, Reach::kDevice), near, edges_);
    }
  }

 private:
  const Counter& counter_;
  const Fences& fences_;
  std::vector<Edge>& edges_;
  std::vector<const Use*> changes_;
  Reach reach_ = Reach::kSystem;
  bool has_narrow_release_ = false;
  Node hub_ = ir::kNone;  // the last gate that has collected anything, and the version that it stands for
  int32_t hub_version_ = 0;
};

void link_counter(const Order& weak, const Counter& counter, const Fences& fences, bool as_run,
                  std::vector<Edge>& edges) {
  const std::vector<int32_t> supposed = versions_acquired(weak, counter);
  std::vector<std::pair<int32_t, const Use*>> reads;
  for (size_t i = 0; i < counter.uses.size(); ++i) {
    const Use& use = counter.uses[i];
    if (!use.changes()) reads.emplace_back(as_run ? use.version : supposed[i], &use);
  }
  std::ranges::sort(reads, {}, [](const auto& read) { return std::pair(read.first, read.second->node); });
  CounterLinker linker(counter, fences, edges);
  for (const auto& [version, read] : reads) linker.link(*read, version, as_run);
}

// To a poll, every write is relaxed, and so is the poll.
void link_polls(const EventGraph& graph, const Sightings& sightings, const Fences& fences,
                std::vector<Edge>& edges) {
  Node linked = ir::kNone;
  for (const Seen& seen : sightings.all()) {
    const Node gate = gate_of(seen.poll.node);
    link_all(fences.before(seen.write.node, Reach::kSystem), {&gate, 1}, edges);
    if (std::exchange(linked, gate) != gate)
      link_all({&gate, 1}, fences.after(seen.poll.node, Reach::kSystem), edges);
    if (graph.rank(seen.write.node) == graph.rank(seen.poll.node)) {
      link_all(fences.before(seen.write.node, Reach::kDevice), fences.after(seen.poll.node, Reach::kDevice),
               edges);
    }
  }
}

}  // namespace

Behind changes_behind(const Order& weak, const Counter& counter, const Use& wait) {
  if (counter.is_contended) return {wait.version, wait.version};
  const Quorum::Gate* gate = weak.gate_before(wait.node);
  if (gate == nullptr) return {};
  const Quorum& quorum = weak.quorums().all()[weak.quorums().quorum_of(gate->node)];
  const int32_t before = counter.epochs[wait.opening].version;
  const int32_t through = quorum.signals[gate->arrived - 1].version + 1;
  const bool needs_all = gate->arrived == std::ssize(quorum.signals) && !gate->has_spare;
  if (!quorum.needs_counting() || needs_all) return {through, through};
  if (quorum.is_issued_one_by_one() && quorum.releases_alike) return {before, through};
  // Nothing of an epoch of sets is known, and the epoch before it is cut off.
  return {before, counter.epochs[wait.opening].sets ? 0 : before};
}

std::vector<int32_t> versions_acquired(const Order& weak, const Counter& counter) {
  std::vector<int32_t> versions(counter.uses.size());
  std::map<std::pair<int32_t, trace::AgentId>, int32_t> by_agent;  // no read is older than the agent's last
  for (const Epoch& epoch : counter.epochs) {
    for (const Use& use : epoch.uses) {
      if (use.changes()) continue;
      int32_t& version = by_agent[{use.rank, weak.graph().event(use.node).agent}];
      if (use.waits() || counter.is_contended)
        version = std::max(version, changes_behind(weak, counter, use).released);
      // Its change is in the next epoch or in this one, and so follows the epochs before that.
      if (use.source->changed())
        version = std::max(version, &use == &epoch.uses.back() ? use.version : epoch.version);
      versions[&use - counter.uses.data()] = version;
    }
  }
  return versions;
}

bool repeats_a_set(std::span<const Use* const> changes, int32_t version) {
  if (!changes[version]->is_store()) return false;
  if (version == 0) return changes[version]->level == changes[version]->source->initial;
  return changes[version - 1]->kind == Use::Kind::kSet &&
         changes[version - 1]->level == changes[version]->level;
}

std::vector<const Use*> release_sequence(std::span<const Use* const> changes, int32_t version, bool as_run) {
  std::vector<const Use*> sequence;
  for (; version > 0; --version) {
    const Use* change = changes[version - 1];
    if (!as_run && repeats_a_set(changes, version - 1)) continue;
    sequence.push_back(change);
    if (change->is_store()) break;
  }
  std::ranges::reverse(sequence);
  return sequence;
}

std::span<const Node> released_by(const Fences& fences, const Use& change, Reach reach) {
  return change.source->ordering.releases ? std::span(&change.node, 1) : fences.before(change.node, reach);
}

std::span<const Node> acquired_at(const Fences& fences, const Use& read, Reach reach) {
  return read.source->ordering.acquires ? std::span(&read.node, 1) : fences.after(read.node, reach);
}

std::vector<Edge> release_edges(const Order& weak, const Counters& counters, const Sightings& sightings,
                                const Fences& fences, bool as_run) {
  std::vector<Edge> edges;
  for (const Counter& counter : counters) {
    if (!counter.uses.empty()) link_counter(weak, counter, fences, as_run, edges);
  }
  link_polls(weak.graph(), sightings, fences, edges);
  return edges;
}

}  // namespace flowverify::check
