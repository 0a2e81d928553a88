// Dataflow order: a statement that cannot run yet becomes a task, and control goes on past it.
//
// Only dependencies order statements. Two that use the same elements with none between them run in whichever
// order they become ready, and `check` reports the race.

#include <algorithm>
#include <map>
#include <queue>
#include <utility>

#include "base/sorted.h"
#include "interp/interlocks.h"
#include "interp/scheduler.h"

namespace flowverify::interp {
namespace {

// Stands in `events_` for the event of a statement that has not run yet.
constexpr EventId kNotYet = -2;

// A statement that has been put off. Its `inputs` are the statements that it depends on.
struct Task {
  Position position = 0;
  Work work;
  bool only_joins = false;
  Variables::Snapshot variables;
  std::vector<Position> inputs;
  int inputs_missing = 0;
  std::vector<Position> dependants;
};

class Dataflow final : public Scheduler {
 public:
  explicit Dataflow(Rank& rank) : rank_(rank), tokens_(rank.program.tokens) {}

  bool issue(Moment moment) override {
    const ir::Statement& statement = rank_.program.statements[moment.statement];
    if (std::holds_alternative<ir::Quiet>(statement.action)) return settle();
    const bool barrier = std::holds_alternative<ir::Barrier>(statement.action);
    if ((barrier && !settle()) || !can_enter_on_scoreboards(rank_, moment.statement)) return false;

    const Position position = start(moment, inputs_of(moment), false);
    for (const ir::TokenId token : statement.gives) tokens_[token].push_back(position);
    if (barrier) floor_ = position;
    return true;
  }

  std::vector<EventId>* may_steer(Moment moment) override {
    const Uses& uses = rank_.facts.uses[moment.statement];
    steering_.clear();
    if (!uses.reads_tensors) return &steering_;
    const std::vector<Position> inputs = inputs_of(moment);
    const auto is_pending = [&](Position position) { return events_[position] == kNotYet; };
    if (std::any_of(inputs.begin(), inputs.end(), is_pending) || !has_operands(rank_, moment.statement))
      return nullptr;
    collect_events(inputs, steering_);
    return &steering_;
  }

  void steered(Moment moment) override {
    const ir::Statement& statement = rank_.program.statements[moment.statement];
    Position guard = guards_.empty() ? ir::kNone : guards_.back();
    if (rank_.facts.uses[moment.statement].reads_tensors) {
      guard = finished_with(rank_.recorder.join(steering_));
      std::vector<Position> no_inputs;
      enter_on_scoreboards(rank_, moment.statement, guard, no_inputs);
      // A branch or a loop stops control on a device too, so all that follows is later.
      if (!statement.after.empty() && !std::holds_alternative<ir::Assign>(statement.action)) floor_ = guard;
    } else if (!statement.after.empty()) {
      guard = start(moment, inputs_of(moment), true);
    }
    for (const ir::TokenId token : statement.gives) {
      if (guard != ir::kNone) tokens_[token].push_back(guard);
    }
    guards_.push_back(guard);
  }

  void leave() override { guards_.pop_back(); }

  void rebind(const ir::Statement& statement) override {
    std::vector<Position> givers;
    for (const ir::TokenId token : statement.after) {
      shorten(token, rank_.recorder.moment());
      givers.insert(givers.end(), tokens_[token].begin(), tokens_[token].end());
    }
    sort_without_repeats(givers);
    for (const ir::TokenId token : statement.gives) tokens_[token] = givers;
  }

  bool settle() override {
    if (!tasks_.empty()) return false;
    const Position settled = finished_with(rank_.recorder.join(std::span(events_).subspan(settled_)));
    floor_ = settled_ = settled;
    return true;
  }

  bool end_launch() override {
    if (!tasks_.empty()) return false;
    const Trace& trace = rank_.recorder.trace();
    std::vector<EventId> finished;
    if (floor_ != ir::kNone) finished.push_back(events_[floor_]);
    for (EventId event = first_of_launch_; event < std::ssize(trace.events); ++event) {
      if (trace.events[event].async) {
        const auto issued = trace.after(event);
        finished.insert(finished.end(), issued.begin(), issued.end());
      } else if (trace.events[event].kind != Event::Kind::kJoin) {
        finished.push_back(event);
      }
    }
    floor_ = finished_with(rank_.recorder.join(finished));
    rank_.past->after = {events_[floor_]};
    first_of_launch_ = static_cast<EventId>(trace.events.size());
    for (std::vector<Position>& givers : tokens_) givers.clear();
    return true;
  }

  void catch_up() override {
    for (const Position position : std::exchange(blocked_, {})) ready_.push(position);
    while (!ready_.empty()) {
      const Position position = ready_.top();
      ready_.pop();
      resume(tasks_.at(position));
    }
  }

  const Work::Waiting* waits_for_a_change() const override { return nullptr; }

