#include "interp/counter_server.h"

#include <algorithm>
#include <utility>

namespace flowverify::interp {
namespace {

bool can_finish(const Request& request, int64_t held) {
  const CounterUse& use = request.use;
  if (use.kind == CounterUse::Kind::kWait) return holds(held, use.comparison, use.value);
  return request.spin.empty() || trace::evaluate(request.spin, held) != 0 || use.leaves(held);
}

}  // namespace

void CounterServer::change(Storage& counters, int64_t index, int64_t value) {
  const CounterId counter{counters.id, index};
  CounterState& state = counters.counters[index];
  if (is_steered(counter)) past_values_[counter].push_back(state.value);
  state.value = value;
  ++state.version;
  sleepers_.changed(counters, index, value);
  if (held_.contains(counter)) stirred_.insert(counter);
}

void CounterServer::receive(int sender, Request request) {
  if (request.candidates.empty()) request.candidates = {request.use.index};
  const auto held = std::make_shared<Held>(Held{sender, std::move(request)});
  for (const int64_t index : held->request.candidates) {
    const CounterId counter{held->request.use.memory, index};
    held_[counter].push_back(held);
    stirred_.insert(counter);
  }
}

bool CounterServer::is_steered(const CounterId& counter) const {
  return steering_.departure &&
         (counter == steering_.departure->counter || std::ranges::binary_search(steering_.counters, counter));
}

bool CounterServer::expects(uint64_t name) const {
  return part_ == Part::kFirst && (steering_.departure->name == name ||
                                   std::ranges::count(steering_.turns, name, &trace::Turn::name) > 0);
}

bool CounterServer::depart() {
  if (part_ != Part::kFirst) return false;
  part_ = Part::kDeparting;
  return true;
}

std::vector<CounterServer::Answer> CounterServer::serve(int32_t round) {
  std::vector<Answer> answers;
  if (part_ == Part::kDeparting) {
    if (held_.contains(steering_.departure->counter))
      serve_counter(steering_.departure->counter, round, answers);
    part_ = Part::kFree;
    for (const auto& [counter, requests] : held_) stirred_.insert(counter);
  }
  // Serving a change stirs its counter again.
  while (!stirred_.empty()) {
    const CounterId counter = stirred_.extract(stirred_.begin()).value();
    if (serve_counter(counter, round, answers)) continue;
    held_.erase(counter);
    stirred_.erase(counter);
  }
  return answers;
}

// Goes once through the requests for a counter, and returns whether any is left.
bool CounterServer::serve_counter(const CounterId& counter, int32_t round, std::vector<Answer>& answers) {
  Storage& counters = variables_.window(counter.memory.buffer, counter.memory.instance);
  std::vector<std::shared_ptr<Held>>& requests = held_.at(counter);
  for (const std::shared_ptr<Held>& held : requests) {
    if (held->served) continue;
    const CounterState now = counters.counters[counter.index];
    const std::optional<int32_t> version = version_for(held->request, counter, now.version);
    if (!version || *version > now.version) continue;
    const int64_t seen = *version == now.version ? now.value : past_values_.at(counter)[*version];
    const std::optional<int64_t> left = held->request.use.leaves(seen);
    if (!can_finish(held->request, seen) || (left && *version != now.version)) continue;
    held->served = true;
    answers.push_back(
        {held->sender,
         {held->request.ticket, counter.index, seen, *version, trace::time_of(round, Phase::kServing)}});
    if (left) change(counters, counter.index, *left);
  }
  std::erase_if(requests, [](const std::shared_ptr<Held>& held) { return held->served; });
  return !requests.empty();
}

// The version of the counter that the request is to act on, or nothing if it is held back.
std::optional<int32_t> CounterServer::version_for(const Request& request, const CounterId& counter,
                                                  int32_t latest) const {
  if (part_ == Part::kFree || request.only_watches) return latest;
  const auto of_turn = [&](const trace::Turn& turn) {
    return turn.version == ir::kNone ? latest : turn.version;
  };
  const trace::Turn& departure = *steering_.departure;
  const bool departs =
      request.use.name == departure.name && (counter == departure.counter || request.use.any);
  if (part_ == Part::kDeparting) return departs ? std::optional(of_turn(departure)) : std::nullopt;
  if (departs) return std::nullopt;
  if (!steering_.holds_others) {
    const auto is_anothers = [&](const trace::Turn& turn) {
      return turn.counter == counter && turn.version == latest && turn.name != request.use.name;
    };
    return std::ranges::any_of(steering_.turns, is_anothers) ? std::nullopt : std::optional(latest);
  }
  if (!(request.use.any || std::ranges::binary_search(steering_.counters, counter))) return latest;
  // A `wait_any` may have two turns, and the one with a version sorts last.
  const auto next =
      std::ranges::upper_bound(steering_.turns, trace::Turn{counter, request.use.name, INT32_MAX});
  if (next == steering_.turns.begin() || next[-1].counter != counter || next[-1].name != request.use.name)
    return std::nullopt;
  return of_turn(next[-1]);
}

}  // namespace flowverify::interp
