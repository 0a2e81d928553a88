// Dataflow order: a statement that cannot run yet becomes a task, and control goes on past it.
//
// Only tokens order statements. But a local buffer must end up as program order would leave it, so a
// statement also queues behind earlier tasks that use its local storage. That is no dependency: it leaves no
// edge in the trace, and it is given up before it could make a deadlock.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <queue>
#include <utility>

#include "interp/footprint.h"
#include "interp/scheduler.h"

namespace flowverify::interp {
namespace {

// In place of the event of a position that has not run.
constexpr EventId kNotYet = -2;

struct Task {
  Work work;
  bool only_joins = false;
  Variables::Snapshot variables;
  std::vector<Position> inputs;
  int inputs_missing = 0;
  int ahead_in_queue = 0;
  std::vector<Position> dependants;
  std::vector<Position> behind_in_queue;
  std::optional<Footprint> footprint;
  ir::StatementId overtaken_by = ir::kNone;  // a later statement that has used the same elements
};

class Dataflow final : public Scheduler {
 public:
  explicit Dataflow(Rank& rank) : rank_(rank), tokens_(rank.program.tokens) {}

  bool issue(Moment moment) override {
    const ir::Statement& statement = rank_.program.statements[moment.statement];
    if (std::holds_alternative<ir::Quiet>(statement.action)) return settle();
    const bool barrier = std::holds_alternative<ir::Barrier>(statement.action);
    if (barrier && !settle()) return false;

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
    if (std::any_of(inputs.begin(), inputs.end(), is_pending) || !has_landed(rank_, moment.statement))
      return nullptr;
    const auto unshaped = [&](ir::BufferId buffer) {
      const StoragePtr& storage = rank_.variables.binding(buffer);
      return storage != nullptr && !storage->shaped && tasks_.contains(storage->last_writer);
    };
    if (std::any_of(uses.buffers.begin(), uses.buffers.end(), unshaped)) return nullptr;
    collect_events(inputs, steering_);
    return &steering_;
  }

  void steered(Moment moment) override {
    const ir::Statement& statement = rank_.program.statements[moment.statement];
    Position gate = gates_.empty() ? ir::kNone : gates_.back();
    if (rank_.facts.uses[moment.statement].reads_tensors) {
      gate = finished_with(rank_.recorder.join(steering_));
      // A branch or a loop stops control on a device too, so all that follows is later.
      if (!statement.after.empty() && !std::holds_alternative<ir::Assign>(statement.action)) floor_ = gate;
    } else if (!statement.after.empty()) {
      gate = start(moment, inputs_of(moment), true);
    }
    for (const ir::TokenId token : statement.gives) {
      if (gate != ir::kNone) tokens_[token].push_back(gate);
    }
    gates_.push_back(gate);
  }

  void leave() override { gates_.pop_back(); }

  void rebind(const ir::Statement& statement) override {
    std::vector<Position> givers;
    for (const ir::TokenId token : statement.after) {
      shorten(token, rank_.recorder.moment());
      givers.insert(givers.end(), tokens_[token].begin(), tokens_[token].end());
    }
    std::sort(givers.begin(), givers.end());
    givers.erase(std::unique(givers.begin(), givers.end()), givers.end());
    for (const ir::TokenId token : statement.gives) tokens_[token] = givers;
  }

  bool settle() override {
    if (!tasks_.empty()) return false;
    const Position settled = finished_with(rank_.recorder.join(std::span(events_).subspan(settled_)));
    floor_ = settled_ = settled;
    return true;
  }

  void catch_up(bool out_of_order) override {
    for (const Position position : std::exchange(blocked_, {})) ready_.push(position);
    out_of_order_ = out_of_order;
    if (out_of_order) {
      for (const auto& [position, task] : tasks_) {
        if (is_held_back(task)) ready_.push(position);
      }
    }
    while (!ready_.empty()) {
      const Position position = ready_.top();
      while (!ready_.empty() && ready_.top() == position) ready_.pop();
      if (events_[position] == kNotYet) resume(tasks_.at(position));
    }
  }

  bool holds_back_ready_work() const override {
    return std::any_of(tasks_.begin(), tasks_.end(),
                       [&](const auto& entry) { return is_held_back(entry.second); });
  }

