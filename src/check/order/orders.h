#pragma once

// The two orders of the memory model.
//
// The weak order is happens-before by holding back: it runs through every value that is read. A read is over
// when its agent goes on, so this is the order that a read needs. The strong order runs only through releases
// and acquires, and is what a write needs. If nothing is relaxed and no counter is contended, they are one.

#include <optional>
#include <span>

#include "check/order/fences.h"
#include "check/order/happens_before.h"
#include "check/order/sightings.h"

namespace flowverify::check {

bool has_relaxed_use(const Counters& counters);

// What is known of a run beyond its graph, if that has only some of its counters.
struct Beyond {
  std::vector<Edge> edges;  // of the weak order
  bool has_two_orders = false;
};

class Orders {
 public:
  Orders(const ir::Program& program, const EventGraph& graph, const Treatments& treatments,
         Beyond beyond = {});

  const EventGraph& graph() const { return graph_; }
  const Counters& counters() const { return counters_; }
  const Sightings& sightings() const { return sightings_; }
  bool are_one() const { return !strong_; }
  const Fences& fences() const { return *fences_; }  // only if they are not one

  Order& weak() { return weak_; }
  // It has only edges that every schedule has, so it may lack some order. True answers can be trusted.
  Order& strong() { return strong_ ? *strong_ : weak_; }

  // Whether `write` is before `later` in the strong order. False is exact: some schedule does not order the
  // two. If true is not certain, `is_in_doubt` says so from then on.
  bool is_visible(Node write, Node later);
  // Whether two nodes were ordered in the run, but by reads of counters that could have gone another way.
  // Treating all counters as contended leaves no doubt.
  bool is_in_doubt() const { return is_in_doubt_; }

  // These ask the same of the start of an event, which is before it reads or lands.
  bool is_visible_at_start(Node write, Node later);
  bool is_surely_visible_at_start(Node write, Node later);
  bool is_weakly_before_start(Node earlier, Node later);

 private:
  bool may_be_overtaken(Node write) const;

  const ir::Program& program_;
  const EventGraph& graph_;
  Counters counters_;
  Sightings sightings_;
  Order weak_;
  std::optional<Fences> fences_;
  std::optional<Order> strong_;
  std::optional<Order> strong_as_run_;  // once it is needed
  bool is_in_doubt_ = false;
};

}  // namespace flowverify::check
