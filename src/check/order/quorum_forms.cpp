#include "check/order/quorum_forms.h"

#include <algorithm>
#include <vector>

namespace flowverify::check {
namespace {

using Batch = std::span<const Quorum::Signal>;

constexpr int64_t kProofSteps = 4096;
constexpr int kWitnessDistance = 16;

// Proves kInTurn for one gate. If each signal of the next batch follows the gate, none can help to open it.
// If the gate's batch is a single signal, it is enough that they follow that signal.
bool lands_in_turn(Batch batch, const Quorum::Gate& gate, Batch next, Order& order) {
  const Node cut = batch.size() == 1 ? batch.front().node : gate.node;
  return std::ranges::all_of(next, [&](const Quorum::Signal& later) {
    return order.is_quick_to_prove(cut, later.node, kProofSteps);
  });
}

// Proves kIssuedInTurn for one gate: each signal of the next batch must follow the causes of this batch,
// which are the nodes that its signals directly follow. Testing every pair would cost too much. So it looks
// for a witness, which is one node that follows all the causes and precedes the signal, such as a sync or the
// gate of a barrier built from signals.
class IssueProof {
 public:
  IssueProof(Batch batch, const Chains& chains, Order& order) : order_(order) {
    for (const Quorum::Signal& signal : batch) {
      const auto own = chains.predecessors(signal.node);
      causes_.insert(causes_.end(), own.begin(), own.end());
    }
    std::ranges::sort(causes_);
    causes_.erase(std::unique(causes_.begin(), causes_.end()), causes_.end());
  }

  bool holds_for(Node signal) {
    if (causes_.empty() ||
        (witness_ != ir::kNone && order_.is_quick_to_prove(witness_, signal, kWitnessDistance)))
      return true;
    if (const Node hub = hub_before(signal); follows_all(hub)) {
      witness_ = hub;
      return true;
    }
    return follows_all(signal);
  }

 private:
  // A likely witness: of the few nodes just before `signal`, the one at which most edges meet.
  Node hub_before(Node signal) const {
    std::vector<Node> near{signal};
    for (size_t i = 0; i < near.size() && i < kWitnessDistance; ++i) {
      const auto earlier = order_.predecessors(near[i]);
      if (earlier.size() >= causes_.size()) return near[i];
      if (earlier.size() < kWitnessDistance) near.insert(near.end(), earlier.rbegin(), earlier.rend());
    }
    return std::ranges::max(near, {}, [&](Node node) { return order_.predecessors(node).size(); });
  }

  bool follows_all(Node node) {
    return std::ranges::includes(order_.predecessors(node), causes_) ||
           std::ranges::all_of(causes_, [&](Node cause) {
             return cause != node && order_.is_quick_to_prove(cause, node, kProofSteps);
           });
  }

  Order& order_;
  std::vector<Node> causes_;
  Node witness_ = ir::kNone;
};

bool is_issued_in_turn(Batch batch, Batch next, const Chains& chains, Order& order) {
  IssueProof proof(batch, chains, order);
  return std::ranges::all_of(next, [&](const Quorum::Signal& later) { return proof.holds_for(later.node); });
}

}  // namespace

bool has_its_form(const Quorum& quorum, const Chains& chains, Order& order) {
  int32_t first = 0;
  for (size_t i = 0; i < quorum.gates.size(); ++i) {
    const Quorum::Gate& gate = quorum.gates[i];
    const int64_t end =
        i + 1 < quorum.gates.size() ? quorum.gates[i + 1].arrived : std::ssize(quorum.signals);
    if (end == gate.arrived) continue;
    const Batch batch = quorum.signals.subspan(first, gate.arrived - first);
    const Batch next = quorum.signals.subspan(gate.arrived, end - gate.arrived);
    const bool holds = quorum.form == Quorum::Form::kInTurn ? lands_in_turn(batch, gate, next, order)
                                                            : is_issued_in_turn(batch, next, chains, order);
    if (!holds) return false;
    first = gate.arrived;
  }
  return true;
}

}  // namespace flowverify::check
