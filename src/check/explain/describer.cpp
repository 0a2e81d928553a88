#include "check/explain/describer.h"

#include <fmt/core.h>

#include <algorithm>

namespace flowverify::check {
namespace {

// The first of `items`, which are in the order of their events, that belongs to this event.
template <class Item>
const Item* item_of(const Bulk<Item>& items, trace::EventId event) {
  const auto found =
      std::partition_point(items.begin(), items.end(), [&](const Item& item) { return item.event < event; });
  return found != items.end() && found->event == event ? &*found : nullptr;
}

}  // namespace

Describer::Describer(const ir::Program& program, const EventGraph& graph)
    : program_(program), graph_(graph), shapes_(program.buffers.size()) {
  for (const ir::Statement& statement : program.statements) {
    const auto* declare = std::get_if<ir::Declare>(&statement.action);
    if (declare == nullptr || !declare->shape) continue;
    if (program.buffers[declare->buffer].kind != ir::Buffer::Kind::kCounters) continue;
    std::vector<int64_t>& shape = shapes_[declare->buffer];
    shape.clear();
    for (const ir::ExprId size : *declare->shape)
      shape.push_back(program.exprs.constant_value(size).value_or(1));
  }
}

ir::Location Describer::where(EventRef event) const {
  return program_.statements[graph_.event(event).statement].where;
}

Site Describer::site(EventRef event) const {
  return site(event.rank, graph_.event(event).statement, graph_.event(event).scope);
}

Site Describer::site(int32_t rank, ir::StatementId statement, trace::ScopeId scope) const {
  return trace::site_of(program_, graph_.traces()[rank], statement, scope);
}

std::string_view Describer::noun(EventRef event) const {
  const auto& action = program_.statements[graph_.event(event).statement].action;
  if (const auto* transfer = std::get_if<ir::Transfer>(&action)) {
    return transfer->kind == ir::Transfer::Kind::kGet ? "get" : "put";
  }
  if (std::holds_alternative<ir::Signal>(action)) return "signal";
  if (std::holds_alternative<ir::Wait>(action)) return "wait";
  if (std::holds_alternative<ir::Barrier>(action)) return "barrier";
  if (std::holds_alternative<ir::Clear>(action)) return "clear";
  const trace::Trace& trace = graph_.traces()[event.rank];
  const trace::Access* const end = trace.accesses.data() + trace.accesses.size();
  const trace::Access* access = item_of(trace.accesses, event.event);
  for (; access != nullptr && access != end && access->event == event.event; ++access) {
    if (access->mode != trace::Access::Mode::kRead) return "write";
  }
  return "read";
}

std::string Describer::the(EventRef event) const {
  return fmt::format("the {} on line {}", noun(event), where(event).line);
}

std::string Describer::whose(EventRef event) const {
  const Site at = site(event);
  const std::string context = at.context.empty() ? "" : fmt::format(" ({})", at.context);
  return fmt::format("rank {}'s {} on line {}{}", at.rank, noun(event), at.line, context);
}

std::string Describer::label(EventRef event) const {
  using Kind = trace::CounterUse::Kind;
  const trace::CounterUse* use = counter_use(event);
  if (use == nullptr) return std::string(noun(event));
  const bool signals = graph_.event(event).kind == trace::Event::Kind::kSignal;
  if (use->memory.buffer == trace::kBarrierBuffer) return signals ? "enter barrier" : "leave barrier";
  const std::string name = counter(use->memory, use->index);
  if (signals) {
    return fmt::format("signal {} @ {}, {} {}", name, use->memory.owner,
                       use->kind == Kind::kSet ? "set" : "add", use->value);
  }
  if (use->kind == Kind::kSet) return "clear " + name;
  return fmt::format("wait {} {} {}{}", name, use->kind == Kind::kWaitEqual ? "==" : ">=", use->value,
                     use->reset ? ", reset" : "");
}

std::string Describer::elements(const trace::Memory& memory, Box box) const {
  return program_.buffers[memory.buffer].name + (box.empty() ? "" : trace::describe_box(box));
}

std::string Describer::counter(const trace::Memory& memory, int64_t index) const {
  if (memory.buffer == trace::kBarrierBuffer) return "the barrier";
  const std::vector<int64_t>& shape = shapes_[memory.buffer];
  std::vector<trace::Interval> box(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) box[axis] = {index % shape[axis], 1};
  return elements(memory, box);
}

const trace::CounterUse* Describer::counter_use(EventRef event) const {
  return item_of(graph_.traces()[event.rank].counter_uses, event.event);
}

std::string describe_ranks(std::vector<int32_t> ranks) {
  std::sort(ranks.begin(), ranks.end());
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", ranks[first]);
    if (last > first) text += fmt::format("{}{}", last == first + 1 ? ", " : "-", ranks[last]);
  }
  return text;
}

int DiagramBuilder::step(EventRef event) {
  if (const auto known = steps_.find({event.rank, event.event}); known != steps_.end()) return known->second;
  diagram_.steps.push_back({describer_.site(event), describer_.label(event)});
  return steps_.emplace(std::pair(event.rank, event.event), diagram_.steps.size() - 1)->second;
}

int DiagramBuilder::absent_step(Site site, std::string label) {
  const int32_t rank = site.rank;
  diagram_.steps.push_back({std::move(site), std::move(label)});
  return steps_.emplace(std::pair(rank, INT32_MAX), diagram_.steps.size() - 1)->second;
}

void DiagramBuilder::blame(int step, std::string label) {
  diagram_.steps[step].at_fault = true;
  if (!label.empty()) diagram_.steps[step].label = std::move(label);
}

void DiagramBuilder::link(int from, int to, Diagram::Link link) {
  const auto same = [&](const Diagram::Edge& edge) { return edge.from == from && edge.to == to; };
  if (from != to && std::none_of(diagram_.edges.begin(), diagram_.edges.end(), same)) {
    diagram_.edges.push_back({from, to, link});
  }
}

void DiagramBuilder::link(EventRef from, EventRef to, Diagram::Link link) {
  const int first = step(from);
  this->link(first, step(to), link);
}

Diagram DiagramBuilder::finish() const {
  Diagram sorted;
  std::vector<int> positions(diagram_.steps.size());
  for (const auto& [event, step] : steps_) {
    positions[step] = static_cast<int>(sorted.steps.size());
    sorted.steps.push_back(diagram_.steps[step]);
  }
  for (const Diagram::Edge& edge : diagram_.edges) {
    sorted.edges.push_back({positions[edge.from], positions[edge.to], edge.link});
  }
  return sorted;
}

}  // namespace flowverify::check
