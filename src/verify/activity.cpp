#include "verify/activity.h"

#include <algorithm>
#include <map>

#include "frontend/listing.h"

namespace flowverify::verify {
namespace {

using results::Timeline;

// What a statement that does work is called, and where a device would run it.
struct Work {
  std::string_view name;
  ir::Pipe pipe;
};

struct WorkOf {
  std::optional<Work> operator()(const ir::Compute& compute) const {
    const ir::Operation& operation = ir::operation(compute.operation);
    return Work{operation.name, operation.multiply_adds != nullptr ? ir::Pipe::kCube : ir::Pipe::kVector};
  }
  std::optional<Work> operator()(const ir::Transfer& transfer) const {
    if (transfer.kind == ir::Transfer::Kind::kGet) return Work{"get", ir::Pipe::kMteIn};
    return Work{transfer.kind == ir::Transfer::Kind::kPut ? "put" : "put-add", ir::Pipe::kMteOut};
  }
  std::optional<Work> operator()(const ir::Load& load) const {
    return Work{load.until ? "poll" : "load", ir::Pipe::kMteIn};
  }
  std::optional<Work> operator()(const ir::Store&) const { return Work{"store", ir::Pipe::kMteOut}; }
  std::optional<Work> operator()(const ir::Copy&) const { return Work{"transfer", ir::Pipe::kMteOut}; }
  std::optional<Work> operator()(const ir::Clear&) const { return Work{"clear", ir::Pipe::kVector}; }
  std::optional<Work> operator()(const ir::Signal&) const { return Work{"signal", ir::Pipe::kScalar}; }
  std::optional<Work> operator()(const ir::Wait&) const { return Work{"wait", ir::Pipe::kScalar}; }
  std::optional<Work> operator()(const ir::Atomic&) const { return Work{"atomic", ir::Pipe::kScalar}; }
  std::optional<Work> operator()(const ir::Poll&) const { return Work{"poll", ir::Pipe::kVector}; }
  std::optional<Work> operator()(const ir::Barrier&) const { return Work{"barrier", ir::Pipe::kScalar}; }
  std::optional<Work> operator()(const ir::Sync&) const { return Work{"sync", ir::Pipe::kScalar}; }
  std::optional<Work> operator()(const auto&) const { return std::nullopt; }
};

std::optional<Work> work_of(const ir::Statement& statement) { return std::visit(WorkOf(), statement.action); }

using TimesByName = std::map<std::string, results::OperationTime, std::less<>>;

void add_time(TimesByName& times, std::string_view name, int64_t runs, int64_t nanoseconds) {
  auto found = times.find(name);
  if (found == times.end()) found = times.emplace(name, results::OperationTime{std::string(name)}).first;
  found->second.runs += runs;
  found->second.nanoseconds += nanoseconds;
}

template <class Map>
std::vector<typename Map::mapped_type> mapped_values(Map map) {
  std::vector<typename Map::mapped_type> values;
  values.reserve(map.size());
  for (auto& entry : map) values.push_back(std::move(entry.second));
  return values;
}

std::vector<results::OperationTime> times_of(const interp::Outcome& outcome, const ir::Program& program) {
  TimesByName times;
  for (size_t id = 0; id < outcome.runs.size(); ++id) {
    const std::optional<Work> work = outcome.runs[id] > 0 ? work_of(program.statements[id]) : std::nullopt;
    if (work) add_time(times, work->name, outcome.runs[id], outcome.nanoseconds[id]);
  }
  return mapped_values(std::move(times));
}

using TrafficByLink = std::map<std::pair<int32_t, int32_t>, results::Traffic>;

void add_traffic(TrafficByLink& links, const results::Traffic& more) {
  results::Traffic& sum =
      links.try_emplace({more.from, more.to}, results::Traffic{more.from, more.to}).first->second;
  sum.bytes += more.bytes;
  sum.transfers += more.transfers;
  sum.signals += more.signals;
}

// A barrier's signals are left out. They are how a trace records it, and not what a device would send.
std::vector<results::Traffic> traffic_of(const trace::Trace& trace) {
  using Kind = trace::Event::Kind;
  std::vector<bool> of_barrier(trace.events.size());
  for (const trace::CounterUse& use : trace.counter_uses)
    of_barrier[use.event] = use.memory.buffer == trace::kBarrierBuffer;

  TrafficByLink links;
  for (size_t id = 0; id < trace.events.size(); ++id) {
    const trace::Event& event = trace.events[id];
    if (!event.finished || event.peer == ir::kNone || of_barrier[id]) continue;
    if (event.kind == Kind::kPut) add_traffic(links, {trace.rank, event.peer, event.bytes, 1, 0});
    if (event.kind == Kind::kGet) add_traffic(links, {event.peer, trace.rank, event.bytes, 1, 0});
    if (event.kind == Kind::kSignal || (event.kind == Kind::kAtomic && event.lands))
      add_traffic(links, {trace.rank, event.peer, 0, 0, 1});
  }
  return mapped_values(std::move(links));
}

Timeline::Event::Kind timeline_kind(const trace::Event& event) {
  using From = trace::Event::Kind;
  using To = Timeline::Event::Kind;
  const bool has_peer = event.peer != ir::kNone;  // a transfer to a peer that does not exist moves nothing
  if (!event.finished && (event.kind == From::kPoll || event.kind == From::kAtomic)) return To::kWait;
  switch (event.kind) {
    case From::kLocal:
    case From::kPoll: return To::kLocal;
    case From::kAtomic: return event.lands ? To::kSignal : To::kWait;
    case From::kWait: return To::kWait;
    case From::kPut: return has_peer ? To::kPut : To::kJoin;
    case From::kGet: return has_peer ? To::kGet : To::kJoin;
    case From::kSignal: return has_peer ? To::kSignal : To::kJoin;
    default: return To::kJoin;  // the other kinds only carry order
  }
}

Timeline::CounterUse::Kind timeline_kind(const trace::CounterUse& use) {
  using To = Timeline::CounterUse::Kind;
  if (use.kind == trace::CounterUse::Kind::kAdd) return To::kAdd;
  if (use.kind == trace::CounterUse::Kind::kSet) return To::kSet;
  return use.reset ? To::kWaitAndReset : To::kWait;
}

// Whether signals that count up and waits for `>=` or `==` are all that the program does with counters.
bool only_counts(const ir::Program& program) {
  return std::ranges::none_of(program.statements, [&](const ir::Statement& statement) {
    const auto* signal = std::get_if<ir::Signal>(&statement.action);
    const auto* wait = std::get_if<ir::Wait>(&statement.action);
    return std::holds_alternative<ir::Atomic>(statement.action) ||
           (signal != nullptr && !signal->set &&
            program.exprs.constant_value(signal->value).value_or(0) < 0) ||
           (wait != nullptr && (wait->take || wait->any || wait->comparison > ir::Comparison::kEqual));
  });
}

// A timeline knows only those. So in any other program it counts the changes of each counter, and a read
// waits for as many as came before it in the run.
void add_use(const trace::CounterUse& use, bool by_version, Timeline& timeline) {
  const auto add = [&](Timeline::CounterUse::Kind kind, int64_t value) {
    timeline.counter_uses.push_back(
        {use.event, kind, use.memory.owner, use.memory.buffer, use.memory.instance, use.index, value});
  };
  if (!by_version || use.memory.buffer == trace::kBarrierBuffer) return add(timeline_kind(use), use.value);
  if (use.reads()) add(Timeline::CounterUse::Kind::kWait, use.version);
  if (use.changed()) add(Timeline::CounterUse::Kind::kAdd, 1);
}

// Lists the names of a trace's agents, in the order in which they started, and gives each agent's position in
// that list. Agents of one name never run at the same time, so they share an entry.
std::map<trace::AgentId, int32_t> name_agents(const ir::Program& program, const trace::Trace& trace,
                                              std::vector<std::string>& names) {
  std::map<trace::AgentId, int32_t> positions;
  for (const trace::Event& event : trace.events) positions.try_emplace(event.agent, ir::kNone);
  for (const trace::Stop& stop : trace.stops) positions.try_emplace(stop.agent, ir::kNone);
  std::map<std::string, int32_t> by_name;
  for (auto& [agent, position] : positions) {
    if (agent == trace::kMainAgent) continue;
    const auto [named, is_new] = by_name.try_emplace(describe_agent(program, trace, agent), names.size());
    if (is_new) names.push_back(named->first);
    position = named->second;
  }
  return positions;
}

// What a stuck run left unfinished waits for a counter that nothing signals. So does an agent at a sync that
// another has missed, which has no event in the trace.
void hold_up_unfinished(const trace::Trace& trace, const std::map<trace::AgentId, int32_t>& agents,
                        Timeline& timeline) {
  const auto hold_up = [&](int32_t event) {
    timeline.counter_uses.push_back({.event = event,
                                     .kind = Timeline::CounterUse::Kind::kWait,
                                     .owner = trace.rank,
                                     .buffer = ir::kNone,
                                     .value = 1});
  };
  std::map<trace::AgentId, int32_t> last_events;
  for (int32_t id = 0; id < std::ssize(trace.events); ++id) {
    last_events[trace.events[id].agent] = id;
    if (!trace.events[id].finished) hold_up(id);
  }
  for (const trace::Stop& stop : trace.stops) {
    if (stop.absent == ir::kNone) continue;
    if (last_events.contains(stop.agent)) timeline.after.push_back(last_events.at(stop.agent));
    hold_up(static_cast<int32_t>(timeline.events.size()));
    timeline.events.push_back({.kind = Timeline::Event::Kind::kWait,
                               .statement = stop.statement,
                               .after_end = static_cast<int32_t>(timeline.after.size()),
                               .agent = agents.at(stop.agent)});
  }
}

Timeline timeline_of(const ir::Program& program, const trace::Trace& trace) {
  Timeline timeline{.after = {trace.edges.begin(), trace.edges.end()}};
  const std::map<trace::AgentId, int32_t> agents = name_agents(program, trace, timeline.agents);
  timeline.events.reserve(trace.events.size());
  for (const trace::Event& event : trace.events) {
    timeline.events.push_back({timeline_kind(event), event.statement, event.peer,
                               static_cast<int32_t>(event.after_end), event.bytes, event.work,
                               agents.at(event.agent)});
  }
  timeline.counter_uses.reserve(trace.counter_uses.size());
  const bool by_version = !only_counts(program);
  for (const trace::CounterUse& use : trace.counter_uses) {
    if (trace.events[use.event].finished) add_use(use, by_version, timeline);
  }
  if (trace.ending == trace::Ending::kStuck) hold_up_unfinished(trace, agents, timeline);
  return timeline;
}

void note_body(const ir::Program& program, const ir::Block& block, const ir::Body& body,
               std::vector<const ir::Body*>& bodies) {
  for (const ir::StatementId id : block) {
    bodies[id] = &body;
    for (const ir::Block* inner : ir::blocks_in(program.statements[id]))
      note_body(program, *inner, body, bodies);
  }
}

void take_origin(const ir::Origin& origin, results::Operation& operation) {
  if (origin.opcode.empty()) return;
  operation.opcode = origin.opcode;
  operation.id = origin.id;
  operation.function = origin.function;
  operation.pipe = origin.pipe;
  operation.cycles = origin.cycles;
}

}  // namespace

Activity activity_of(const interp::Outcome& outcome, const ir::Program& program, bool with_timeline) {
  Activity activity{times_of(outcome, program), traffic_of(outcome.trace)};
  if (with_timeline) activity.timeline = timeline_of(program, outcome.trace);
  return activity;
}

void record_activity(std::vector<Activity> ranks, results::Stage& stage) {
  const bool all_have_timelines =
      std::ranges::all_of(ranks, [](const Activity& rank) { return rank.timeline.has_value(); });
  TimesByName times;
  TrafficByLink links;
  for (Activity& rank : ranks) {
    for (const results::OperationTime& time : rank.times)
      add_time(times, time.name, time.runs, time.nanoseconds);
    for (const results::Traffic& traffic : rank.traffic) add_traffic(links, traffic);
    if (all_have_timelines) stage.timelines.push_back(std::move(*rank.timeline));
  }
  stage.times = mapped_values(std::move(times));
  stage.traffic = mapped_values(std::move(links));
}

void record_operations(const ir::Program& program, results::Stage& stage) {
  std::vector<const ir::Body*> bodies(program.statements.size());
  for (const ir::Body& body : program.bodies) note_body(program, body.block, body, bodies);
  std::vector<std::string> texts = frontend::statement_texts(program);

  stage.functions = program.provenance.functions;
  stage.operations.clear();
  for (ir::StatementId id = 0; id < program.statements.size(); ++id) {
    const ir::Statement& statement = program.statements[id];
    const std::optional<Work> work = work_of(statement);
    if (!work) continue;
    stage.operations.push_back({.statement = id,
                                .body = bodies[id] == nullptr ? "" : bodies[id]->name,
                                .opcode = std::string(work->name),
                                .text = std::move(texts[id]),
                                .file = program.files[statement.where.file],
                                .line = statement.where.line,
                                .pipe = work->pipe});
    if (!program.provenance.origins.empty())
      take_origin(program.provenance.origins[id], stage.operations.back());
  }
}

}  // namespace flowverify::verify
