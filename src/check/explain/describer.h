#pragma once

// The words for events, as a program's author knows them.

#include <compare>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/finding.h"
#include "check/order/epochs.h"
#include "check/order/event_graph.h"
#include "ir/program.h"
#include "trace/scopes.h"

namespace flowverify::check {

using trace::Box;

// "rank 1", or "rank 1 (agent block = 3)".
std::string name_of_agent(const Site& site);

// "line 11", or "line 11 of rings.fv" if it is imported.
std::string name_of_line(const ir::Program& program, ir::Location where);

// "signal", "fetch_add", "memory_fence". It is empty for a statement that only computes or steers.
std::string_view noun_of(const ir::Action& action);
// "read", "overwrite"
std::string_view verb_for(trace::Access::Mode mode);
// "reading", "writing"
std::string_view participle_for(trace::Access::Mode mode);

class Describer {
 public:
  Describer(const ir::Program& program, const EventGraph& graph);

  const ir::Program& program() const { return program_; }
  const EventGraph& graph() const { return graph_; }

  // A statement that computes both reads and writes. This describer names `event` for its read.
  Describer about_read(EventRef event) const;

  ir::StatementId statement(EventRef event) const { return graph_.event(event).statement; }
  ir::Location where(EventRef event) const;
  Site site(EventRef event) const;
  Site site(int32_t rank, ir::StatementId statement, trace::ScopeId scope) const;

  // The launch, loop iterations, agents and calls around an event, outermost first.
  std::vector<trace::Scope> scopes_around(EventRef event) const;
  bool is_agent(const trace::Scope& scope) const;
  int64_t launch_of(EventRef event) const {
    return trace::launch_of(graph_.traces()[event.rank], graph_.event(event).scope);
  }
  // How the iterations of two events compare, in the launches and loops that are around both.
  std::strong_ordering compare_iterations(EventRef a, EventRef b) const;
  // "launch 0's" or "an earlier iteration's", if `event` belongs to an earlier one than `now`. Else it is
  // empty.
  std::string earlier_round(EventRef event, EventRef now) const;
  // Whether two events are on one rank, and not in agents that run side by side.
  bool in_one_thread(EventRef a, EventRef b) const;
  ir::Threads threads_of(EventRef event) const;

  std::string who(EventRef event) const { return name_of_agent(site(event)); }
  std::string_view noun(EventRef event) const;  // "put", "wait", "read"
  std::string line(EventRef event) const;       // "line 11", or "line 11 (peer = 0)" if it was unrolled
  std::string line(ir::Location where) const;   // with "(called from line 20)" if several calls lead there
  std::string the(EventRef event) const;        // "the put on line 11"
  std::string whose(EventRef event) const;      // "rank 1's put on line 11 (peer = 0)"
  std::string label(EventRef event) const;      // "wait arrived[1] >= 1"

  std::string elements(const trace::Memory& memory, Box box) const;       // "inbox[1, 0:8]"
  std::string counter(const trace::Memory& memory, int64_t index) const;  // "arrived[1]"
  std::string condition(const Use& wait) const;                           // "arrived[1] >= 2"
  int64_t writes_of(EventRef event) const;  // how many of its accesses change elements

  // These two are for windows and counters.
  const std::vector<int64_t>& shape_of(ir::BufferId buffer) const { return (*windows_)[buffer].shape; }
  bool starts_unwritten(ir::BufferId buffer) const { return (*windows_)[buffer].starts_unwritten; }

 private:
  struct Window {
    std::vector<int64_t> shape;
    bool starts_unwritten = false;
  };

  // "called from line 20", with as many of the calls as tell this one from the others that lead to its line.
  std::string which_call(ir::Location where) const;

  const ir::Program& program_;
  const EventGraph& graph_;
  std::shared_ptr<std::vector<Window>> windows_;  // by buffer; shared, since `about_read` copies a describer
  std::optional<EventRef> read_;
  // For each file and line in a function, the calls that lead there. It is filled in on first use.
  std::shared_ptr<std::map<std::pair<int32_t, int32_t>, std::set<int32_t>>> calls_;
};

// "rank 3", or "ranks 0-2, 5". There is at least one.
std::string describe_ranks(std::vector<int32_t> ranks);

}  // namespace flowverify::check
