#include "interp/counter_server.h"

#include <algorithm>
#include <utility>

#include "interp/words.h"

namespace flowverify::interp {
namespace {

bool can_finish(const Request& request, int64_t held) {
  const CounterUse& use = request.use;
  if (use.kind == CounterUse::Kind::kWait) return holds(held, use.comparison, use.value);
  return request.spin.empty() || trace::evaluate(request.spin, held) != 0 || use.leaves(held);
}

CounterId key_of(const CounterId& counter) { return {counter.memory, trace::offset_of_word(counter.index)}; }

}  // namespace

void CounterServer::change(Storage& counters, int64_t index, int64_t value) {
  const CounterId counter{counters.id, index};
  CounterState& state = counters.counters[index];
  if (is_steered(counter)) past_values_[counter].push_back(state.value);
  state.value = value;
  ++state.version;
  sleepers_.changed(counters, index, value);
  if (held_.contains(key_of(counter))) stirred_.insert(key_of(counter));
}

void CounterServer::receive(int sender, Request request) {
  if (request.word_bytes > 0) windows_with_words_.insert(request.use.memory);
  if (request.candidates.empty()) request.candidates = {request.use.index};
  const auto held = std::make_shared<Held>(Held{sender, std::move(request)});
  for (const int64_t index : held->request.candidates) {
    const CounterId counter = key_of({held->request.use.memory, index});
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
  stir_rewritten_words();
  if (part_ == Part::kDeparting) {
    if (const CounterId key = key_of(steering_.departure->counter); held_.contains(key))
      serve_counter(key, round, answers);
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
  std::vector<std::shared_ptr<Held>>& requests = held_.at(counter);
  for (const std::shared_ptr<Held>& held : requests)
    held->served = held->served || serve_request(*held, counter, round, answers);
  std::erase_if(requests, [](const std::shared_ptr<Held>& held) { return held->served; });
  return !requests.empty();
}

bool CounterServer::serve_request(Held& held, const CounterId& key, int32_t round,
                                  std::vector<Answer>& answers) {
  const Request& request = held.request;
  const bool is_word = request.word_bytes > 0;
  Storage& counters = variables_.window(key.memory.buffer, key.memory.instance);
  const CounterId counter{key.memory,
                          is_word ? open_word(counters, key.index, request.word_bytes) : key.index};
  const CounterState now = counters.counters[counter.index];
  const std::optional<int32_t> version = version_for(request, counter, now.version);
  if (!version || *version > now.version) return false;
  const int64_t seen = *version == now.version ? now.value : past_values_.at(counter)[*version];
  const std::optional<int64_t> left = request.use.leaves(seen);
  Reply reply{request.ticket, counter.index, seen, *version, trace::time_of(round, Phase::kServing)};
  if (is_word) {
    reply.initial = counters.words.at(key.index).initial;
    reply.trouble = trouble_with(counters, request, seen, left);
    held.met_unwritten |= reply.trouble == WordTrouble::kUnwritten;
    if (held.met_unwritten && reply.trouble == WordTrouble::kNone) reply.trouble = WordTrouble::kUnwritten;
  }
  if (!can_finish(request, seen) || (left && *version != now.version)) return false;
  answers.push_back({held.sender, reply});
  if (is_word && !request.only_watches) close_word(counters, key.index, left);
  if (left) change(counters, counter.index, *left);
  return true;
}

void CounterServer::stir_rewritten_words() {
  for (const Memory& memory : windows_with_words_) {
    for (const int64_t offset :
         std::exchange(variables_.window(memory.buffer, memory.instance).rewritten_words, {})) {
      if (held_.contains({memory, offset})) stirred_.insert({memory, offset});
    }
  }
}

std::vector<CounterServer::Answer> CounterServer::describe_held_words() {
  std::vector<Answer> answers;
  for (const auto& [key, requests] : held_) {
    for (const std::shared_ptr<Held>& held : requests) {
      if (held->request.word_bytes == 0) continue;
      Storage& window = variables_.window(key.memory.buffer, key.memory.instance);
      answers.push_back({held->sender,
                         {.ticket = held->request.ticket,
                          .index = open_word(window, key.index, held->request.word_bytes),
                          .initial = window.words.at(key.index).initial,
                          .is_served = false}});
    }
  }
  return answers;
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
