#include "interp/scheduler.h"
#include "interp/thread_order.h"

namespace flowverify::interp {
namespace {

// Each statement follows the one before, so control itself stands at one that is blocked.
class Sequential final : public Scheduler {
 public:
  explicit Sequential(Rank& rank) : rank_(rank) {}

  bool issue(Moment moment) override {
    const ir::Action& action = rank_.program.statements[moment.statement].action;
    if (!blocked_) {
      work_.moment = moment;
      work_.after = rank_.facts.has_threads ? start_on_threads(rank_, action) : rank_.past->after;
    }
    const Progress progress = perform(rank_, work_);
    blocked_ = !progress;
    if (blocked_) return false;
    if (rank_.facts.has_threads) {
      finish_on_threads(rank_, work_, action, *progress);
    } else {
      rank_.past->after = {*progress};
    }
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
  Rank& rank_;
  Work work_;
  bool blocked_ = false;
};

}  // namespace

std::unique_ptr<Scheduler> sequential_scheduler(Rank& rank) { return std::make_unique<Sequential>(rank); }

}  // namespace flowverify::interp
