#include "report/perfetto.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "report/digest.h"
#include "report/escape.h"
#include "report/estimate.h"

namespace flowverify::report {
namespace {

using EventKind = results::Timeline::Event::Kind;

// An agent has a track for each pipe, and one for its waits. A rank's part of the critical path, whichever
// agents it passes through, is one more track of its main agent.
constexpr int kWaitTrack = kPipeNames.size();
constexpr int kPathTrack = kWaitTrack + 1;
constexpr int kTracksOfAgent = kPathTrack + 1;

std::string_view name_of_track(int track) {
  return track == kWaitTrack ? "waits" : track == kPathTrack ? "critical path" : kPipeNames[track];
}

void add_item(std::string& list, std::string_view item) {
  list.append(list.empty() ? "\n" : ",\n").append(item);
}

std::string pipes_json(const ForEachPipe& cycles) {
  std::string members;
  for (size_t pipe = 0; pipe < cycles.size(); ++pipe) {
    members += fmt::format(R"({}"{}":{:.1f})", pipe == 0 ? "" : ",", kPipeNames[pipe], cycles[pipe]);
  }
  return '{' + members + '}';
}

std::string estimate_json(const results::Case& owner, const results::Stage& stage, const Estimate& estimate) {
  std::string ranks;
  for (const ForEachPipe& busy : estimate.busy) add_item(ranks, pipes_json(busy));
  return fmt::format(
      R"({{"case":{},"stage":{},"finishes":{},"cycles":{:.1f},"critical_path_pipe_cycles":{},)"
      R"("critical_path_link_cycles":{:.1f},"communication_cycles":{:.1f},"hidden_cycles":{:.1f},"pipe_cycles":[{}]}})",
      json_string(owner.name), json_string(stage.name), estimate.never_finished == 0, estimate.cycles,
      pipes_json(estimate.path_on_pipes), estimate.path_on_links, estimate.communication, estimate.hidden,
      ranks);
}

// Viewers keep whole nanoseconds, and slices on a track must not overlap in those.
class TraceWriter {
 public:
  explicit TraceWriter(const CostModel& model) : model_(model) {}

  void add_stage(const std::string& title, const results::Stage& stage, const Schedule& schedule,
                 const Estimate& estimate) {
    stage_ = &stage;
    schedule_ = &schedule;
    wait_ends_.clear();
    first_threads_.clear();
    for (int32_t rank = 0; rank < schedule.slots.size(); ++rank) {
      first_threads_.push_back(next_thread_);
      next_thread_ += (std::ssize(stage.timelines[rank].agents) + 1) * kTracksOfAgent;
      add_name("process_name", {rank}, fmt::format("{}rank {}", title, rank));
      add_work(rank);
      add_waits(rank, estimate.cycles);
    }
    for (const PathStep& step : estimate.critical_path) {
      add_slice(step.at, kPathTrack, nanoseconds(step.from), nanoseconds(step.until), step.until - step.from);
    }
    for (const Release& release : schedule.releases) add_arrow(release);
    first_process_ += static_cast<int>(schedule.slots.size());
  }

  const std::string& events() const { return events_; }

 private:
  struct Track {
    int32_t rank = 0;
    int32_t agent = ir::kNone;
    int number = 0;  // a pipe, kWaitTrack or kPathTrack
  };

  double nanoseconds(double cycles) const { return std::round(cycles / model_.clock_ghz); }
  const results::Timeline::Event& event_of(EventRef at) const {
    return stage_->timelines[at.rank].events[at.event];
  }

  const std::string& agent_name(int32_t rank, int32_t agent) const {
    return stage_->timelines[rank].agents[agent];
  }

  Track track_of(EventRef at, int number) const {
    return {at.rank, number == kPathTrack ? ir::kNone : event_of(at).agent, number};
  }
  int64_t thread_of(Track track) const {
    const int64_t place = track.agent == ir::kNone ? 0 : track.agent + 1;
    return first_threads_[track.rank] + place * kTracksOfAgent + track.number;
  }
  std::string ids_of(Track track) const {
    return fmt::format(R"("pid":{},"tid":{})", first_process_ + track.rank, thread_of(track));
  }

  void add_name(std::string_view what, Track track, std::string_view name) {
    add_item(events_, fmt::format(R"({{"ph":"M","name":"{}",{},"args":{{"name":{}}}}})", what, ids_of(track),
                                  json_string(name)));
  }

  void name_once(Track track) {
    if (!named_threads_.insert(thread_of(track)).second) return;
    const std::string owner = track.agent == ir::kNone ? "" : agent_name(track.rank, track.agent) + ": ";
    add_name("thread_name", track, owner + std::string(name_of_track(track.number)));
  }

