#pragma once

// The order that counters add to the traces. A quorum is the signals of one epoch and sign, together with the
// gates that open as those signals add up. A gate that needs two of three signals follows no particular one
// of them, and no set of edges can say that. But in most real kernels the signals come in turn, so that edges
// do describe the quorum. Its `Form` says how far they do.

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "check/order/chains.h"
#include "check/order/epochs.h"
#include "check/order/event_graph.h"

namespace flowverify::check {

struct Quorum {
  struct Signal {
    Node node = 0;
    int32_t version = 0;  // as in its Use
    int64_t weight = 0;   // the size of an add; a set weighs 1, since any one of them is enough
  };
  struct Gate {
    Node node = 0;
    int32_t arrived = 0;  // how many of the quorum's signals had landed when it opened in the run
    int64_t need = 0;
    bool has_spare = false;  // it would have opened without one of those signals
  };
  // A gate's batch is the signals that landed in the run after the previous gate opened and until this one
  // did. The forms go from strongest to weakest. A weaker form is always right too, but is slower to query.
  enum class Form : uint8_t {
    // Each gate needs all of its batch, and no later signal can land in place of one of those. So an edge
    // goes from each signal of the batch to the gate, and no counting is needed. An example is a sender that
    // waits for a reply before it signals again.
    kInTurn,
    // A later signal can land in place of one of the batch, but only once the whole batch has been issued. So
    // the gate follows whatever its batch follows, and only a question about a signal itself needs counting.
    // An example is a sender that repeats `put`, `add 1`: the k-th gate follows the k-th put, but not the
    // k-th signal, which the next can overtake.
    kIssuedInTurn,
    // Only counting the signals tells when a gate opens.
    kCounted,
  };
  std::span<const Signal> signals;  // in the run's order
  std::span<const Gate> gates;      // by rising need; waits with the same need share the first one's gate
  Form form = Form::kInTurn;
  bool supposed = false;       // the form began as a guess, which `Order` proves or weakens
  bool has_reset = false;      // one of the signals is also a wait, as a reset and a take are
  bool releases_alike = true;  // all the signals release, or none does, and they have one queue
  bool is_barrier = false;

  bool needs_counting() const { return form != Form::kInTurn; }
  // Whether each single signal, and not only each batch, is issued after the one before it.
  bool is_issued_one_by_one() const { return form == Form::kIssuedInTurn && !supposed; }
  // The first gate that the signal helped to open in the run, or null.
  const Gate* gate_for(const Signal& signal) const;

  // Calls `visit(gate, signals, landed)` with the signals that the form puts before each gate. Unless they
  // have `landed`, the gate follows only what they follow. A gate needs none of earlier batches, since its
  // own batch follows them, or at least follows their issue.
  template <class Visit>
  void for_each_gate(const Visit& visit) const {
    int32_t first = 0;
    int32_t last = 0;
    for (const Gate& gate : gates) {
      if (gate.arrived != last) first = std::exchange(last, gate.arrived);
      const auto batch = signals.subspan(first, last - first);
      const bool needs_all = last == std::ssize(signals) && !gate.has_spare;
      if (form == Form::kInTurn || needs_all) {
        visit(gate, needs_counting() ? signals : batch, true);
      } else if (form == Form::kIssuedInTurn) {
        // If the chains showed this form, each signal follows everything that the one before it follows, so
        // the last signal stands for its whole batch.
        visit(gate, is_issued_one_by_one() ? batch.last(1) : batch, false);
      }
    }
  }
};

class Quorums {
 public:
  // With no `counters`, there is no quorum.
  Quorums(const EventGraph& graph, const Counters* counters, const Chains& chains);
  Quorums(const Quorums&) = delete;
  Quorums& operator=(const Quorums&) = delete;

  std::span<Quorum> all() { return quorums_; }
  std::span<const Quorum> all() const { return quorums_; }

  // The edges from gates to their waits, and to each gate from what its form says that it follows.
  Bulk<Edge> edges() const;

  // The position in `all` of the quorum that has this signal or gate, or kNone.
  int32_t quorum_of(Node node) const { return memberships_[node].quorum; }
  bool is_gate(Node node) const { return memberships_[node].is_gate; }
  const Quorum::Signal& signal(Node node) const { return signals_[memberships_[node].item]; }
  const Quorum::Gate& gate(Node node) const { return gates_[memberships_[node].item]; }

 private:
  struct Membership {
    int32_t quorum = ir::kNone;
    int32_t item = 0;
    bool is_gate = false;
  };
  void add(const EventGraph& graph, const Epoch& epoch, std::span<const Use* const> waits);
  void serialise(const Counter& counter);

  const Chains& chains_;
  // `signals_` and `gates_` never grow past the capacity reserved at the start, so spans into them stay
  // valid.
  Bulk<Quorum::Signal> signals_;
  Bulk<Quorum::Gate> gates_;
  Bulk<Quorum> quorums_;
  Bulk<Membership> memberships_;
  Bulk<Edge> fixed_edges_;
};

}  // namespace flowverify::check
