#include "generator.h"

#include <algorithm>
#include <numeric>

#include "draft.h"
#include "idioms.h"

namespace flowverify::judge {
namespace {

// The ranks in a random order, cut into one or two parts.
std::vector<std::vector<int>> draw_teams(Draft& draft, int ranks) {
  std::vector<int> order(ranks);
  std::iota(order.begin(), order.end(), 0);
  for (int i = 1; i < ranks; ++i) std::swap(order[i], order[draft.pick(i + 1)]);
  const auto cut = order.begin() + 2 + draft.pick(ranks - 1);
  if (cut == order.end()) return {order};
  return {{order.begin(), cut}, {cut, order.end()}};
}

// A wait on a counter that only grows must ask for more in each launch.
void grow_waits_with_launches(Draft& draft) {
  for (const Actor& actor : draft.cast) {
    for (Block* block : blocks_in(*actor.block)) {
      for (Op& op : *block) {
        const Counter counter{actor.rank, op.team, op.index};
        if (is_wait(op.kind) && !draft.lowered.contains(counter)) op.value.per_launch = draft.levels[counter];
      }
    }
  }
}

void mutate(Draft& draft) {
  const Actor actor = draft.anyone();
  std::vector<std::pair<Block*, int>> places;
  for (Block* block : blocks_in(*actor.block)) {
    for (int at = 0; at < std::ssize(*block); ++at) {
      if (!has_body((*block)[at].kind)) places.emplace_back(block, at);
    }
  }
  if (places.empty()) return;
  const auto [block, at] = draft.one_of(places);
  Op& op = (*block)[at];
  const bool uses_mail = op.kind == Op::Kind::kMail || op.kind == Op::Kind::kLoad;
  const Protocol& protocol = draft.result.protocol;
  switch (draft.pick(9)) {
    case 0:
    case 1: block->erase(block->begin() + at); break;
    case 2: std::swap(op, (*block)[std::max(at - 1, 0)]); break;
    case 3:
      op.value.constant = uses_mail ? draft.pick(kMailValues) : op.value.constant + 2 * draft.pick(2) - 1;
      break;
    case 4: op.index = draft.pick(uses_mail ? kMailSlots : kCounters); break;
    case 5: op.peer = draft.pick(peers_of(protocol, actor.rank, op.team).size()); break;
    case 6: op.patch = draft.any_patch(); break;
    case 7:
      if (op.team && op.peer.variable == kNoId) op.team = false;
      if (op.kind == Op::Kind::kQuiet && !protocol.dataflow) op.kind = Op::Kind::kFence;
      if (is_put(op.kind) && !protocol.dataflow) op.async = true;
      op.after.clear();
      op.after_tensor = Memory::kFresh;
      break;
    default:
      Block inserted;
      stray(draft, {actor.rank, &inserted});
      block->insert(block->begin() + at, inserted.begin(), inserted.end());
  }
}

// Each protocol that has one op or one launch fewer.
std::vector<Protocol> smaller_than(Protocol protocol) {
  std::vector<Protocol> smaller;
  if (protocol.launches > 1) --smaller.emplace_back(protocol).launches;
  for (size_t rank = 0; rank < protocol.ranks.size(); ++rank) {
    const std::vector<Block*> blocks = blocks_in(protocol.ranks[rank]);
    for (size_t nth = 0; nth < blocks.size(); ++nth) {
      for (int at = 0; at < std::ssize(*blocks[nth]); ++at) {
        Protocol& copy = smaller.emplace_back(protocol);
        Block& block = *blocks_in(copy.ranks[rank])[nth];
        block.erase(block.begin() + at);
        drop_dangling_names(copy);
      }
    }
  }
  return smaller;
}

}  // namespace

Generated generate(uint32_t seed) {
  Draft draft(seed);
  Protocol& protocol = draft.result.protocol;
  const int ranks = 2 + draft.pick(kMostRanks - 1);
  protocol.ranks.resize(ranks);
  protocol.dataflow = draft.one_in(4);
  if (draft.one_in(4)) protocol.teams = draw_teams(draft, ranks);
  for (int rank = 0; rank < ranks; ++rank) draft.cast.push_back({rank, &protocol.ranks[rank]});

  for (int left = 1 + draft.pick(4); left > 0 && draft.size() < 14; --left) add_idiom(draft);
  if (draft.size() <= 12 && draft.one_in(4)) {
    protocol.launches = 2;
    if (draft.one_in(2)) barrier(draft);
  }
  if (protocol.launches > 1 && !draft.one_in(8)) grow_waits_with_launches(draft);
  for (int left = draft.pick(4) - 1; left > 0; --left) mutate(draft);
  drop_dangling_names(protocol);
  return std::move(draft.result);
}

Protocol shrink(Protocol protocol, const std::function<bool(Protocol)>& still_fails) {
  for (;;) {
    const std::vector<Protocol> smaller = smaller_than(protocol);
    const auto failing = std::ranges::find_if(smaller, still_fails);
    if (failing == smaller.end()) return protocol;
    protocol = *failing;
  }
}

}  // namespace flowverify::judge
