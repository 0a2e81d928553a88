#include "interp/scheduler.h"

namespace flowverify::interp {
namespace {

// Each statement follows the one before, so control itself stands at one that is blocked.
class Sequential final : public Scheduler {
 public:
  explicit Sequential(Rank& rank) : rank_(rank) {}

  bool issue(Moment moment) override {
    const ir::Action& action = rank_.program.statements[moment.statement].action;
    const bool by_one_thread = rank_.facts.has_lone_threads && ir::is_by_one_thread(action);
    if (!blocked_) {
      if (rank_.facts.has_lone_threads) gather_threads(action);
      work_.moment = moment;
      work_.after = rank_.past->of_threads(by_one_thread);
    }
    const Progress progress = perform(rank_, work_);
    blocked_ = !progress;
    if (blocked_) return false;
    rank_.past->of_threads(by_one_thread) = {*progress};
    if (rank_.past->of_one_thread && !by_one_thread) let_one_thread_follow(action, *progress);
    work_.waiting.reset();
    work_.polling.reset();
    return true;
  }

  std::vector<EventId>* may_steer(Moment moment) override {
    return has_operands(rank_, moment.statement) ? &rank_.past->after : nullptr;
  }
  void steered(Moment /*moment*/) override {}
  void leave() override {}
  void rebind(const ir::Statement& /*statement*/) override {}

  bool settle() override {
    if (rank_.errands.holds_back_quiet(*rank_.past)) return false;
    Past& past = *rank_.past;
    past.after = {past.in_flight.quiet(past.after, rank_.recorder)};
    return true;
  }

  bool end_launch() override {
    if (rank_.facts.has_relaxed) rank_.past->after = {system_fence(rank_, rank_.past->after)};
    return true;
  }
  void catch_up() override {}

  const Work::Waiting* waits_for_a_change() const override {
    return work_.waiting && work_.waiting->only_for_a_change ? &*work_.waiting : nullptr;
  }

  void describe_unfinished() override {
    if (rank_.thread->errand != nullptr) return rank_.errands.describe_unfinished(*rank_.thread->errand);
    if (blocked_) interp::describe_unfinished(rank_, work_, true);
  }

 private:
  void gather_threads(const ir::Action& action) {
    if (std::holds_alternative<ir::ThreadBarrier>(action)) rank_.past->threads_meet();
    if (std::holds_alternative<ir::Load>(action) || std::holds_alternative<ir::Store>(action))
      rank_.past->of_threads(true);
  }

  // The one thread does its share of a statement of all the threads, but waits for none of the others' loads.
  void let_one_thread_follow(const ir::Action& action, EventId event) {
    Past& past = *rank_.past;
    if (const auto* fence = std::get_if<ir::MemoryFence>(&action)) {
      Work own{work_.moment, *past.of_one_thread};
      past.of_one_thread = {*perform(rank_, own, *fence)};
    } else if (!std::holds_alternative<ir::Load>(action) && !std::holds_alternative<ir::Compute>(action) &&
               !std::holds_alternative<ir::Declare>(action)) {
      past.one_thread_took_part(event);
    }
  }

  Rank& rank_;
  Work work_;
  bool blocked_ = false;
};

}  // namespace

std::unique_ptr<Scheduler> sequential_scheduler(Rank& rank) { return std::make_unique<Sequential>(rank); }

}  // namespace flowverify::interp
