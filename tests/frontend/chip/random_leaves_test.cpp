// Random leaves get the same verdict from the checks as from trying every schedule.
// FLOWVERIFY_LEAVES sets how many are tried.

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "base/environment.h"
#include "frontend/chip/leaf_sketch.h"
#include "frontend/chip/pipe_explorer.h"

namespace flowverify::pypto::chip::sketch {
namespace {

using pipe_explorer::Item;

constexpr int kLoad = 0;
constexpr int kCompute = 1;
constexpr int kStore = 2;
constexpr std::array<PipeKind, pipe_explorer::kPipes> kExploredPipes = {PipeKind::kMte2, PipeKind::kV,
                                                                        PipeKind::kMte3};

// It writes leaves that are sound or nearly so, since most lists of random steps are plainly wrong.
class LeafGenerator {
 public:
  explicit LeafGenerator(uint32_t seed) : random_(seed) {}

  std::vector<Item> generate() && {
    for (int count = 3 + below(4); count > 0; --count) add_instruction();
    return std::move(items_);
  }

 private:
  static constexpr int kSlots = 3;

  int below(int bound) { return static_cast<int>(random_() % bound); }
  bool rarely() { return below(14) == 0; }

  // Usually a result that is still in its slot.
  int some_result() {
    const int any = results_[below(static_cast<int>(results_.size()))];
    return rarely() ? any : newest_[items_[any].slot];
  }

  void add_instruction() {
    Item item{.pipe = results_.empty() ? kLoad : below(pipe_explorer::kPipes)};
    for (int count = item.pipe == kCompute ? 1 + below(2) : int{item.pipe == kStore}; count > 0; --count)
      item.reads.push_back(some_result());
    if (item.pipe != kStore) item.slot = below(kSlots);
    for (int pipe = 0; pipe < pipe_explorer::kPipes; ++pipe) {
      if (has_worked_[pipe] && below(5) != 0) add_order(pipe, item.pipe);
    }
    has_worked_[item.pipe] = true;
    if (item.slot >= 0) results_.push_back(newest_[item.slot] = static_cast<int>(items_.size()));
    items_.push_back(std::move(item));
  }

  // No id is used twice, since the checks hold a flag's sets and waits to the order of the list.
  void add_order(int from, int to) {
    if (from == to) return items_.push_back({.kind = Item::Kind::kBarrier, .pipe = to});
    const int id = ++ids_[from][to];
    if (below(40) != 0)
      items_.push_back({.kind = Item::Kind::kSet, .pipe = from, .other_pipe = to, .id = id});
    if (below(40) != 0)
      items_.push_back({.kind = Item::Kind::kWait, .pipe = to, .other_pipe = from, .id = id});
  }

  std::mt19937 random_;
  std::vector<Item> items_;
  std::vector<int> results_;
  std::array<int, kSlots> newest_{};
  std::array<bool, pipe_explorer::kPipes> has_worked_{};
  std::array<std::array<int, pipe_explorer::kPipes>, pipe_explorer::kPipes> ids_{};
};

Sketch sketch_of(const std::vector<Item>& items) {
  Sketch leaf;
  std::vector<Magic> results;
  for (const Item& item : items) {
    const PipeKind pipe = kExploredPipes[item.pipe];
    std::vector<Magic> inputs;
    inputs.reserve(item.reads.size());
    for (const int maker : item.reads) inputs.push_back(results[maker]);
    Magic& result = results.emplace_back();
    if (item.kind == Item::Kind::kSet) {
      leaf.set(pipe, kExploredPipes[item.other_pipe], item.id);
    } else if (item.kind == Item::Kind::kWait) {
      leaf.wait(kExploredPipes[item.other_pipe], pipe, item.id);
    } else if (item.kind == Item::Kind::kBarrier) {
      leaf.barrier(pipe);
    } else if (item.pipe == kLoad) {
      result = leaf.load(item.slot * kTileBytes);
    } else if (item.pipe == kCompute) {
      result = leaf.op("ADD", inputs, {leaf.tile(item.slot * kTileBytes)});
    } else {
      leaf.store(inputs.front());
    }
  }
  return leaf;
}

TEST(RandomLeaves, GetTheExplorersVerdict) {
  const std::string asked = environment("FLOWVERIFY_LEAVES");
  const int count = asked.empty() ? 400 : std::stoi(asked);
  int sound = 0;
  for (int seed = 0; seed < count; ++seed) {
    const std::vector<Item> items = LeafGenerator(seed).generate();
    const bool older_chip = seed % 2 == 0;
    const Findings findings = check({sketch_of(items)}, "InsertSync", older_chip ? 2201 : 3510);
    ASSERT_EQ(findings.empty(), pipe_explorer::is_sound(items, older_chip)) << "seed " << seed << "\n"
                                                                            << text_of(findings);
    sound += findings.empty() ? 1 : 0;
  }
  EXPECT_GT(sound, count / 4);
  EXPECT_LT(sound, count * 3 / 4);
  RecordProperty("sound", sound);
}

}  // namespace
}  // namespace flowverify::pypto::chip::sketch
