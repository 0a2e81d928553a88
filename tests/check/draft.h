#pragma once

// A protocol while it is being generated, and the small moves that idioms are made of. Ops are added in an
// order in which they could run one after another, so a draft does not hang unless it is meant to.

#include <array>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <vector>

#include "generator.h"

namespace flowverify::judge {

// Someone whom an idiom can give ops to: a rank's main agent, or one agent of a `parallel`.
struct Actor {
  int rank = 0;
  Block* block = nullptr;
  int parallel = kNoId;  // the id of the innermost one around it
  int agents = 1;        // of that `parallel`

  bool operator==(const Actor&) const = default;
};

struct Counter {
  int rank = 0;
  bool team = false;
  int index = 0;

  auto operator<=>(const Counter&) const = default;
};

struct Region {
  Patch patch;
  bool team = false;

  // The same, as many columns further on as `offset` says.
  Region shifted(Number offset) const;
};

class Draft {
 public:
  explicit Draft(uint32_t seed);

  // Two of these never stand in the arguments of one call, since compilers order arguments differently.
  int pick(size_t count) { return static_cast<int>(random_() % count); }
  bool one_in(int count) { return pick(count) == 0; }
  template <class Choices>
  auto one_of(const Choices& choices) {
    return choices[pick(choices.size())];
  }

  Actor anyone() { return one_of(cast); }
  Actor other_than(const Actor& actor);    // the same one if it is alone
  Actor colleague_of(const Actor& actor);  // any of its rank, perhaps itself
  Actor stranger_to(const Actor& actor);   // of another rank, if there is one

  Patch any_patch();
  // With room for `copies` of itself side by side, each one column wide, if there is more than one.
  Region region(int copies = 1);
  Counter counter_on(int rank);
  Memory local_tensor(const Actor& actor);
  Number address(int rank, bool team) const;

  int new_id() { return next_id_++; }
  // Gives the op's id. In dataflow order, most ops depend on the one before.
  int emit(const Actor& actor, Op op);
  // Adds an op with a body, which `fill` writes as the actor that it is given. `op` has its id already.
  void emit_around(const Actor& actor, Op op, const std::function<void(const Actor&)>& fill);

  void read(const Actor& actor, const Region& region, Memory memory = Memory::kWindow);
  void write(const Actor& actor, const Region& region, Memory memory = Memory::kWindow);
  // `local` is the source of a put, or the destination of a get.
  void transfer(const Actor& actor, Op::Kind kind, int peer, const Region& region, bool async,
                Memory local = Memory::kFresh);
  void fence_or_quiet(const Actor& actor);
  // Adds 1. `times` says how many loop iterations or agents will run it.
  void add(const Actor& actor, const Counter& counter, int times = 1);
  // With a value of its own choice.
  void signal(const Actor& actor, const Counter& counter, bool set);
  void clear(const Actor& actor, const Counter& counter);
  void wait_at_least(const Actor& actor, const Counter& counter, Number value);
  // For all that has been sent to the counter, in any of the forms of a wait.
  void wait(const Actor& actor, const Counter& counter, bool may_reset = true);
  // Puts what `to` does next after what `from` has done, with a signal and a wait or with a sync.
  void handshake(const Actor& from, const Actor& to);

  void note(Feature feature) { result.features.insert(feature); }
  bool dataflow() const { return result.protocol.dataflow; }
  bool has_agents() const;
  int size() const { return next_id_ + repeats; }

  Generated result;
  std::vector<Actor> cast;
  bool within_team = false;       // the cast is of one team, so it can use the team's window and counters
  std::map<Counter, int> levels;  // if all so far had run in turn
  std::set<Counter> lowered;      // those that are ever set, reset or cleared
  int repeats = 0;                // roughly how many more steps there are than ops

 private:
  std::mt19937 random_;
  bool careful_;  // avoids using a counter or an element twice, which is what makes most long drafts faulty
  int next_id_ = 0;
  int next_element_ = 0;
};

}  // namespace flowverify::judge
