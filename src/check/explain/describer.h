#pragma once

// The words and pictures for events, as a program's author knows them.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/finding.h"
#include "check/order/event_graph.h"
#include "check/rules/boxes.h"
#include "ir/program.h"

namespace flowverify::check {

class Describer {
 public:
  Describer(const ir::Program& program, const EventGraph& graph);

  const ir::Program& program() const { return program_; }
  const EventGraph& graph() const { return graph_; }

  ir::Location where(EventRef event) const;
  Site site(EventRef event) const;
  Site site(int32_t rank, ir::StatementId statement, trace::ScopeId scope) const;

  std::string_view noun(EventRef event) const;  // "put", "wait", "read"
  std::string the(EventRef event) const;        // "the put on line 11"
  std::string whose(EventRef event) const;      // "rank 1's put on line 11 (peer = 0)"
  std::string label(EventRef event) const;      // "wait arrived[1] >= 1"

  std::string elements(const trace::Memory& memory, Box box) const;       // "inbox[1, 0:8]"
  std::string counter(const trace::Memory& memory, int64_t index) const;  // "arrived[1]"
  const trace::CounterUse* counter_use(EventRef event) const;
  const std::vector<int64_t>& counter_shape(ir::BufferId buffer) const { return shapes_[buffer]; }

 private:
  const ir::Program& program_;
  const EventGraph& graph_;
  std::vector<std::vector<int64_t>> shapes_;  // of each buffer of counters
};

// "rank 3", or "ranks 0-2, 5". There is at least one.
std::string describe_ranks(std::vector<int32_t> ranks);

// Builds a diagram from events named in any order.
class DiagramBuilder {
 public:
  explicit DiagramBuilder(const Describer& describer) : describer_(describer) {}

  int step(EventRef event);
  // Something that has no event, drawn after its rank's events.
  int absent_step(Site site, std::string label);
  void blame(int step, std::string label = {});
  void link(int from, int to, Diagram::Link link);
  void link(EventRef from, EventRef to, Diagram::Link link);

  Diagram finish() const;

 private:
  const Describer& describer_;
  Diagram diagram_;
  std::multimap<std::pair<int32_t, trace::EventId>, int> steps_;
};

}  // namespace flowverify::check
