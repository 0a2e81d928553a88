#pragma once

// The asking side of requests to the owners of counters. It puts each into the trace when its reply comes.

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "interp/messages.h"
#include "interp/outbox.h"
#include "interp/past.h"
#include "interp/recorder.h"
#include "interp/sleepers.h"

namespace flowverify::interp {

// The requests of one statement, whose agent is blocked until they have been served.
struct Errand {
  Event::Kind kind = Event::Kind::kAtomic;  // of their events
  AgentId agent = trace::kMainAgent;
  Moment moment;
  std::vector<EventId> after;
  EventId fence = ir::kNone;  // what a request lands behind, if it changes its counter
  std::vector<Request> requests;
  // For a request for a word: what the program says of it, and its bytes in their window.
  std::optional<ir::Word> word;
  std::vector<std::vector<Interval>> boxes;
  bool marks_issue = false;  // if it is a signal, whether an event must mark its issue

  int64_t replies_due = 0;
  std::vector<int32_t> uses;  // in the trace, of the requests that have been served
  Agent* sleeper = nullptr;   // to be woken by the last reply
  WordTrouble trouble = WordTrouble::kNone;
  EventId issued = ir::kNone;
};

class Errands {
 public:
  Errands(Outbox& outbox, Recorder& recorder, Sleepers& sleepers)
      : outbox_(outbox), recorder_(recorder), sleepers_(sleepers) {}

  // An errand whose requests only watch is over at the first reply.
  void send(const std::shared_ptr<Errand>& errand);
  void receive(const Reply& reply);
  // For a stuck run: puts the requests that were never served into the trace.
  void describe_unfinished(Errand& errand);

  // A signal to a steered counter may be held back for long, unlike any other. So the interpreter must really
  // wait for it wherever the program does. This sends the last use in the trace as such a signal.
  void send_signal(int32_t queue, Past& past);
  // These three are for an agent with this past: it passes a fence, it would send something, or it would
  // quiet.
  void fence(const Past& past);
  bool holds_back(const Past& past, int32_t peer, int32_t queue) const;
  bool holds_back_quiet(const Past& past) const {
    return !signals_.empty() && signals_.begin()->first < past.tickets_heard;
  }

  int64_t tickets() const { return tickets_; }

 private:
  struct Open {
    std::shared_ptr<Errand> errand;
    size_t request = 0;
  };
  struct OpenSignal {
    int32_t use = 0;
    int32_t peer = 0;
    int32_t queue = ir::kNone;
    bool fenced = false;
  };

  int32_t record(Errand& errand, const Request& request, const CounterUse& use, int32_t time);

  Outbox& outbox_;
  Recorder& recorder_;
  Sleepers& sleepers_;
  int64_t tickets_ = 0;
  std::map<int64_t, Open> open_;  // by ticket, as are the signals
  std::map<int64_t, OpenSignal> signals_;
};

}  // namespace flowverify::interp
