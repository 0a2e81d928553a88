#pragma once

// The order between ranks. A quorum is the signals of one epoch, and the gates that open as they add up.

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
  enum class Form : uint8_t {
    kPlain,     // each gate needs just the signals that opened it in the run, so edges say all
    kSupposed,  // the same, if no later signal can stand in for one of those; `Order` finds out
    kNested,    // each signal follows all that the one before it follows, so edges say all but which have
                // landed
    kCounted,   // only counting tells when a gate opens
  };
  std::span<const Signal> signals;  // in the run's order
  std::span<const Gate> gates;      // by need; waits with one need share the gate of the first
  Form form = Form::kPlain;

  bool needs_counting() const { return form == Form::kNested || form == Form::kCounted; }
};

class Quorums {
 public:
  Quorums(const EventGraph& graph, const Counters& counters, const Chains& chains);
  Quorums(const Quorums&) = delete;
  Quorums& operator=(const Quorums&) = delete;

  std::span<Quorum> all() { return quorums_; }
  std::span<const Quorum> all() const { return quorums_; }

  // From gates to their waits, and to each gate from what it surely follows.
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