  void add_slice(EventRef at, int number, double from, double until, double cycles,
                 std::string_view suffix = {}) {
    const Track track = track_of(at, number);
    name_once(track);

    const results::Timeline::Event& event = event_of(at);
    const results::Operation* operation = operation_of(*stage_, event.statement);
    std::string details = fmt::format(R"("cycles":{:.1f})", cycles);
    if (event.bytes > 0) details += fmt::format(R"(,"bytes":{})", event.bytes);
    if (event.agent != ir::kNone)
      details += fmt::format(R"(,"agent":{})", json_string(agent_name(at.rank, event.agent)));
    if (event.peer != ir::kNone) details += fmt::format(R"(,"peer":{})", event.peer);
    if (operation != nullptr) {
      details += fmt::format(R"(,"source":{})", json_string(place_of({0, operation->file, operation->line})));
    }
    const std::string name = (operation == nullptr ? "step" : operation->opcode) + std::string(suffix);
    add_item(events_,
             fmt::format(R"({{"ph":"X","name":{},"cat":"{}",{},"ts":{:.3f},"dur":{:.3f},"args":{{{}}}}})",
                         json_string(name), name_of_track(number), ids_of(track), from / 1000,
                         (until - from) / 1000, details));
  }

  void add_work(int32_t rank) {
    for (EventRef at{rank, 0}; at.event < schedule_->slots[rank].size(); ++at.event) {
      const Slot& slot = (*schedule_)[at];
      const EventKind kind = event_of(at).kind;
      if (slot.finish == kNever || kind == EventKind::kJoin || kind == EventKind::kWait) continue;
      add_slice(at, static_cast<int>(slot.pipe), nanoseconds(slot.start), nanoseconds(slot.end),
                slot.end - slot.start);
    }
  }

  // The waits of one agent can overlap, so each is drawn from where the one before it ended, and wide enough
  // to take an arrow.
  void add_waits(int32_t rank, double last_cycle) {
    const double stuck_until = last_cycle * 1.1 + 1;
    std::vector<std::pair<double, EventRef>> waits;
    for (EventRef at{rank, 0}; at.event < schedule_->slots[rank].size(); ++at.event) {
      const Slot& slot = (*schedule_)[at];
      if (event_of(at).kind != EventKind::kWait || slot.ready == kNever) continue;
      waits.emplace_back(slot.finish == kNever ? stuck_until : slot.finish, at);
    }
    std::ranges::sort(waits);
    std::map<int32_t, double> drawn_until;  // by agent
    for (const auto& [finish, at] : waits) {
      const Slot& slot = (*schedule_)[at];
      double& until = drawn_until[event_of(at).agent];
      const double from = std::max(until, nanoseconds(slot.ready));
      until = std::max(from + 2, nanoseconds(finish));
      add_slice(at, kWaitTrack, from, until, finish - slot.ready,
                slot.finish == kNever ? " (never finishes)" : "");
      wait_ends_[at] = until;
    }
  }

  void add_arrow(const Release& release) {
    const auto wait_end = wait_ends_.find(release.wait);
    if (wait_end == wait_ends_.end()) return;
    const Slot& signal = (*schedule_)[release.signal];
    const auto add_end = [&](std::string_view phase, EventRef at, int number, double time) {
      add_item(events_, fmt::format(R"({{{},"name":"signal","cat":"signal","id":{},{},"ts":{:.3f}}})", phase,
                                    arrows_, ids_of(track_of(at, number)), time / 1000));
    };
    ++arrows_;
    add_end(R"("ph":"s")", release.signal, static_cast<int>(signal.pipe),
            nanoseconds((signal.start + signal.end) / 2));
    add_end(R"("ph":"f","bp":"e")", release.wait, kWaitTrack, wait_end->second - 1);
  }

  const CostModel& model_;
  std::string events_;
  int first_process_ = 1;
  // Viewers take thread ids to be unique in the whole trace and apart from process ids, and 0 to be an idle
  // task.
  int64_t next_thread_ = 1'000'000;
  int64_t arrows_ = 0;
  std::set<int64_t> named_threads_;

  const results::Stage* stage_ = nullptr;
  const Schedule* schedule_ = nullptr;
  std::vector<int64_t> first_threads_;  // by rank
  std::map<EventRef, double> wait_ends_;
};

}  // namespace

TraceReport trace_report(const results::Results& results, const CostModel& model) {
  TraceWriter writer(model);
  std::string estimates;
  std::string summary;
  for (const results::Case& each : results.cases) {
    const results::Stage* stage = timed_stage(each);
    if (stage == nullptr) {
      summary +=
          fmt::format("no estimate for {}: the results hold no timeline of it\n", printable(each.name));
      continue;
    }
    const Schedule schedule = schedule_stage(*stage, model);
    const Estimate estimate = estimate_of(*stage, schedule);
    writer.add_stage(results.cases.size() == 1 ? "" : each.name + ": ", *stage, schedule, estimate);
    add_item(estimates, estimate_json(each, *stage, estimate));
    summary += estimate_text(each, *stage, estimate, model);
  }
  if (!estimates.empty()) summary += fmt::format("these are {}\n", kEstimateCaveat);
  return {
      fmt::format(R"({{"displayTimeUnit":"ns","otherData":{{"note":"{}","clock_ghz":{},"estimates":[{}]}},)"
                  "\n\"traceEvents\":[{}]}}\n",
                  kEstimateCaveat, model.clock_ghz, estimates, writer.events()),
      summary};
}

}  // namespace flowverify::report
