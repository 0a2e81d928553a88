#include "hold_back.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace flowverify::judge {
namespace {

using trace::Access;
using trace::CounterUse;
using trace::Event;

constexpr int kNoJob = -1;

// An event, or the issuing of one. Jobs are numbered over all ranks.
struct Job {
  Event::Kind kind = Event::Kind::kJoin;
  int rank = 0;
  int peer = 0;
  int line = kEndOfLaunch;
  int issue = kNoJob;   // the job that issues it, if it is a signal or part of an async transfer
  int issues = kNoJob;  // of such a job, the put, get or signal that it sets off
  int inputs = 0;
  std::vector<int> dependants;
  std::vector<std::pair<const Access*, std::span<const trace::Interval>>> accesses;
  const CounterUse* use = nullptr;
  int counter = 0;

  bool obeys_fences() const { return kind == Event::Kind::kPut || kind == Event::Kind::kSignal; }
  bool waits() const { return use != nullptr && use->kind == CounterUse::Kind::kWait; }
  bool can_finish(int64_t level) const {
    return !waits() || level == use->value ||
           (level > use->value && use->comparison == ir::Comparison::kAtLeast);
  }
  int64_t applied_to(int64_t level) const {
    if (waits()) return use->reset ? 0 : level;
    return use->kind == CounterUse::Kind::kAdd ? level + use->value : use->value;
  }
};

void add_edge(std::vector<Job>& jobs, int from, int to) {
  jobs[from].dependants.push_back(to);
  ++jobs[to].inputs;
}

// Adds a job that issues each of the puts, gets and signals that are listed just before a kIssue. They can be
// issued in any order, and the agent goes on when all have been. The trace's first event is the job `first`.
void add_issues(std::vector<Job>& jobs, const trace::Trace& trace, int first, int marker) {
  int issue = kNoJob;
  for (int part = marker - 1; part >= 0 && trace.events[part].async; --part) {
    if (trace.events[part].kind != Event::Kind::kLocal) {  // else it reads the source of the put after it
      issue = static_cast<int>(jobs.size());
      jobs.push_back({.rank = trace.rank, .issues = first + part});
      for (const int earlier : trace.after(marker)) add_edge(jobs, first + earlier, issue);
      add_edge(jobs, issue, first + marker);
    }
    jobs[first + part].issue = issue;
    add_edge(jobs, issue, first + part);
  }
}

std::vector<Job> jobs_of(const ir::Program& program, std::span<const trace::Trace> traces) {
  std::vector<Job> jobs;
  std::map<std::pair<trace::Memory, int64_t>, int> counters;
  for (const trace::Trace& trace : traces) {
    const int first = static_cast<int>(jobs.size());
    for (const Event& event : trace.events) {
      const int line =
          event.statement == ir::kNone ? kEndOfLaunch : program.statements[event.statement].where.line;
      jobs.push_back({.kind = event.kind, .rank = trace.rank, .peer = event.peer, .line = line});
    }
    for (int event = 0; event < std::ssize(trace.events); ++event) {
      for (const int earlier : trace.after(event)) add_edge(jobs, first + earlier, first + event);
      if (trace.events[event].kind == Event::Kind::kIssue) add_issues(jobs, trace, first, event);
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

// The trace's edges already say what a fence or a quiet covers in its own agent. The device adds what it
// covers of other agents: whatever they have in flight at that moment.
class Device {
 public:
  explicit Device(std::span<const Job> jobs) : done(jobs.size()), jobs_(jobs), levels_(jobs.size()) {
    for (const Job& job : jobs) inputs_.push_back(job.inputs);
    for (int job = 0; job < std::ssize(jobs); ++job) {
      if (jobs[job].inputs == 0) start(job);
    }
  }

  // Until nothing else can move. A fence can only hold things up, so each is put off for as long as possible.
  void run_without(int held) {
    while (finish_some(held, false) || finish_some(held, true)) {
    }
  }

  std::vector<bool> done;
  bool lost_its_value = false;  // the wait that was held back

 private:
  // Finishes all other jobs that can, or else one fence. Says whether any did.
  bool finish_some(int held, bool a_fence) {
    bool moved = false;
    for (const int job : std::exchange(started_, {})) {
      const bool its_turn = jobs_[job].kind == Event::Kind::kFence ? a_fence && !moved : !a_fence;
      if (job == held || !its_turn || !can_finish(job)) {
        started_.push_back(job);
        continue;
      }
      const bool held_was_ready = held != kNoJob && can_finish(held);
      finish(job);
      lost_its_value = lost_its_value || (held_was_ready && !can_finish(held));
      moved = true;
    }
    return moved;
  }

  bool can_finish(int job) {
    if (inputs_[job] > 0) return false;
    if (jobs_[job].waits()) return jobs_[job].can_finish(levels_[jobs_[job].counter]);
    if (jobs_[job].kind == Event::Kind::kQuiet) return in_flight_[jobs_[job].rank].empty();
    const auto behind = behind_.find(job);
    return behind == behind_.end() ||
           std::ranges::all_of(behind->second, [&](int first) -> bool { return done[first]; });
  }

  void start(int job) {
    started_.push_back(job);
    if (jobs_[job].issue == kNoJob) queue_behind_fences(job);
  }

  void queue_behind_fences(int job) {
    if (!jobs_[job].obeys_fences()) return;
    for (const int earlier : fenced_[jobs_[job].rank]) {
      if (jobs_[earlier].peer == jobs_[job].peer) behind_[job].push_back(earlier);
    }
  }

  void finish(int number) {
    const Job& job = jobs_[number];
    done[number] = true;
    if (job.use != nullptr) levels_[job.counter] = job.applied_to(levels_[job.counter]);
    if (job.issue != kNoJob) {
      in_flight_[job.rank].erase(number);
      fenced_[job.rank].erase(number);
    }
    if (job.issues != kNoJob) {
      in_flight_[job.rank].insert(job.issues);
      queue_behind_fences(job.issues);
    }
    if (job.kind == Event::Kind::kFence) {
      for (const int covered : in_flight_[job.rank]) {
        if (jobs_[covered].obeys_fences()) fenced_[job.rank].insert(covered);
      }
    }
    for (const int next : job.dependants) {
      if (--inputs_[next] == 0) start(next);
    }
  }

  std::span<const Job> jobs_;
  std::vector<int> inputs_;
  std::vector<int> started_;
  std::vector<int64_t> levels_;             // of each counter, at the number of its first use
  std::map<int, std::set<int>> in_flight_;  // by rank
  std::map<int, std::set<int>> fenced_;     // those of them that a fence has covered
  std::map<int, std::vector<int>> behind_;  // what must land before a job does
};

bool share_an_index(const trace::Interval& a, const trace::Interval& b) {
  for (int64_t i = 0; i < a.extent; ++i) {
    const int64_t distance = a.offset + i * a.step - b.offset;
    if (distance >= 0 && distance % b.step == 0 && distance / b.step < b.extent) return true;
  }
  return false;
}

bool changes_clash(const Job& a, const Job& b) {
  return a.use != nullptr && b.use != nullptr && a.counter == b.counter &&
         a.applied_to(b.applied_to(0)) != b.applied_to(a.applied_to(0));
}

bool accesses_conflict(const Job& a, const Job& b) {
  for (const auto& [x, x_box] : a.accesses) {
    for (const auto& [y, y_box] : b.accesses) {
      if (x->memory != y->memory || (x->mode == y->mode && x->mode != Access::Mode::kWrite)) continue;
      if (std::equal(x_box.begin(), x_box.end(), y_box.begin(), share_an_index)) return true;
    }
  }
  return false;
}

}  // namespace

Faults hold_back_each_event(const ir::Program& program, std::span<const trace::Trace> traces) {
  const std::vector<Job> jobs = jobs_of(program, traces);
  Faults faults{.hangs = traces.front().ending == trace::Ending::kStuck};
  std::map<int, std::vector<bool>> done_without;
  for (int held = 0; held < std::ssize(jobs); ++held) {
    const Job& job = jobs[held];
    if (job.use == nullptr && job.accesses.empty()) continue;
    Device device(jobs);
    // The later it is issued, the fewer fences and quiets cover it.
    if (job.issue != kNoJob) device.run_without(job.issue);
    device.run_without(held);
    for (const auto& [other, done] : done_without) {
      if (!done[held] || !device.done[other]) continue;
      if (changes_clash(job, jobs[other])) faults.clashes = true;
      if (accesses_conflict(job, jobs[other])) faults.races.insert(std::minmax(job.line, jobs[other].line));
    }
    done_without[held] = device.done;
    device.run_without(kNoJob);
    if (device.lost_its_value) faults.clashes = true;
    if (std::find(device.done.begin(), device.done.end(), false) != device.done.end()) faults.hangs = true;
  }
  return faults;
}

}  // namespace flowverify::judge
