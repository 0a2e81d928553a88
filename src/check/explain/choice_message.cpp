#include "check/explain/choice_message.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "check/explain/diagram_builder.h"

namespace flowverify::check {
namespace {

constexpr size_t kListedCharacters = 160;
constexpr size_t kReadsListed = 4;

// "a, then b, then c". A long list keeps its two ends.
std::string in_turn(std::vector<std::string> items) {
  const size_t count = items.size();
  const size_t listed =
      std::max<size_t>(kListedCharacters / (items.back().size() + 7) / 2, 1);  // at each end
  if (count > 2 * listed + 1) {
    items.erase(items.begin() + listed, items.end() - listed);
    items.insert(items.begin() + listed, fmt::format("{} more", count - 2 * listed));
  }
  return fmt::to_string(fmt::join(items, ", then "));
}

std::string full_name_of(const Describer& describer, const Counter& counter) {
  return fmt::format("{} on rank {}", describer.counter(counter.memory, counter.index), counter.memory.owner);
}

void tell_picks(const Describer& describer, std::span<const Use* const> picks, std::vector<Telling>& story) {
  std::map<std::pair<int32_t, ir::StatementId>, std::vector<const Use*>> by_statement;
  for (const Use* pick : picks)
    by_statement[{pick->rank, describer.graph().event(pick->node).statement}].push_back(pick);
  for (const auto& [statement, own] : by_statement) {
    std::vector<std::string> names;
    for (const Use* pick : own) names.push_back(describer.counter(pick->source->memory, pick->source->index));
    story.push_back({own.front()->source->counter(),
                     fmt::format("rank {}'s wait_any on {} picks {}", statement.first,
                                 describer.line(own.front()->ref()), in_turn(std::move(names)))});
  }
}

// Agents of one rank are told apart by their indices alone, which keeps the list short.
void tell_arrivals(const Describer& describer, const Counter& counter, std::vector<Telling>& story) {
  const std::vector<const Use*> changes = counter.changes();
  const bool is_one_rank =
      std::ranges::all_of(changes, [&](const Use* change) { return change->rank == changes.front()->rank; });
  std::vector<std::string> agents;
  for (const Use* change : changes) {
    const Site site = describer.site(change->ref());
    std::string agent = is_one_rank && !site.agent.empty() ? "agent " + site.agent : name_of_agent(site);
    if (const int64_t launch = describer.launch_of(change->ref()); launch > 0)
      agent += fmt::format(" in launch {}", launch);
    if (agents.empty() || agents.back() != agent) agents.push_back(agent);
  }
  const std::string name = full_name_of(describer, counter);
  if (agents.size() > 1) {
    story.push_back({counter.id(), fmt::format("{} is changed by {}", name, in_turn(std::move(agents)))});
  } else if (agents.size() == 1 && !counter.unfinished.empty()) {
    story.push_back({counter.id(), fmt::format("{} is the first to change {}", agents.front(), name)});
  }
}

void tell_reads(const Describer& describer, const Counter& counter, bool are_stale,
                std::vector<Telling>& story) {
  const std::vector<const Use*> changes = counter.changes();
  size_t told = 0;
  for (const Use& read : counter.uses) {
    if (read.changes() || read.source->changed() || read.source->any) continue;
    const bool is_stale = read.version < std::ssize(changes) && changes[read.version]->node < read.node;
    if (is_stale != are_stale || (!is_stale && read.is_alike_for_all())) continue;
    if (++told > kReadsListed) return;
    story.push_back(
        {counter.id(), fmt::format("{} reads {} from {}{}", describer.whose(read.ref()), read.level,
                                   describer.counter(counter.memory, counter.index),
                                   is_stale ? fmt::format(", and does not see {} yet",
                                                          describer.whose(changes[read.version]->ref()))
                                            : "")});
  }
}

}  // namespace

std::vector<Telling> explain_choices(const Describer& describer, std::span<const Use* const> picks,
                                     std::span<const Counter* const> counters) {
  std::vector<Telling> story;
  tell_picks(describer, picks, story);
  for (const Counter* counter : counters) {
    tell_reads(describer, *counter, true, story);
    tell_arrivals(describer, *counter, story);
    tell_reads(describer, *counter, false, story);
  }
  return story;
}

std::string explain_inversion(const Describer& describer, const Counter& counter, const Clash& inversion) {
  return fmt::format(
      "{} may reach {} before {}, since no release and acquire order them, and no run can show what follows "
      "from that",
      describer.whose(inversion.second->ref()), full_name_of(describer, counter),
      describer.whose(inversion.first->ref()));
}

Explanation explain_slow_thread(const Describer& describer, const Use& spin, const Use& change) {
  DiagramBuilder picture(describer);
  picture.blame(picture.step(spin.ref()));
  picture.blame(picture.step(change.ref()));
  picture.link(spin.ref(), change.ref(), Diagram::Link::kMissing);
  Finding finding{
      .message = fmt::format("a slow thread of {} may wait for ever for {}: {} can make it {} first",
                             describer.who(spin.ref()), describer.condition(spin),
                             describer.the(change.ref()), change.level),
      .sites = {describer.site(spin.ref()), describer.site(change.ref())},
      .notes = {fmt::format("each thread runs the spin by itself, and {} does not follow them all",
                            describer.whose(change.ref()))},
      .diagram = picture.finish()};
  return {std::move(finding),
          {{{insert_after(Edit::Inserted::kThreadBarrier, describer.statement(spin.ref()))}}}};
}

}  // namespace flowverify::check
