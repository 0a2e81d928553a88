#include "interp/agent.h"

#include <algorithm>
#include <utility>

#include "interp/atomics.h"

namespace flowverify::interp {

// A While may be polling a window, which only the end of a round can change. So its agent gives up its turn
// after this many iterations.
constexpr int64_t kIterationsInTurn = 256;

// Makes the rank's variables, past and trace those of one agent, for as long as it lives.
class Agent::Turn {
 public:
  explicit Turn(Agent& agent) : agent_(agent) {
    agent.rank_.variables.swap(agent.variables_);
    agent.rank_.past = &agent.past_;
    agent.rank_.thread = &agent.thread_;
    agent.rank_.recorder.as(agent.id_);
    agent.loop_watch_.begin_turn();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    agent_.loop_watch_.end_turn();
    agent_.rank_.variables.swap(agent_.variables_);
  }

 private:
  Agent& agent_;
};

Agent::Agent(Rank& rank, std::span<const Arguments> launches)
    : rank_(rank),
      thread_{.seed = split_mix(0, rank.number)},
      loop_watch_(rank),
      scheduler_(rank.program.order == ir::Order::kDataflow ? dataflow_scheduler(rank)
                                                            : sequential_scheduler(rank)),
      launches_(launches) {}

Agent::Agent(Agent& parent, AgentId id)
    : rank_(parent.rank_),
      parent_(&parent),
      id_(id),
      past_(parent.past_),
      loop_watch_(parent.loop_watch_.for_new_agent()),
      variables_(parent.variables_),
      scheduler_(sequential_scheduler(rank_)) {
  const ir::StatementId owner = parent.fork_.moment.statement;
  const auto& agents = std::get<ir::Parallel>(statement(owner).action);
  const int64_t index = rank_.recorder.trace().scopes[id].index;
  variables_.scalars[rank_.facts.scalar_slots.of[agents.index]] = index;
  variables_.terms.erase(agents.index);
  thread_.index = index;
  thread_.seed = split_mix(parent.fork_.name, index);
  frames_.push_back({.owner = owner, .block = &agents.body, .scope = id_});
}

Agent::Status Agent::advance() {
  const Turn turn(*this);
  scheduler_->catch_up();
  for (yields_.reset(); !yields_;) {
    if (frames_.empty() && next_launch_ == std::ssize(launches_)) return Status::kEnded;
    if (rank_.outbox.is_full()) return Status::kBlocked;
    if (frames_.empty()) begin_launch();
    const Frame& frame = frames_.back();
    if (!(frame.next < frame.block->size() ? step() : end_block())) return Status::kBlocked;
  }
  return *yields_;
}

void Agent::take_back(const Agent& ended) { loop_watch_.pay_for(ended.loop_watch_); }

Moment Agent::standing_at() const {
  if (yields_ == Status::kAtSync) return last_step_;
  const Frame& frame = frames_.back();
  return {frame.next < frame.block->size() ? (*frame.block)[frame.next] : frame.owner, frame.scope};
}

void Agent::describe_unfinished() {
  const Turn turn(*this);
  scheduler_->describe_unfinished();
}

bool Agent::step() {
  const size_t depth = frames_.size() - 1;
  const size_t place = frames_[depth].next++;
  const Moment moment = last_step_ = {(*frames_[depth].block)[place], frames_[depth].scope};
  rank_.recorder.at(moment);
  if (!std::exchange(retries_, false)) ++rank_.visits[moment.statement].reached;
  if (!std::visit([&](const auto& action) { return take(moment, action); },
                  statement(moment.statement).action)) {
    frames_[depth].next = place;
    retries_ = true;
    return false;
  }
  rank_.recorder.spend(1);
  for (const ir::BufferId buffer : rank_.facts.uses[moment.statement].last_used)
    rank_.variables.binding(buffer) = nullptr;
  return true;
}

void Agent::begin_launch() {
  std::span<const int64_t> golden_elements;
  if (!rank_.golden_elements.empty()) golden_elements = rank_.golden_elements[next_launch_];
  rank_.variables.begin_launch(next_launch_, launches_[next_launch_], golden_elements);
  frames_.push_back(
      {.block = &rank_.program.main, .scope = rank_.recorder.open_scope({.index = next_launch_})});
  ++next_launch_;
}

bool Agent::end_launch() {
  rank_.recorder.at({.scope = frames_.back().scope});
  if (rank_.outbox.awaits_replies() || !scheduler_->end_launch()) return false;
  read_outputs();
  rank_.outputs.end_launch(rank_.evaluator, rank_.recorder);
  rank_.writes.push_back(rank_.variables.argument_writes());
  frames_.pop_back();
  return true;
}

// The host reads the outputs as the launch ends. Only an async get can still be writing one then.
void Agent::read_outputs() {
  if (rank_.output_gets.empty()) return;
  past_.after = {rank_.recorder.add({.kind = Event::Kind::kLocal}, past_.after)};
  for (const OutputGet& get : std::exchange(rank_.output_gets, {}))
    rank_.recorder.access(past_.after.front(), get.memory, Access::Mode::kRead, get.box);
}

// Tells the Thread if the statement changes anything that outlives an iteration. A wait tells it by itself,
// except that a `wait_any` may pick another counter next time, although none has changed.
void Agent::note_effect(ir::StatementId id) {
  if (!rank_.facts.can_spin) return;
  const ir::Action& action = statement(id).action;
  const auto* wait = std::get_if<ir::Wait>(&action);
  const auto is_temporary = [&](ir::BufferId buffer) { return rank_.facts.temporary[buffer]; };
  const bool computes = std::holds_alternative<ir::Compute>(action) ||
                        std::holds_alternative<ir::Declare>(action) ||
                        std::holds_alternative<ir::Load>(action);
  const bool is_idle = only_orders(action) || (wait != nullptr && !wait->any) ||
                       (computes && std::ranges::all_of(rank_.facts.uses[id].written, is_temporary));
  if (!is_idle) thread_.had_effect();
}

// Prepares to evaluate the expressions of a statement that steers control, such as a loop's bounds. Returns
// false if the tensors that they read are not ready.
bool Agent::begin_steering(Moment moment) {
  std::vector<EventId>* after = scheduler_->may_steer(moment);
  if (after == nullptr) return false;
  rank_.recorder.at(moment);
  rank_.evaluator.begin(*after);
  return true;
}

bool Agent::holds(Moment moment, ir::ExprId condition) {
  const bool result = rank_.evaluator.value(condition) != 0;
  loop_watch_.note_test(moment.statement);
  return result;
}

// Counts which way control goes from a branch or the start of a loop, and returns `taken`.
bool Agent::goes(Moment moment, bool taken) {
  Visits& visits = rank_.visits[moment.statement];
  ++(taken ? visits.taken : visits.skipped);
  return taken;
}

void Agent::enter(Moment moment, Frame frame) {
  scheduler_->steered(moment);
  frame.owner = moment.statement;
  frames_.push_back(frame);
}

void Agent::enter_loop(Moment moment, const Frame& frame) {
  loop_watch_.enter(frame, frames_.size());
  enter(moment, frame);
  begin_iteration(frames_.back(), moment.scope);
}

// What follows the loop still depends on what its bounds have read.
void Agent::skip_loop(Moment moment) {
  rank_.recorder.bypass(false);
  scheduler_->steered(moment);
  scheduler_->leave();
}

void Agent::leave() {
  scheduler_->leave();
  frames_.pop_back();
  loop_watch_.leave(frames_.size());
}

void Agent::begin_iteration(Frame& frame, ScopeId around) {
  frame.next = 0;
  frame.scope = rank_.recorder.open_scope({around, frame.owner, frame.index});
  if (const auto* loop = std::get_if<ir::For>(&statement(frame.owner).action)) {
    rank_.variables.assign(loop->index, frame.index);
  } else if (rank_.facts.can_spin) {
    iterations_.begin(rank_, frame.owner, frames_.size() - 1);
  }
}

// At the end of an iteration of a While. If that read counters and changed nothing, so would the next, until
// one of them has another value.
bool Agent::wait_if_idle(Moment loop) {
  if (thread_.errand == nullptr) {
    const std::span<const int32_t> reads = iterations_.idle_reads(rank_, loop.statement, frames_.size() - 1);
    if (!reads.empty()) watch_counters(rank_, loop, reads);
  }
  return thread_.errand == nullptr || thread_.errand->replies_due <= 0;
}

bool Agent::end_block() {
  Frame& frame = frames_.back();
  if (frame.owner == ir::kNone) return end_launch();
  if (frames_.size() == 1) {
    frames_.clear();  // that was the body of its Parallel
    return true;
  }
  const Moment moment{frame.owner, frames_[frames_.size() - 2].scope};
  rank_.recorder.at(moment);
  rank_.recorder.spend(1);

  bool again = false;
  const auto& action = statement(frame.owner).action;
  if (std::holds_alternative<ir::For>(action)) {
    again = !__builtin_add_overflow(frame.index, frame.step, &frame.index) &&
            (frame.step > 0 ? frame.index < frame.end : frame.index > frame.end);
  } else if (const auto* loop = std::get_if<ir::While>(&action)) {
    if (!begin_steering(moment)) return false;
    again = holds(moment, loop->condition);
    if (again && rank_.facts.can_spin && !wait_if_idle(moment)) return false;
    thread_.errand = nullptr;
    if (++frame.index % kIterationsInTurn == 0) {
      yields_ = Status::kBlocked;
      rank_.needs_another_round = true;
    }
    scheduler_->leave();
    scheduler_->steered(moment);
  }
  if (again) {
    rank_.recorder.at(moment);
    loop_watch_.go_round(frame);
    begin_iteration(frame, moment.scope);
  } else {
    leave();
  }
  return true;
}

bool Agent::take(Moment moment, const ir::Declare& declare) {
  const bool sized_by_data = rank_.facts.uses[moment.statement].reads_tensors;
  if (sized_by_data && rank_.program.order == ir::Order::kSequential &&
      !has_operands(rank_, moment.statement))
    return false;
  note_effect(moment.statement);
  rank_.variables.declare(declare.buffer);
  if (rank_.program.buffers[declare.buffer].ring_bytes > 0)
    rank_.recorder.bind({moment.statement, moment.scope});
  Storage& storage = *rank_.variables.binding(declare.buffer);
  if (storage.shaped || !declare.shape) return true;
  if (sized_by_data) return scheduler_->issue(moment);
  std::vector<EventId> no_events;
  rank_.evaluator.begin(no_events);
  rank_.evaluator.give_shape(declare.buffer, rank_.evaluator.shape(*declare.shape), declare.fill);
  return true;
}

bool Agent::take(Moment /*moment*/, const ir::Alias& alias) {
  thread_.had_effect();
  rank_.variables.binding(alias.buffer) = rank_.variables.binding(alias.from);
  return true;
}

bool Agent::take(Moment moment, const ir::Rebind& /*rebind*/) {
  scheduler_->rebind(statement(moment.statement));
  return true;
}

bool Agent::take(Moment /*moment*/, const ir::Interlock& interlock) {
  if (rank_.variables.binding(interlock.buffer) != nullptr)
    rank_.variables.tracking(interlock.buffer)
        .scoreboard->interlock(interlock.parallel, interlock.only_writes);
  return true;
}

bool Agent::take(Moment moment, const ir::Assign& assign) {
  if (!begin_steering(moment)) return false;
  rank_.evaluator.assign(assign.scalar, assign.value);
  loop_watch_.note_test(moment.statement);
  scheduler_->steered(moment);
  scheduler_->leave();
  return true;
}

bool Agent::take(Moment moment, const ir::For& loop) {
  if ((loop.barrier && !scheduler_->settle()) || !begin_steering(moment)) return false;
  const Frame frame{.block = &loop.body,
                    .index = rank_.evaluator.value(loop.begin),
                    .end = rank_.evaluator.value(loop.end),
                    .step = loop.step == ir::kNone ? 1 : rank_.evaluator.value(loop.step)};
  if (frame.step == 0) rank_.recorder.fault(FindingKind::kBadScalar, "the step of a loop is 0");
  if (goes(moment,
           (frame.step > 0 && frame.index < frame.end) || (frame.step < 0 && frame.index > frame.end))) {
    enter_loop(moment, frame);
  } else {
    skip_loop(moment);
  }
  return true;
}

bool Agent::take(Moment moment, const ir::Parallel& agents) {
  if (!begin_steering(moment)) return false;
  fork_ = {moment, rank_.evaluator.value(agents.begin), rank_.evaluator.value(agents.end),
           thread_.take_name()};
  thread_.had_effect();
  if (goes(moment, fork_.begin < fork_.end)) {
    // All are paid for at once, so that far too many are never begun.
    const uint64_t count = static_cast<uint64_t>(fork_.end) - static_cast<uint64_t>(fork_.begin);
    rank_.recorder.spend(static_cast<int64_t>(std::min<uint64_t>(count, INT32_MAX)));
    past_.condense(rank_.recorder);
    yields_ = Status::kForked;
  } else {
    rank_.recorder.bypass(false);
  }
  return true;
}

bool Agent::take(Moment moment, const ir::Sync& /*sync*/) {
  ++rank_.runs[moment.statement];
  thread_.had_effect();
  yields_ = Status::kAtSync;
  return true;
}

bool Agent::take(Moment moment, const ir::While& loop) {
  if (!begin_steering(moment)) return false;
  if (goes(moment, holds(moment, loop.condition))) {
    enter_loop(moment, {.block = &loop.body});
  } else {
    skip_loop(moment);
  }
  return true;
}

bool Agent::take(Moment moment, const ir::If& branch) {
  if (!begin_steering(moment)) return false;
  const bool condition = goes(moment, holds(moment, branch.condition));
  if (!branch.chooses_kernel && !(condition ? branch.otherwise : branch.then).empty())
    rank_.recorder.bypass(condition);
  enter(moment, {.block = condition ? &branch.then : &branch.otherwise, .scope = moment.scope});
  return true;
}

bool Agent::take(Moment moment, const ir::Call& call) {
  enter(moment, {.block = &rank_.program.bodies[call.body].block,
                 .scope = rank_.recorder.open_scope({moment.scope, moment.statement, 0})});
  return true;
}

bool Agent::take(Moment /*moment*/, const ir::Fail& fail) {
  rank_.recorder.fault(fail.kind, fail.message);
  return true;
}

// Most loops are no spins, so the first test for one leaves nothing in the trace. If the iterations that a
// spin skips would read shared memory, one such read is made for them all, after a load that takes any value.
bool Agent::take(Moment moment, const ir::Atomic& atomic) {
  const auto find_spin = [&](bool quietly) {
    if (!begin_steering(moment)) return false;
    const bool was_muted = rank_.recorder.mute(quietly);
    std::optional<SpinTest> test = spin_test(rank_, moment.statement, frames_);
    rank_.recorder.mute(was_muted);
    if (!test) return false;
    thread_.spin = std::move(test->formula);
    if (!thread_.spin.empty()) rank_.visits[moment.statement].spun = true;
    looks_first_ = quietly && test->reads_shared_tensor;
    return true;
  };
  if (rank_.facts.can_spin && thread_.errand == nullptr && !find_spin(true)) return false;
  if (looks_first_ && !(look_at_counter(rank_, moment, atomic) && find_spin(false))) return false;
  return scheduler_->issue(moment);
}

bool Agent::take(Moment /*moment*/, const ir::Jump& jump) {
  rank_.recorder.bypass(false);
  while (!is_target(rank_.program, frames_.back(), jump.kind)) leave();
  if (jump.kind == ir::Jump::Kind::kBreak && frames_.back().owner != ir::kNone) {
    leave();
  } else {
    frames_.back().next = frames_.back().block->size();
  }
  return true;
}

}  // namespace flowverify::interp
