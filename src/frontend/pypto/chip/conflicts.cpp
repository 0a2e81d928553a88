#include "frontend/pypto/chip/conflicts.h"

#include <map>
#include <vector>

namespace flowverify::pypto::chip {
namespace {

struct EarlierUse {
  Use use;
  // The tile that has been written over it. Several instructions may each write a part of that tile, so the
  // use is kept until a third tensor is written there.
  const Tile* covered_by = nullptr;
};

struct EarlierUses {
  std::vector<EarlierUse> reads;
  std::vector<EarlierUse> writes;
};

void visit_conflicts(std::vector<EarlierUse>& earlier, const Use& later,
                     const std::function<void(const Use&, const Use&)>& visit) {
  const Tile& tile = *later.tile;
  std::erase_if(earlier, [&](EarlierUse& old) {
    if (old.use.step == later.step || !overlap(*old.use.tile, tile)) return false;
    if (old.covered_by != nullptr && !old.covered_by->shares_raw_with(tile)) return later.writes();
    visit(old.use, later);
    if (later.writes() && !old.use.tile->shares_raw_with(tile) && tile.bytes.covers(old.use.tile->bytes))
      old.covered_by = &tile;
    return false;
  });
}

}  // namespace

void for_each_conflict(const Leaf& leaf,
                       const std::function<void(const Use& earlier, const Use& later)>& visit) {
  std::map<Space, EarlierUses> spaces;
  for (size_t index = 0; index < leaf.steps.size(); ++index) {
    for (const Input& input : leaf.steps[index].inputs) {
      if (input.is_token) continue;
      const Use read{index, &input.tile, &input};
      EarlierUses& earlier = spaces[input.tile.space];
      visit_conflicts(earlier.writes, read, visit);
      earlier.reads.push_back({read});
    }
    for (const Tile& output : leaf.steps[index].outputs) {
      const Use write{index, &output};
      EarlierUses& earlier = spaces[output.space];
      visit_conflicts(earlier.reads, write, visit);
      visit_conflicts(earlier.writes, write, visit);
      earlier.writes.push_back({write});
    }
  }
}

}  // namespace flowverify::pypto::chip
