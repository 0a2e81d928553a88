#include "hold_back.h"

#include <algorithm>
#include <map>
#include <utility>

namespace flowverify::judge {
namespace {

using trace::Access;
using trace::CounterUse;

struct Job {
  int inputs = 0;
  std::vector<int> dependants;
  std::vector<std::pair<const Access*, std::span<const trace::Interval>>> accesses;
  const CounterUse* use = nullptr;
  int counter = 0;

  bool waits() const {
    return use != nullptr &&
           (use->kind == CounterUse::Kind::kWaitAtLeast || use->kind == CounterUse::Kind::kWaitEqual);
  }
  bool can_finish(int64_t level) const {
    return !waits() || level == use->value ||
           (level > use->value && use->kind == CounterUse::Kind::kWaitAtLeast);
  }
  int64_t applied_to(int64_t level) const {
    if (waits()) return use->reset ? 0 : level;
    return use->kind == CounterUse::Kind::kAdd ? level + use->value : use->value;
  }
};

std::vector<Job> jobs_of(std::span<const trace::Trace> traces) {
  std::vector<Job> jobs;
  std::map<std::pair<trace::Memory, int64_t>, int> counters;
  for (const trace::Trace& trace : traces) {
    const int first = static_cast<int>(jobs.size());
    jobs.resize(first + trace.events.size());
    for (int event = 0; event < std::ssize(trace.events); ++event) {
      jobs[first + event].inputs = static_cast<int>(trace.after(event).size());
      for (const int earlier : trace.after(event)) jobs[first + earlier].dependants.push_back(first + event);
    }
    for (const Access& access : trace.accesses)
      jobs[first + access.event].accesses.emplace_back(&access, trace.box(access));
    for (const CounterUse& use : trace.counter_uses) {
      jobs[first + use.event].use = &use;
      jobs[first + use.event].counter =
          counters.try_emplace({use.memory, use.index}, first + use.event).first->second;
    }
  }
  return jobs;
}

class Device {
 public:
  explicit Device(std::span<const Job> jobs) : done(jobs.size()), jobs_(jobs) {
    for (int job = 0; job < std::ssize(jobs); ++job) {
      inputs_.push_back(jobs[job].inputs);
      if (jobs[job].inputs == 0) started_.push_back(job);
    }
  }

  // Until nothing else can move.
  void run_without(int held) {
    for (bool moved = true; moved;) {
      moved = false;
      for (const int job : std::exchange(started_, {})) {
        if (job != held && can_finish(job)) {
          const bool held_was_ready = held >= 0 && can_finish(held);
          finish(job);
          lost_its_value = lost_its_value || (held_was_ready && !can_finish(held));
          moved = true;
        } else {
          started_.push_back(job);
        }
      }
    }
  }

  std::vector<bool> done;
  bool lost_its_value = false;  // the wait that was held back

 private:
  bool can_finish(int job) {
    return inputs_[job] == 0 && (!jobs_[job].waits() || jobs_[job].can_finish(levels_[jobs_[job].counter]));
  }

  void finish(int job) {
    done[job] = true;
    if (jobs_[job].use != nullptr)
      levels_[jobs_[job].counter] = jobs_[job].applied_to(levels_[jobs_[job].counter]);
    for (const int next : jobs_[job].dependants) {
      if (--inputs_[next] == 0) started_.push_back(next);
    }
  }

  std::span<const Job> jobs_;
  std::vector<int> inputs_;
  std::vector<int> started_;
  std::map<int, int64_t> levels_;
};

bool share_an_index(const trace::Interval& a, const trace::Interval& b) {
  for (int64_t i = 0; i < a.extent; ++i) {
    const int64_t distance = a.offset + i * a.step - b.offset;
    if (distance >= 0 && distance % b.step == 0 && distance / b.step < b.extent) return true;
  }
  return false;
}

bool order_matters(const Job& a, const Job& b) {
  if (a.use != nullptr && b.use != nullptr && a.counter == b.counter) {
    return a.applied_to(b.applied_to(0)) != b.applied_to(a.applied_to(0));
  }
  for (const auto& [x, x_box] : a.accesses) {
    for (const auto& [y, y_box] : b.accesses) {
      if (x->memory != y->memory || (x->mode == y->mode && x->mode != Access::Mode::kWrite)) continue;
      if (std::equal(x_box.begin(), x_box.end(), y_box.begin(), share_an_index)) return true;
    }
  }
  return false;
}

}  // namespace

bool survives_every_hold(std::span<const trace::Trace> traces) {
  const std::vector<Job> jobs = jobs_of(traces);
  std::map<int, std::vector<bool>> done_without;
  for (int held = 0; held < std::ssize(jobs); ++held) {
    if (jobs[held].use == nullptr && jobs[held].accesses.empty()) continue;
    Device device(jobs);
    device.run_without(held);
    for (const auto& [other, done] : done_without) {
      if (done[held] && device.done[other] && order_matters(jobs[held], jobs[other])) return false;
    }
    done_without[held] = device.done;
    device.run_without(-1);
    if (device.lost_its_value || std::count(device.done.begin(), device.done.end(), false) > 0) return false;
  }
  return true;
}

}  // namespace flowverify::judge
