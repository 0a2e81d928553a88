#include "check/order/quorum_forms.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "check/order/follows_all.h"

namespace flowverify::check {
namespace {

using Batch = std::span<const Quorum::Signal>;

constexpr int64_t kProofSteps = 4096;

// Proves kInTurn for one gate. If each signal of the next batch follows the gate, none can help to open it.
// If the gate's batch is a single signal, it is enough that they follow that signal.
bool lands_in_turn(Batch batch, const Quorum::Gate& gate, Batch next, Order& order) {
  const Node cut = batch.size() == 1 ? batch.front().node : gate.node;
  return std::ranges::all_of(next, [&](const Quorum::Signal& later) {
    return order.is_quick_to_prove(cut, later.node, kProofSteps);
  });
}

// Proves kIssuedInTurn for one gate: each signal of the next batch must follow all the nodes that the signals
// of this batch directly follow.
bool is_issued_in_turn(Batch batch, Batch next, const Chains& chains, Order& order) {
  std::vector<Node> causes;
  for (const Quorum::Signal& signal : batch) {
    const auto own = chains.predecessors(signal.node);
    causes.insert(causes.end(), own.begin(), own.end());
  }
  FollowsAll proof(std::move(causes), order);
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
