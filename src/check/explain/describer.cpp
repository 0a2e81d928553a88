#include "check/explain/describer.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/sorted.h"

namespace flowverify::check {

std::string name_of_agent(const Site& site) {
  return site.agent.empty() ? fmt::format("rank {}", site.rank)
                            : fmt::format("rank {} (agent {})", site.rank, site.agent);
}

std::string name_of_line(const ir::Program& program, ir::Location where) {
  if (where.file == 0) return fmt::format("line {}", where.line);
  return fmt::format("line {} of {}", where.line,
                     std::filesystem::path(program.files[where.file]).filename().string());
}

std::string_view noun_of(const ir::Action& action) {
  if (const auto* transfer = std::get_if<ir::Transfer>(&action))
    return transfer->kind == ir::Transfer::Kind::kGet ? "get" : "put";
  if (const auto* wait = std::get_if<ir::Wait>(&action)) return wait->any ? "wait_any" : "wait";
  if (const auto* atomic = std::get_if<ir::Atomic>(&action))
    return atomic->word && atomic->word->timing != ir::Word::Timing::kAtOnce ? "signal"
                                                                             : ir::atomic_name(atomic->kind);
  if (std::holds_alternative<ir::Signal>(action)) return "signal";
  if (std::holds_alternative<ir::Barrier>(action)) return "barrier";
  if (std::holds_alternative<ir::Clear>(action)) return "clear";
  if (std::holds_alternative<ir::Poll>(action)) return "poll";
  if (std::holds_alternative<ir::MemoryFence>(action)) return "memory_fence";
  if (std::holds_alternative<ir::Load>(action)) return std::get<ir::Load>(action).until ? "poll" : "load";
  if (const auto* store = std::get_if<ir::Store>(&action))
    return store->combine == ir::Store::Combine::kReplace ? "store" : "atomic update";
  if (std::holds_alternative<ir::Copy>(action)) return "transfer";
  return "";
}

std::string_view verb_for(trace::Access::Mode mode) {
  constexpr std::array kVerbs{"read", "overwrite", "add to", "update", "update",
                              "poll", "update",    "read",   "update", "overwrite"};
  static_assert(kVerbs.size() == trace::Access::kModes);
  return kVerbs[static_cast<size_t>(mode)];
}

std::string_view participle_for(trace::Access::Mode mode) {
  constexpr std::array kParticiples{"reading", "writing",  "adding to", "updating", "updating",
                                    "polling", "updating", "reading",   "updating", "writing"};
  static_assert(kParticiples.size() == trace::Access::kModes);
  return kParticiples[static_cast<size_t>(mode)];
}

Describer::Describer(const ir::Program& program, const EventGraph& graph)
    : program_(program),
      graph_(graph),
      windows_(std::make_shared<std::vector<Window>>(program.buffers.size())),
      calls_(std::make_shared<decltype(calls_)::element_type>()) {
  for (const ir::Statement& statement : program.statements) {
    const auto* declare = std::get_if<ir::Declare>(&statement.action);
    if (declare == nullptr || !declare->shape) continue;
    if (program.buffers[declare->buffer].kind == ir::Buffer::Kind::kLocal) continue;
    auto& [shape, starts_unwritten] = (*windows_)[declare->buffer];
    starts_unwritten = !declare->fill;
    shape.clear();
    for (const ir::ExprId size : *declare->shape)
      shape.push_back(program.exprs.constant_value(size).value_or(1));
  }
}

Describer Describer::about_read(EventRef event) const {
  Describer describer = *this;
  describer.read_ = event;
  return describer;
}

ir::Location Describer::where(EventRef event) const {
  const ir::StatementId statement = graph_.event(event).statement;
  return statement == ir::kNone ? ir::Location{} : program_.statements[statement].where;
}

Site Describer::site(EventRef event) const {
  return site(event.rank, graph_.event(event).statement, graph_.event(event).scope);
}

Site Describer::site(int32_t rank, ir::StatementId statement, trace::ScopeId scope) const {
  return trace::site_of(program_, graph_.traces()[rank], statement, scope);
}

std::vector<trace::Scope> Describer::scopes_around(EventRef event) const {
  const trace::Trace& trace = graph_.traces()[event.rank];
  std::vector<trace::Scope> scopes;
  for (auto id = graph_.event(event).scope; id != ir::kNone; id = trace.scopes[id].parent)
    scopes.push_back(trace.scopes[id]);
  std::ranges::reverse(scopes);
  return scopes;
}

bool Describer::is_agent(const trace::Scope& scope) const {
  return scope.statement != ir::kNone &&
         std::holds_alternative<ir::Parallel>(program_.statements[scope.statement].action);
}

std::strong_ordering Describer::compare_iterations(EventRef a, EventRef b) const {
  const auto around_a = scopes_around(a);
  const auto around_b = scopes_around(b);
  for (size_t i = 0; i < std::min(around_a.size(), around_b.size()); ++i) {
    if (around_a[i].statement != around_b[i].statement) break;
    if (around_a[i].index != around_b[i].index && !is_agent(around_a[i]))
      return around_a[i].index <=> around_b[i].index;
  }
  return std::strong_ordering::equal;
}

std::string Describer::earlier_round(EventRef event, EventRef now) const {
  if (!std::is_lt(compare_iterations(event, now))) return "";
  return launch_of(event) < launch_of(now) ? fmt::format("launch {}'s", launch_of(event))
                                           : "an earlier iteration's";
}

bool Describer::in_one_thread(EventRef a, EventRef b) const {
  if (a.rank != b.rank) return false;
  if (graph_.event(a).agent == graph_.event(b).agent) return true;
  const auto around_a = scopes_around(a);
  const auto around_b = scopes_around(b);
  const auto [in_a, in_b] = std::ranges::mismatch(around_a, around_b, [](const auto& x, const auto& y) {
    return x.statement == y.statement && x.index == y.index;
  });
  return in_a == around_a.end() || in_b == around_b.end() || in_a->statement != in_b->statement ||
         !is_agent(*in_a);
}

std::string_view Describer::noun(EventRef event) const {
  if (graph_.event(event).statement == ir::kNone) return "end of the launch";
  const trace::CounterUse* use = graph_.traces()[event.rank].counter_use(event.event);
  if (use != nullptr && use->memory.buffer >= 0 && !program_.buffers[use->memory.buffer].stands_for.empty())
    return program_.buffers[use->memory.buffer].stands_for;
  const std::string_view own = noun_of(program_.statements[graph_.event(event).statement].action);
  if (!own.empty()) return own;
  if (graph_.event(event).kind == trace::Event::Kind::kAtomic) return "spin";  // it watches for a whole loop
  const bool is_about_its_read = read_ && read_->rank == event.rank && read_->event == event.event;
  return !is_about_its_read && writes_of(event) > 0 ? "write" : "read";
}

ir::Threads Describer::threads_of(EventRef event) const {
  const ir::StatementId statement = graph_.event(event).statement;
  return statement == ir::kNone ? ir::kEveryThread : ir::threads_of(program_.statements[statement].action);
}

int64_t Describer::writes_of(EventRef event) const {
  return std::ranges::count_if(
      items_with(graph_.traces()[event.rank].accesses, event.event, &trace::Access::event),
      [](const trace::Access& access) { return access.mode != trace::Access::Mode::kRead; });
}

std::string Describer::condition(const Use& wait) const {
  const std::string name = counter(wait.source->memory, wait.source->index);
  if (wait.spin != nullptr) return fmt::format("a value of {} that ends its spin", name);
  if (wait.is_strict)
    return fmt::format("{} {} {}", name, symbol_of(wait.source->comparison), wait.source->value);
  return fmt::format("{} {} {}", name, symbol_of(wait.comparison), wait.value);
}

std::string Describer::the(EventRef event) const {
  return fmt::format("the {} on {}", noun(event), line(event));
}

std::string Describer::line(EventRef event) const {
  const ir::Location at = where(event);
  return at.repeat == ir::kNone ? line(at) : fmt::format("{} ({})", line(at), program_.repeats[at.repeat]);
}

std::string Describer::line(ir::Location where) const {
  const std::string call = which_call(where);
  return name_of_line(program_, where) + (call.empty() ? "" : fmt::format(" ({})", call));
}

std::string Describer::which_call(ir::Location where) const {
  if (where.caller == ir::kNone) return "";
  if (calls_->empty()) {
    for (const ir::Statement& statement : program_.statements)
      (*calls_)[{statement.where.file, statement.where.line}].insert(statement.where.caller);
  }
  const std::set<int32_t>& all = (*calls_)[{where.file, where.line}];
  std::vector<int32_t> alike(all.begin(), all.end());
  std::string text;
  for (int32_t own = where.caller; own != ir::kNone && alike.size() > 1; own = program_.callers[own].caller) {
    const ir::Location& call = program_.callers[own];
    text += (text.empty() ? "called from " : " from ") + name_of_line(program_, call);
    std::erase_if(alike, [&](int32_t other) {
      return other == ir::kNone || program_.callers[other].file != call.file ||
             program_.callers[other].line != call.line;
    });
    for (int32_t& other : alike) other = program_.callers[other].caller;
  }
  return text;
}

std::string Describer::whose(EventRef event) const {
  const Site at = site(event);
  std::string context = which_call(where(event));
  context += (context.empty() || at.context.empty() ? "" : ", ") + at.context;
  return fmt::format("rank {}'s {} on {}{}", at.rank, noun(event), name_of_line(program_, where(event)),
                     context.empty() ? "" : fmt::format(" ({})", context));
}

std::string Describer::label(EventRef event) const {
  using Kind = trace::CounterUse::Kind;
  const trace::CounterUse* use = graph_.traces()[event.rank].counter_use(event.event);
  if (use == nullptr) return std::string(noun(event));
  const bool signals = graph_.event(event).kind == trace::Event::Kind::kSignal;
  if (use->memory.buffer == trace::kBarrierBuffer) return signals ? "enter barrier" : "leave barrier";
  const std::string name = counter(use->memory, use->index);
  if (signals) {
    return fmt::format("signal {} @ {}, {} {}", name, use->memory.owner,
                       use->kind == Kind::kSet ? "set" : "add", use->value);
  }
  if (graph_.event(event).kind == trace::Event::Kind::kLocal) return "clear " + name;
  if (use->kind == Kind::kWait) {
    return fmt::format("{} {} {} {}{}", noun(event), name, symbol_of(use->comparison), use->value,
                       use->reset  ? ", reset"
                       : use->take ? ", take"
                                   : "");
  }
  const std::string call = fmt::format("{} {} @ {}", noun(event), name, use->memory.owner);
  if (use->kind == Kind::kCompareExchange) return fmt::format("{}, {}, {}", call, use->expected, use->value);
  return use->kind == Kind::kLoad ? call : fmt::format("{}, {}", call, use->value);
}

std::string Describer::elements(const trace::Memory& memory, Box box) const {
  return trace::describe_elements(program_.buffers[memory.buffer], box);
}

std::string Describer::counter(const trace::Memory& memory, int64_t index) const {
  if (memory.buffer == trace::kBarrierBuffer) return "the barrier";
  const std::vector<int64_t>& shape = shape_of(memory.buffer);
  std::vector<trace::Interval> box(shape.size());
  index = trace::offset_of_word(index);
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) box[axis] = {index % shape[axis], 1};
  return elements(memory, box);
}

std::string describe_ranks(std::vector<int32_t> ranks) {
  sort_without_repeats(ranks);
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", ranks[first]);
    if (last > first) text += fmt::format("{}{}", last == first + 1 ? ", " : "-", ranks[last]);
  }
  return text;
}

}  // namespace flowverify::check
