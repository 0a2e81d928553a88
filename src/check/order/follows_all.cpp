#include "check/order/follows_all.h"

#include <algorithm>
#include <utility>

#include "base/sorted.h"

namespace flowverify::check {
namespace {

constexpr int64_t kStepsForPair = 4096;
constexpr int kWitnessDistance = 16;

}  // namespace

FollowsAll::FollowsAll(std::vector<Node> earlier, Order& order)
    : order_(order), earlier_(std::move(earlier)) {
  sort_without_repeats(earlier_);
}

bool FollowsAll::holds_for(Node node) {
  if (earlier_.empty() ||
      (witness_ != ir::kNone && order_.is_quick_to_prove(witness_, node, kWitnessDistance)))
    return true;
  if (const Node hub = hub_before(node); follows_each(hub)) {
    witness_ = hub;
    return true;
  }
  return follows_each(node);
}

// A likely witness: of the few nodes just before `node`, the one at which most edges meet.
Node FollowsAll::hub_before(Node node) const {
  std::vector<Node> near{node};
  for (size_t i = 0; i < near.size() && i < kWitnessDistance; ++i) {
    const auto before = order_.predecessors(near[i]);
    if (before.size() >= earlier_.size()) return near[i];
    if (before.size() < kWitnessDistance) near.insert(near.end(), before.rbegin(), before.rend());
  }
  return std::ranges::max(near, {}, [&](Node one) { return order_.predecessors(one).size(); });
}

bool FollowsAll::follows_each(Node node) {
  return std::ranges::includes(order_.predecessors(node), earlier_) ||
         std::ranges::all_of(earlier_, [&](Node one) {
           return one != node && order_.is_quick_to_prove(one, node, kStepsForPair);
         });
}

}  // namespace flowverify::check
