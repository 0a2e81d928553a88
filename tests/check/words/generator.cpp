#include "generator.h"

#include <algorithm>
#include <array>

#include "idioms.h"
#include "mending.h"
#include "mutations.h"

namespace flowverify::word_judge {
namespace {

struct Idiom {
  std::string_view name;
  Scene (*make)(Draft&);
  int most_launches = 1;  // that it is made to run without its storage being wiped in between
};

constexpr std::array kIdioms{
    Idiom{"message passing", message_passing},
    Idiom{"a relay", relay},
    Idiom{"a release sequence", release_sequence},
    Idiom{"a counted wait", counted_wait},
    Idiom{"credits", credits, 4},
    Idiom{"ping-pong with resets", reset_ping_pong, 3},
    Idiom{"a wiped counter", wiped_counter, 2},
    Idiom{"a hand-shake", hand_shake, 3},
    Idiom{"an add-and-subtract barrier", add_and_subtract_barrier},
    Idiom{"a growing barrier", growing_barrier, 3},
    Idiom{"a modulo barrier", modulo_barrier, 4},
    Idiom{"a count behind a queue", count_behind_queue},
    Idiom{"agents that meet", meeting_agents},
    Idiom{"a semaphore", semaphore},
    Idiom{"a spin lock", spin_lock, 2},
    Idiom{"a ticket lock", ticket_lock, 2},
    Idiom{"tickets", tickets},
    Idiom{"the last arriver", last_arriver},
    Idiom{"an election", election},
    Idiom{"a wait_any server", server},
    Idiom{"a kept count", kept_count},
    Idiom{"a loop on two words", loop_on_two_words},
    Idiom{"store buffering", store_buffering},
    Idiom{"coherence", coherence},
    Idiom{"sentinels", sentinel_exchange, 4},
    Idiom{"flagged lines", flagged_lines, 4},
    Idiom{"a polled flag", polled_flag},
    Idiom{"noise", noise},
    Idiom{"noise", noise},
    Idiom{"noise", noise},
};

const Idiom& any_idiom(Draft& draft) { return kIdioms[draft.below(kIdioms.size())]; }

int choose_launches(Draft& draft, const Idiom& idiom) {
  return idiom.most_launches > 1 ? draft.between(1, idiom.most_launches) : 1 + draft.chance(8);
}

// Appends the blocks to `to`, as agents if there are several.
void append_side_by_side(Block& to, std::vector<Block> blocks) {
  std::erase_if(blocks, [](const Block& block) { return block.empty(); });
  if (blocks.size() > 1) {
    to.push_back(parallel(std::move(blocks)));
  } else if (!blocks.empty()) {
    to.insert(to.end(), blocks[0].begin(), blocks[0].end());
  }
}

Block part_of_rank(const Scene& scene, int rank) {
  std::vector<Block> roles;
  for (const Role& role : scene) {
    if (role.rank == rank) roles.push_back(role.ops);
  }
  Block block;
  append_side_by_side(block, std::move(roles));
  return block;
}

// The scenes run side by side, or else one after another, with or without a barrier between them.
void stage(Draft& draft, const std::vector<Scene>& scenes) {
  const bool side_by_side = draft.chance(25);
  const bool meet = draft.chance(30);
  for (int rank = 0; rank < draft.ranks(); ++rank) {
    Block& block = draft.program().ranks[rank];
    std::vector<Block> parts;
    parts.reserve(scenes.size());
    for (const Scene& scene : scenes) parts.push_back(part_of_rank(scene, rank));
    if (side_by_side) {
      append_side_by_side(block, std::move(parts));
      continue;
    }
    for (const Block& part : parts) {
      if (meet && &part != &parts.front()) block.push_back(barrier());
      block.insert(block.end(), part.begin(), part.end());
    }
  }
}

void wipe_between_launches(Draft& draft) {
  for (int rank = 0; rank < draft.ranks(); ++rank) {
    Block& block = draft.program().ranks[rank];
    block.push_back(barrier());
    for (int i = 0; i < draft.allocated(Memory::kCounter, rank); ++i)
      block.push_back(clear({Memory::kCounter, i, rank}));
    for (int i = 0; i < draft.allocated(Memory::kPolled, rank); ++i)
      block.push_back(assign({Memory::kPolled, i, rank}, draft.program().first_polled_value));
    block.push_back(barrier());
  }
}

}  // namespace

Generated generate(uint32_t seed) {
  Draft draft(seed);
  Program& program = draft.program();
  const Idiom& idiom = any_idiom(draft);
  program.ranks.resize(draft.between(2, kMostRanks));
  program.launches = choose_launches(draft, idiom);
  program.first_polled_value = draft.one_of({0, -1});
  program.atomic_pairs = draft.chance(idiom.make == flagged_lines ? 90 : 50);

  Generated generated{.idioms = {idiom.name}};
  std::vector<Scene> scenes{idiom.make(draft)};
  const Idiom& second = any_idiom(draft);
  if (program.launches <= std::min({2, idiom.most_launches, second.most_launches}) && draft.chance(30)) {
    generated.idioms.push_back(second.name);
    scenes.push_back(second.make(draft));
  }
  stage(draft, scenes);
  if (program.launches > idiom.most_launches) wipe_between_launches(draft);
  mend(program);

  const int mutations = draft.one_of({0, 0, 0, 1, 1, 1, 1, 1, 2, 2});
  for (int i = 0; i < mutations; ++i) mutate(draft);
  const bool steers = draft.chance(30);
  if (steers) steer(draft);
  generated.mutated = mutations > 0 || steers;
  generated.program = std::move(program);
  return generated;
}

}  // namespace flowverify::word_judge
