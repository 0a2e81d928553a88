#pragma once

// pass_compare.py compares a tensor with the first one of the earlier stage that has its number, and trusts
// that the two are the same elements. Passes keep a number while they change what it stands for, so the
// script would then fail a sound tensor, or stop at an exception. A tensor therefore keeps its number only
// while it has the form in which that number was first seen. Each further form adds kNextForm to it.
//
// The script finds a tile in an untiled stage by its raw tensor and its offset there. So a tile is listed
// where tiling first assembles it, and a tensor keeps that place when later passes replace its raw tensor.
//
// Only shapes, offsets and numbers decide that. Values never do, so a wrong value cannot hide.

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "results/model.h"

namespace flowverify::report {

inline constexpr int64_t kNextForm = 1'000'000'000;

// Whether PyPTO's scripts take the file of this result for all of its raw tensor.
bool is_filed_whole(const ir::ProbeLabel& label);

// Numbers the results of one rank. The stages must come in order.
class TensorNumbers {
 public:
  struct Numbers {
    int64_t id = ir::kNone;
    int64_t storage = ir::kNone;
    int64_t first_input_storage = ir::kNone;
    std::vector<int64_t> storage_shape;
    std::vector<int64_t> offset;  // of the elements of its file, in that storage
  };

  void begin_stage(const results::Stage& probed, std::span<const results::Probe* const> probes);
  Numbers of(const results::Probe& probe);

 private:
  // How a result uses a number.
  struct Use {
    std::string kind;   // the script may pair any two uses of a number, unless they are of one kind
    std::string place;  // and in different places
    std::string form;   // which must be equal if it pairs them
    std::vector<int64_t> extents;  // of which it reads as much in the earlier stage as the later one has
    int stage = 0;
  };
  struct Meaning {
    std::string kind;
    std::map<std::string, Use> uses;  // the latest in each place
  };
  // By body, loop indices and number. The script compares only within one call of a body.
  using Key = std::tuple<std::string, std::string, int64_t>;
  using Meanings = std::map<Key, std::vector<Meaning>>;

  int64_t number_for(Meanings& known, const results::Probe& probe, int64_t number, Use use) const;

  Meanings ids_;
  Meanings storages_;
  Meanings loaded_storages_;
  std::map<Key, Numbers> first_seen_;
  std::map<Key, const results::Probe*> stores_of_tiles_;  // in the stage at hand
  int stage_ = 0;
};

}  // namespace flowverify::report
