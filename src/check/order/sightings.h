#pragma once

// The writes that polls have seen. Exactly one write may be able to finish each element of a poll, so these
// are the same on every schedule, unless `check_polls` reports an ambiguous wait.

#include <map>
#include <span>
#include <vector>

#include "check/order/event_graph.h"

namespace flowverify::check {

// An access to a window, by its event.
struct WindowAccess {
  EventRef event;
  Node node = ir::kNone;
  trace::Memory memory;
  trace::Box box;
};

WindowAccess access_at(const EventGraph& graph, int32_t rank, int32_t access);

struct Seen {
  WindowAccess write;
  WindowAccess poll;
  int32_t turn = 0;         // of the write, as in a trace::Store
  bool is_partial = false;  // as in trace::Sighting::Kind::kPartlySeen
};

class Sightings {
 public:
  explicit Sightings(const EventGraph& graph);

  std::span<const Seen> all() const { return all_; }  // of finished polls, by window and then poll
  std::span<const Seen> in(const trace::Memory& window) const;
  std::span<const Seen* const> of_write(Node write) const;

  // A poll follows all that the writes which it saw had to wait for. It does not follow those writes
  // themselves, since their other elements may land later.
  std::vector<Edge> edges() const;

 private:
  const EventGraph& graph_;
  std::vector<Seen> all_;
  std::map<Node, std::vector<const Seen*>> by_write_;
};

// Whether the event only reads the source of the put whose event comes next.
bool reads_for_put(const trace::Event& event);

}  // namespace flowverify::check
