#include "frontend/triton/lower/host_order.h"

#include <algorithm>
#include <map>

#include "frontend/triton/lower/host_memory.h"
#include "ir/expr.h"

namespace flowverify::triton {
namespace {

// For each stream, the position of the last of its steps that has finished. Joins are never in it.
class StreamClock {
 public:
  int32_t at(int32_t stream) const {
    const auto found = last_.find(stream);
    return found == last_.end() ? ir::kNone : found->second;
  }
  void include(int32_t stream, int32_t position) { last_[stream] = std::max(at(stream), position); }
  void include(const StreamClock& other) {
    for (const auto& [stream, position] : other.last_) include(stream, position);
  }
  const std::map<int32_t, int32_t>& entries() const { return last_; }

 private:
  std::map<int32_t, int32_t> last_;
};

class StepOrderer {
 public:
  explicit StepOrderer(std::span<const HostStep> steps) : steps_(steps) {
    for (int32_t position = 0; position < std::ssize(steps); ++position) add(position);
  }

  std::vector<Stretch> stretches() && {
    // A stretch starts at a step if neither it nor any later one can run beside an earlier one.
    for (size_t i = first_beside_.size(); i > 1; --i)
      first_beside_[i - 2] = std::min(first_beside_[i - 2], first_beside_[i - 1]);
    std::vector<Stretch> all;
    for (size_t i = 0; i < ordered_.size(); ++i) {
      if (first_beside_[i] == ordered_[i].position) all.emplace_back();
      all.back().push_back(std::move(ordered_[i]));
    }
    std::ranges::for_each(all, keep_waits_inside);
    return all;
  }

 private:
  struct Stream {
    std::vector<int32_t> positions;  // of its steps so far, without joins
    StreamClock finished;            // when all its steps so far have
    StreamClock awaited;             // what their `after` lists stand for
  };

  static void keep_waits_inside(Stretch& stretch) {
    const int32_t start = stretch.front().position;
    for (OrderedStep& step : stretch) {
      std::erase_if(step.waits_for, [&](int32_t earlier) { return earlier < start; });
      for (const int32_t earlier : step.waits_for)
        std::ranges::lower_bound(stretch, earlier, {}, &OrderedStep::position)->is_awaited = true;
    }
  }

  void add(int32_t position) {
    const HostStep& step = steps_[position];
    Stream& stream = streams_[step.stream];
    for (const int32_t earlier : step.after) stream.awaited.include(clocks_[earlier]);
    stream.finished.include(stream.awaited);
    if (!std::holds_alternative<HostStep::Join>(step.action)) {
      const int32_t previous = stream.positions.empty() ? ir::kNone : stream.positions.back();
      const bool overlaps = may_overlap(step, previous) && stream.awaited.at(step.stream) < previous;
      ordered_.push_back({position, needed_waits(stream.finished, previous), false, overlaps});
      first_beside_.push_back(std::min(first_unfinished(stream.finished), overlaps ? previous : position));
      stream.positions.push_back(position);
      stream.finished.include(step.stream, position);
    }
    clocks_.push_back(stream.finished);
  }

  bool may_overlap(const HostStep& step, int32_t previous) const {
    const auto* launch = std::get_if<HostStep::Launch>(&step.action);
    return launch != nullptr && launch->overlaps && previous != ir::kNone &&
           (std::holds_alternative<HostStep::Launch>(steps_[previous].action) ||
            is_torch_kernel(steps_[previous]));
  }

  // The steps of the clock that neither `previous` nor another of them follows.
  std::vector<int32_t> needed_waits(const StreamClock& clock, int32_t previous) const {
    std::vector<int32_t> needed;
    for (const auto& entry : clock.entries()) {
      const auto follows_it = [&](const auto& other) {
        return other.first != entry.first && clocks_[other.second].at(entry.first) >= entry.second;
      };
      if (entry.second != previous && std::ranges::none_of(clock.entries(), follows_it))
        needed.push_back(entry.second);
    }
    return needed;
  }

  // The earliest step so far that the clock lacks, or a number above all positions.
  int32_t first_unfinished(const StreamClock& clock) const {
    auto first = static_cast<int32_t>(steps_.size());
    for (const auto& [number, stream] : streams_) {
      const auto next = std::ranges::upper_bound(stream.positions, clock.at(number));
      if (next != stream.positions.end()) first = std::min(first, *next);
    }
    return first;
  }

  std::span<const HostStep> steps_;
  std::map<int32_t, Stream> streams_;
  std::vector<StreamClock> clocks_;  // by position, when that step has finished
  std::vector<OrderedStep> ordered_;
  std::vector<int32_t> first_beside_;  // for each of those, the first step that it may run beside, or itself
};

}  // namespace

std::vector<Stretch> stretches_of(std::span<const HostStep> steps) { return StepOrderer(steps).stretches(); }

}  // namespace flowverify::triton
