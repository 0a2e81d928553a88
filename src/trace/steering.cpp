#include "trace/steering.h"

#include <algorithm>
#include <sstream>

namespace flowverify::trace {
namespace {

// These two visit the numbers of a value in the order in which its text has them.
void for_each_number(auto& counter, const auto& visit) {
  visit(counter.memory.buffer, counter.memory.instance, counter.memory.owner, counter.index);
}

void for_each_number_of_turn(auto& turn, const auto& visit) {
  for_each_number(turn.counter, visit);
  visit(turn.name, turn.version);
}

}  // namespace

std::string to_text(const Steering& steering) {
  if (!steering.departure) return "";
  std::ostringstream out;
  const auto write = [&](const auto&... numbers) { ((out << numbers << ' '), ...); };
  write(steering.holds_others, steering.counters.size(), steering.turns.size());
  for_each_number_of_turn(*steering.departure, write);
  for (const CounterId& counter : steering.counters) for_each_number(counter, write);
  for (const Turn& turn : steering.turns) for_each_number_of_turn(turn, write);
  return out.str();
}

std::optional<Steering> parse_steering(std::string_view text) {
  Steering steering;
  if (text.empty()) return steering;
  std::istringstream in{std::string(text)};
  const auto read = [&](auto&... numbers) { (in >> ... >> numbers); };
  size_t counters = 0;
  size_t turns = 0;
  read(steering.holds_others, counters, turns);
  for_each_number_of_turn(steering.departure.emplace(), read);
  while (in && steering.counters.size() < counters) for_each_number(steering.counters.emplace_back(), read);
  while (in && steering.turns.size() < turns) for_each_number_of_turn(steering.turns.emplace_back(), read);
  const auto is_bad = [](const Turn& turn) { return turn.version < ir::kNone; };
  if (!in || is_bad(*steering.departure) || std::ranges::any_of(steering.turns, is_bad) ||
      !std::ranges::is_sorted(steering.counters) || !std::ranges::is_sorted(steering.turns))
    return std::nullopt;
  return steering;
}

}  // namespace flowverify::trace
