#pragma once

#include <map>
#include <string>

#include "check/explain/describer.h"

namespace flowverify::check {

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