  void describe_unfinished() override {
    for (auto& [position, task] : tasks_) {
      if (!task.work.waiting) collect_events(task.inputs, task.work.after);
      rank_.recorder.at(task.work.moment);
      swap_variables(task);
      events_[position] = task.only_joins
                              ? rank_.recorder.join(task.work.after)
                              : interp::describe_unfinished(rank_, task.work, task.inputs_missing == 0);
      swap_variables(task);
    }
  }

 private:
  const Uses& uses_of(const Task& task) const { return rank_.facts.uses[task.work.moment.statement]; }
  void swap_variables(Task& task) {
    if (!task.only_joins) rank_.variables.swap(uses_of(task), task.variables);
  }

  Position finished_with(EventId event) {
    events_.push_back(event);
    return static_cast<Position>(events_.size() - 1);
  }

  void collect_events(std::span<const Position> positions, std::vector<EventId>& events) const {
    events.clear();
    for (const Position position : positions) events.push_back(events_[position]);
  }

  // Replaces the statements that have given to a token with one join of them. Otherwise a token that many
  // statements give to and many depend on would make an edge for each pair.
  void shorten(ir::TokenId token, Moment moment) {
    if (tokens_[token].size() > 2) tokens_[token] = {start(moment, std::move(tokens_[token]), true)};
  }

  std::vector<Position> inputs_of(Moment moment) {
    std::vector<Position> inputs;
    if (floor_ != ir::kNone) inputs.push_back(floor_);
    if (!guards_.empty() && guards_.back() != ir::kNone) inputs.push_back(guards_.back());
    for (const ir::TokenId token : rank_.program.statements[moment.statement].after) {
      shorten(token, moment);
      inputs.insert(inputs.end(), tokens_[token].begin(), tokens_[token].end());
    }
    for (const ir::BufferId buffer : rank_.facts.uses[moment.statement].buffers) {
      const StoragePtr& storage = rank_.variables.binding(buffer);
      if (storage != nullptr && storage->maker != ir::kNone) inputs.push_back(storage->maker);
    }
    return inputs;
  }

  // The first statement to write storage that has no shape yet is the one that makes it.
  void note_as_maker(const Task& task) {
    for (const ir::BufferId buffer : uses_of(task).written) {
      const StoragePtr& storage = rank_.variables.binding(buffer);
      if (storage != nullptr && !storage->shaped && storage->maker == ir::kNone)
        storage->maker = task.position;
    }
  }

  Position start(Moment moment, std::vector<Position> inputs, bool only_joins) {
    const Position position = finished_with(kNotYet);
    if (!only_joins) enter_on_scoreboards(rank_, moment.statement, position, inputs);
    Task task{.position = position,
              .work = {.moment = moment},
              .only_joins = only_joins,
              .inputs = std::move(inputs)};
    for (const Position input : task.inputs) {
      if (events_[input] != kNotYet) continue;
      tasks_.at(input).dependants.push_back(position);
      ++task.inputs_missing;
    }
    if (!only_joins) note_as_maker(task);
    if (task.inputs_missing == 0 && attempt(task)) return position;

    if (!only_joins) task.variables = rank_.variables.snapshot(uses_of(task));
    tasks_.emplace_hint(tasks_.end(), position, std::move(task));
    return position;
  }

  bool attempt(Task& task) {
    Work& work = task.work;
    if (!work.waiting) collect_events(task.inputs, work.after);
    rank_.recorder.at(work.moment);
    const Progress progress = task.only_joins ? rank_.recorder.join(work.after) : perform(rank_, work);
    if (progress) {
      events_[task.position] = *progress;
    } else {
      blocked_.push_back(task.position);
    }
    return progress.has_value();
  }

  void resume(Task& task) {
    swap_variables(task);
    const bool finished = attempt(task);
    swap_variables(task);
    if (!finished) return;
    for (const Position position : task.dependants) {
      if (--tasks_.at(position).inputs_missing == 0) ready_.push(position);
    }
    tasks_.erase(Position{task.position});
  }

  Rank& rank_;
  std::vector<EventId> events_;  // by position
  std::vector<std::vector<Position>> tokens_;
  // For each loop, branch and call around the current statement, innermost last, the position that everything
  // inside it depends on, or kNone. These have nothing to do with the gates of `check`.
  std::vector<Position> guards_;
  Position floor_ = ir::kNone;  // every statement issued from now on depends on this one
  Position settled_ = 0;
  EventId first_of_launch_ = 0;
  std::vector<EventId> steering_;
  std::map<Position, Task> tasks_;
  std::priority_queue<Position, std::vector<Position>, std::greater<>> ready_;
  std::vector<Position> blocked_;  // the tasks that were tried in this round and must wait for the next
};

}  // namespace

std::unique_ptr<Scheduler> dataflow_scheduler(Rank& rank) { return std::make_unique<Dataflow>(rank); }

}  // namespace flowverify::interp
