#include "interp/errands.h"

#include <algorithm>

namespace flowverify::interp {
namespace {

Access::Mode mode_of_word(const Errand& errand, const CounterUse& use) {
  // The first write of a word gives the other uses their meaning, so it must be ordered with them all.
  if (errand.trouble == WordTrouble::kUnwritten && (!use.reads() || use.kind == CounterUse::Kind::kExchange))
    return Access::Mode::kWrite;
  switch (errand.word->sharing) {
    case ir::Word::Sharing::kAtomics:
      return use.changed() ? Access::Mode::kWordUpdate : Access::Mode::kWordRead;
    case ir::Word::Sharing::kSpins: return Access::Mode::kWordStore;
    case ir::Word::Sharing::kNothing: break;
  }
  return use.changed() ? Access::Mode::kWrite : Access::Mode::kRead;
}

}  // namespace

void Errands::send(const std::shared_ptr<Errand>& errand) {
  for (size_t i = 0; i < errand->requests.size(); ++i) {
    Request& request = errand->requests[i];
    request.ticket = tickets_++;
    open_[request.ticket] = {errand, i};
    outbox_.send(request.use.memory.owner, request);
    errand->replies_due = request.only_watches ? 1 : errand->replies_due + 1;
  }
}

void Errands::receive(const Reply& reply) {
  if (!reply.is_served) {
    const Open& open = open_.at(reply.ticket);
    CounterUse& use = open.errand->requests[open.request].use;
    use.index = reply.index;
    use.initial = reply.initial;
    return;
  }
  if (const auto signal = signals_.extract(reply.ticket)) {
    recorder_.landed_late(signal.mapped().use, reply.version, reply.time);
    return;
  }
  const Open open = std::move(open_.extract(reply.ticket).mapped());
  Errand& errand = *open.errand;
  if (const Request& request = errand.requests[open.request]; !request.only_watches) {
    CounterUse use = request.use;
    use.index = reply.index;
    use.seen = reply.seen;
    use.version = reply.version;
    use.initial = reply.initial;
    if (errand.trouble == WordTrouble::kNone) errand.trouble = reply.trouble;
    errand.uses.push_back(record(errand, request, use, reply.time));
    if (use.any) recorder_.candidates({errand.uses.back(), request.candidates});
  }
  if (--errand.replies_due == 0 && errand.sleeper != nullptr) sleepers_.wake(*errand.sleeper);
}

int32_t Errands::record(Errand& errand, const Request& request, const CounterUse& use, int32_t time) {
  recorder_.as(errand.agent);
  recorder_.at(errand.moment);
  const bool is_atomic = errand.kind == Event::Kind::kAtomic;
  const bool is_signal = errand.kind == Event::Kind::kSignal;
  const bool lands = is_signal || (is_atomic && use.changed());
  std::vector<EventId> after = errand.after;
  if (lands) after.push_back(errand.fence);
  CounterUse recorded = use;
  if (!lands && use.kind != CounterUse::Kind::kLoad) recorded.fence = errand.fence;
  recorded.event = recorder_.add_at(time,
                                    {.kind = errand.kind,
                                     .async = is_signal,
                                     .lands = lands,
                                     .peer = is_atomic || is_signal ? use.memory.owner : ir::kNone},
                                    after);
  for (const std::vector<Interval>& box : errand.boxes)
    recorder_.access(recorded.event, use.memory, mode_of_word(errand, use), box);
  if (errand.marks_issue) {
    errand.issued = recorder_.add_at(trace::time_of(trace::round_at(time) + 1, Phase::kRunning),
                                     {.kind = Event::Kind::kIssue}, errand.after);
  }
  const int32_t position = recorder_.use(recorded);
  if (!request.spin.empty())
    recorder_.condition({.use = position, .ends_spin = true, .formula = request.spin});
  return position;
}

void Errands::describe_unfinished(Errand& errand) {
  for (const Request& request : errand.requests) {
    if (!open_.contains(request.ticket)) continue;
    CounterUse use = request.use;
    for (const int64_t index : use.any ? request.candidates : std::vector{use.index}) {
      use.index = index;
      record(errand, request, use, trace::time_of(recorder_.round(), Phase::kRunning));
    }
  }
}

void Errands::send_signal(int32_t queue, Past& past) {
  const Bulk<CounterUse>& uses = recorder_.trace().counter_uses;
  const int32_t peer = uses.back().memory.owner;
  signals_[tickets_] = {static_cast<int32_t>(uses.size()) - 1, peer, queue};
  outbox_.send(peer, Request{.ticket = tickets_++, .use = uses.back()});
  past.tickets_heard = tickets_;
}

void Errands::fence(const Past& past) {
  for (auto& [ticket, signal] : signals_) signal.fenced |= ticket < past.tickets_heard;
}

bool Errands::holds_back(const Past& past, int32_t peer, int32_t queue) const {
  return std::any_of(signals_.begin(), signals_.lower_bound(past.tickets_heard), [&](const auto& entry) {
    const OpenSignal& signal = entry.second;
    return signal.peer == peer && (signal.fenced || (queue != ir::kNone && signal.queue == queue));
  });
}

}  // namespace flowverify::interp
