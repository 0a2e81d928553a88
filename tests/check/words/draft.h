#pragma once

// The dice and the storage of a program that is being generated, and the small moves that idioms are made
// of. Each move picks at random among the sound ways to do its job.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

#include "ops.h"

namespace flowverify::word_judge {

// One party of an idiom. Roles that share a rank become the agents of a `parallel`.
struct Role {
  int rank = 0;
  Block ops;

  void add(Op op) { ops.push_back(std::move(op)); }
};

// What an idiom makes.
using Scene = std::vector<Role>;

class Draft {
 public:
  explicit Draft(uint32_t seed) : dice_(seed) {}

  int below(int limit) { return static_cast<int>(dice_() % limit); }
  int between(int least, int most) { return least + below(most - least + 1); }
  bool chance(int percent) { return below(100) < percent; }
  template <class Item>
  Item one_of(std::initializer_list<Item> items) {
    return items.begin()[below(static_cast<int>(items.size()))];
  }

  Program& program() { return program_; }
  int ranks() const { return static_cast<int>(program_.ranks.size()); }
  int launches() const { return program_.launches; }

  // Roles on any ranks. The moves that follow may have device scope if those are all one.
  Scene cast(int roles);
  Scope scope() const { return scope_; }
  // The rank of one of the roles.
  int home_in(const Scene& scene) { return scene[below(static_cast<int>(scene.size()))].rank; }

  // Storage that nothing else has, unless the rank has run out and must share.
  Slice allocate(Memory memory, int rank, int count = 1);
  Slice counter(int rank, int count = 1) { return allocate(Memory::kCounter, rank, count); }
  Slice window(int rank, int count = 1) { return allocate(Memory::kWindow, rank, count); }
  int allocated(Memory memory, int rank) const { return allocated_[rank][static_cast<size_t>(memory)]; }
  int new_variable();

  // These have finished when the role goes on. A read gives the variable that keeps the first element.
  void write(Role& role, const Slice& data, Number value);
  int read(Role& role, const Slice& data);
  void expect(Role& role, const Slice& data, Number value);

  // A signal or an atomic that adds or sets. `set` always finishes before the role goes on.
  Op add(const Slice& word, Number amount);
  Op set(const Slice& word, Number value);

  // Runs `op` with that strength, by its own order or by a memory fence.
  void release(Role& role, Op op);
  void acquire(Role& role, Op op);
  void acquire_and_release(Role& role, Op op);

  // Writes `data`, and then runs `flag` so that it releases the write.
  void publish(Role& role, const Slice& data, Number value, Op flag);

  // A wait or a spin.
  Op watch(const Role& role, const Slice& word, Test test);
  void await(Role& role, const Slice& word, Test test) { acquire(role, watch(role, word, test)); }

  // Some test that a rising word first meets at `value`.
  Test reaching(Number value);

 private:
  std::mt19937 dice_;
  Program program_;
  Scope scope_ = Scope::kSystem;
  std::array<std::array<int, 4>, kMostRanks> allocated_{};
  int variables_ = 0;
};

}  // namespace flowverify::word_judge
