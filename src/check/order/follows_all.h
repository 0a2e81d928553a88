#pragma once

#include <vector>

#include "check/order/happens_before.h"

namespace flowverify::check {

// Proves that each of many nodes follows all of many others, without testing every pair. It looks for a
// witness: one node that follows all the earlier ones and precedes the later ones, such as a sync or the gate
// of a barrier built from signals.
class FollowsAll {
 public:
  FollowsAll(std::vector<Node> earlier, Order& order);

  // False may only mean that there is no quick proof, or that `node` is itself one of the earlier nodes.
  bool holds_for(Node node);

 private:
  Node hub_before(Node node) const;
  bool follows_each(Node node);

  Order& order_;
  std::vector<Node> earlier_;  // in rising order
  Node witness_ = ir::kNone;
};

}  // namespace flowverify::check
