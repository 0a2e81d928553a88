#pragma once

// What one rank sends in a round, and what it does with what arrives.

#include <cstdint>
#include <functional>
#include <vector>

#include "fabric/fabric.h"
#include "interp/messages.h"
#include "interp/values.h"
#include "interp/variables.h"

namespace flowverify::interp {

// The interpreter runs an agent's next statement as soon as a put, a get or a signal is in the outbox, even
// if the program says to wait until it has landed. No program can tell, for two reasons. Everything sent in
// one round takes effect at its target before anything sent in the next. And an agent that follows a transfer
// into its own rank's storage does not use that storage until the transfer has landed (see `has_landed`).
class Outbox {
 public:
  // Takes the fetched elements.
  using Receiver = std::function<void(const Value&)>;

  // Takes all that arrives, except for puts and gets.
  class Arrivals {
   public:
    virtual ~Arrivals() = default;
    virtual void signal(Storage& counters, int64_t index, const CounterUse& use) = 0;
    virtual void message(int sender, Message message) = 0;
  };

  Outbox(Variables& variables, int ranks, FlowObserver* flows);

  // `window` is this rank's copy of the window, which has the layout of the peer's.
  void put(int peer, const Storage& window, const Elements& elements, const Value& value, Update update);
  void get(int peer, const Storage& window, const Elements& elements, const Source& if_unwritten,
           Receiver receiver);
  void signal(int peer, const Storage& counters, int64_t index, int64_t value, bool set);
  void send(int peer, const Message& message);

  bool has_sent() const { return !parcels_.empty(); }
  bool awaits_replies() const { return !asked_.empty() || !asked_before_.empty(); }
  // Whether the round must end now, so that a long loop of transfers does not hold all their data in memory.
  bool is_full() const { return bytes_sent_ > most_bytes_; }

  // A round ends by taking what is to be sent, exchanging it, and landing what arrived.
  fabric::Parcels take();
  void land(fabric::Parcels arrived, Arrivals& arrivals);

 private:
  struct Header;
  struct Fetch {
    int peer = 0;
    DType type = DType::kF32;
    Dims shape;
    Receiver receiver;
  };

  Bytes& start(int peer, const Header& header);
  void land_next(int sender, Decoder& parcel, Arrivals& arrivals);

  Variables& variables_;
  FlowObserver* flows_;
  fabric::Parcels parcels_;
  int64_t most_bytes_;
  int64_t bytes_sent_ = 0;  // or asked for
  std::vector<Fetch> asked_;
  std::vector<Fetch> asked_before_;  // in the last round, so their replies arrive at the end of this one
};

}  // namespace flowverify::interp