  void describe_unfinished() override {
    for (auto& [position, task] : tasks_) {
      if (events_[position] != kNotYet) continue;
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
  bool is_held_back(const Task& task) const {
    return events_[task.work.position] == kNotYet && task.inputs_missing == 0 && task.ahead_in_queue > 0;
  }

  Position finished_with(EventId event) {
    events_.push_back(event);
    return static_cast<Position>(events_.size() - 1);
  }

  void collect_events(std::span<const Position> positions, std::vector<EventId>& events) const {
    events.clear();
    for (const Position position : positions) events.push_back(events_[position]);
  }

  // Many givers and many takers of one token would otherwise make an edge for each pair.
  void shorten(ir::TokenId token, Moment moment) {
    if (tokens_[token].size() > 2) tokens_[token] = {start(moment, std::move(tokens_[token]), true)};
  }

  std::vector<Position> inputs_of(Moment moment) {
    std::vector<Position> inputs;
    if (floor_ != ir::kNone) inputs.push_back(floor_);
    if (!gates_.empty() && gates_.back() != ir::kNone) inputs.push_back(gates_.back());
    for (const ir::TokenId token : rank_.program.statements[moment.statement].after) {
      shorten(token, moment);
      inputs.insert(inputs.end(), tokens_[token].begin(), tokens_[token].end());
    }
    return inputs;
  }

  // Calls `visit(storage, written)` for the local storage that the statement at hand uses.
  template <class Visit>
  void for_each_local(const Uses& uses, Visit visit) {
    for (const ir::BufferId buffer : uses.buffers) {
      Storage* storage = rank_.variables.binding(buffer).get();
      if (storage == nullptr || storage->shared) continue;
      visit(*storage, std::find(uses.written.begin(), uses.written.end(), buffer) != uses.written.end());
    }
  }

  void queue_up(Task& task) {
    const auto behind = [&](Position earlier) {
      const auto found = tasks_.find(earlier);
      if (found == tasks_.end()) return;
      found->second.behind_in_queue.push_back(task.work.position);
      ++task.ahead_in_queue;
    };
    for_each_local(uses_of(task), [&](Storage& storage, bool written) {
      behind(storage.last_writer);
      if (!written) return;
      for (const Position reader : std::exchange(storage.readers, {})) behind(reader);
    });
  }

  Position start(Moment moment, std::vector<Position> inputs, bool only_joins) {
    const Position position = finished_with(kNotYet);
    Task task{.work = {.moment = moment, .position = position},
              .only_joins = only_joins,
              .inputs = std::move(inputs)};
    for (const Position input : task.inputs) {
      if (events_[input] != kNotYet) continue;
      tasks_.at(input).dependants.push_back(position);
      ++task.inputs_missing;
    }
    if (!only_joins && !tasks_.empty()) queue_up(task);
    if (task.inputs_missing == 0 && task.ahead_in_queue == 0 && attempt(task)) return position;

    if (!only_joins) {
      task.variables = rank_.variables.snapshot(uses_of(task));
      for_each_local(uses_of(task), [&](Storage& storage, bool written) {
        if (written) {
          storage.last_writer = position;
        } else {
          storage.readers.push_back(position);
        }
      });
    }
    tasks_.emplace_hint(tasks_.end(), position, std::move(task));
    return position;
  }

  bool attempt(Task& task) {
    Work& work = task.work;
    if (!work.waiting) collect_events(task.inputs, work.after);
    rank_.recorder.at(work.moment);
    const Progress progress = task.only_joins ? rank_.recorder.join(work.after) : perform(rank_, work);
    if (progress) {
      events_[work.position] = *progress;
    } else {
      blocked_.push_back(work.position);
    }
    return progress.has_value();
  }

  void resume(Task& task) {
    const bool overtakes = task.ahead_in_queue > 0;
    if (overtakes && !footprint(task).shaped) return;
    swap_variables(task);
    const bool finished = attempt(task);
    swap_variables(task);
    if (!finished) return;
    if (task.overtaken_by != ir::kNone) report_overtaking(task);
    if (overtakes) note_overtaking(task);

    for (const Position position : task.dependants) {
      Task& dependant = tasks_.at(position);
      if (--dependant.inputs_missing == 0 && (dependant.ahead_in_queue == 0 || out_of_order_))
        ready_.push(position);
    }
    if (!overtakes) retire(task.work.position);
  }

  // A task leaves the queue once it has run and all ahead of it have left.
  void retire(Position first) {
    std::vector<Position> leaving{first};
    while (!leaving.empty()) {
      const auto node = tasks_.extract(leaving.back());
      leaving.pop_back();
      for (const Position position : node.mapped().behind_in_queue) {
        Task& next = tasks_.at(position);
        if (--next.ahead_in_queue > 0) continue;
        if (events_[position] != kNotYet) {
          leaving.push_back(position);
        } else if (next.inputs_missing == 0) {
          ready_.push(position);
        }
      }
    }
  }

  const Footprint& footprint(Task& task) {
    if (!task.footprint || !task.footprint->exact) {
      swap_variables(task);
      task.footprint = footprint_of(rank_, task.work.moment, task.inputs_missing == 0);
      swap_variables(task);
    }
    return *task.footprint;
  }

  void note_overtaking(const Task& later) {
    const auto shares_storage = [&](const Task& earlier) {
      const auto& ours = later.variables.buffers;
      const auto& theirs = earlier.variables.buffers;
      return std::find_first_of(ours.begin(), ours.end(), theirs.begin(), theirs.end()) != ours.end();
    };
    for (auto& [position, earlier] : tasks_) {
      if (position >= later.work.position) return;
      if (events_[position] == kNotYet && shares_storage(earlier) &&
          conflict(footprint(earlier), *later.footprint)) {
        earlier.overtaken_by = later.work.moment.statement;
      }
    }
  }

  void report_overtaking(const Task& task) {
    rank_.recorder.at(task.work.moment);
    const Site later = trace::site_of(rank_.program, rank_.recorder.trace(), task.overtaken_by, ir::kNone);
    rank_.recorder.fault(
        FindingKind::kUnsupported,
        fmt::format("this can only run after line {}, which comes later and uses the same local "
                    "elements; no dependency says which of the two should go first",
                    later.line),
        std::span(&later, 1));
  }

  Rank& rank_;
  std::vector<EventId> events_;  // by position
  std::vector<std::vector<Position>> tokens_;
  std::vector<Position> gates_;  // what the statements around control have read, innermost last
  Position floor_ = ir::kNone;   // everything from here on depends on it
  Position settled_ = 0;
  std::vector<EventId> steering_;
  std::map<Position, Task> tasks_;
  std::priority_queue<Position, std::vector<Position>, std::greater<>> ready_;
  std::vector<Position> blocked_;  // tried in this round
  bool out_of_order_ = false;
};

}  // namespace

std::unique_ptr<Scheduler> dataflow_scheduler(Rank& rank) { return std::make_unique<Dataflow>(rank); }

}  // namespace flowverify::interp
