#pragma once

// The order that counters add to the traces. A quorum is the signals of one epoch, together with the gates
// that open as those signals add up. A gate that needs two of three signals follows none of them for sure,
// which no edge can say. But most quorums in real kernels have a form that edges do describe.

#include <cstdint>
#include <span>
#include <vector>

#include "check/order/chains.h"
#include "check/order/epochs.h"
#include "check/order/event_graph.h"

namespace flowverify::check {

struct Quorum {
  struct Signal {
    Node node = 0;
    int64_t weight = 0;  // a set weighs 1, since any one of them is enough
  };
  struct Gate {
    Node node = 0;
    int32_t arrived = 0;  // how many of the quorum's signals had landed when it opened in the run
    int64_t need = 0;
    bool has_spare = false;  // fewer of those would have done
  };
  // A gate's batch is the signals that arrived for it in the run, after those of the gate before.
  enum class Form : uint8_t {
    // Each gate needs just its batch, and no later signal can stand in for one of those. So the gate follows
    // its batch, and edges say everything.
    kInTurn,
    // A later signal can stand in, but only once the whole batch has been issued. So the gate follows all
    // that its batch follows, and edges say everything except which signals have landed.
    kIssuedInTurn,
    // Only counting the signals tells when a gate opens.
    kCounted,
  };
  std::span<const Signal> signals;  // in the run's order
  std::span<const Gate> gates;      // by need; waits with one need share the gate of the first
  Form form = Form::kInTurn;
  bool supposed = false;   // the form began as a guess, which `Order` proves or weakens
  bool has_reset = false;  // one of the signals is a wait that resets the counter
  bool is_barrier = false;

  bool needs_counting() const { return form != Form::kInTurn; }
  // The first gate that the signal helped to open in the run, or null.
  const Gate* gate_for(const Signal& signal) const;
};

class Quorums {
 public:
  Quorums(const EventGraph& graph, const Counters& counters, const Chains& chains);
  Quorums(const Quorums&) = delete;
  Quorums& operator=(const Quorums&) = delete;

  std::span<Quorum> all() { return quorums_; }
  std::span<const Quorum> all() const { return quorums_; }

  // The edges from gates to their waits, and to each gate from what its form says that it follows.
  Bulk<Edge> edges() const;

  // The position in `all` of the quorum that has this signal or gate, or kNone.
  int32_t quorum_of(Node node) const { return places_[node].quorum; }
  bool is_gate(Node node) const { return places_[node].is_gate; }
  const Quorum::Signal& signal(Node node) const { return signals_[places_[node].item]; }
  const Quorum::Gate& gate(Node node) const { return gates_[places_[node].item]; }

 private:
  struct Place {
    int32_t quorum = ir::kNone;
    int32_t item = 0;
    bool is_gate = false;
  };
  void add(const Epoch& epoch, std::span<const Use* const> waits);
  void serialise(const Counter& counter);

  const Chains& chains_;
  Bulk<Quorum::Signal> signals_;  // this and the next keep their capacity, so spans into them last
  Bulk<Quorum::Gate> gates_;
  Bulk<Quorum> quorums_;
  Bulk<Place> places_;
  Bulk<Edge> fixed_edges_;
};

}  // namespace flowverify::check
