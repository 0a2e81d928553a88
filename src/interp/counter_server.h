#pragma once

// The owner's side of a rank's counters. Every change of one goes through here.
//
// Plain signals land as they arrive. Requests are served after all of a round's puts and signals have landed,
// in the order in which they came, so the outcome depends on nothing but the program and the steering.

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "interp/messages.h"
#include "interp/sleepers.h"
#include "interp/variables.h"
#include "trace/steering.h"

namespace flowverify::interp {

class CounterServer {
 public:
  struct Answer {
    int sender = 0;
    Reply reply;
  };

  CounterServer(Variables& variables, Sleepers& sleepers, const trace::Steering& steering)
      : variables_(variables), sleepers_(sleepers), steering_(steering) {}

  void change(Storage& counters, int64_t index, int64_t value);
  void receive(int sender, Request request);
  // Serves all that can be served now.
  std::vector<Answer> serve(int32_t round);

  // For a stuck run: an answer for each request for a word that is still held.
  std::vector<Answer> describe_held_words();

  // Whether the steering says anything of this counter. Every use of such a counter must come as a request.
  bool is_steered(const CounterId& counter) const;
  // Whether the run is still in the first part of its steering, and that has a turn for this name.
  bool expects(uint64_t name) const;
  // Ends the first part of a steered run. Returns false if there is none to end.
  bool depart();

 private:
  struct Held {
    int sender = 0;
    Request request;
    bool served = false;
    bool met_unwritten = false;
  };
  enum class Part : uint8_t { kFirst, kDeparting, kFree };

  bool serve_counter(const CounterId& counter, int32_t round, std::vector<Answer>& answers);
  bool serve_request(Held& held, const CounterId& key, int32_t round, std::vector<Answer>& answers);
  void stir_rewritten_words();
  std::optional<int32_t> version_for(const Request& request, const CounterId& counter, int32_t latest) const;

  Variables& variables_;
  Sleepers& sleepers_;
  const trace::Steering& steering_;
  Part part_ = steering_.departure ? Part::kFirst : Part::kFree;
  // A `wait_any` is under each of its counters, and a word is under its offset alone.
  std::map<CounterId, std::vector<std::shared_ptr<Held>>> held_;
  std::set<CounterId> stirred_;  // those of `held_` that have changed or got a request since they were served
  std::map<CounterId, std::vector<int64_t>> past_values_;  // of steered counters, by version
  std::set<Memory> windows_with_words_;
};

}  // namespace flowverify::interp
