#pragma once

// What every Fabric must do. Each rank calls these.

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "fabric/fabric.h"

namespace flowverify::fabric {

// Sizes range from nothing to several times an inbox, and both ends can work out the contents.
inline Bytes parcel_between(int sender, int receiver, int round) {
  std::minstd_rand random(1 + sender * 10007 + receiver * 101 + round);
  random.discard(3);
  const size_t size = random() % 3 == 0 ? 0 : random() % (round % 8 == 7 ? 1'200'000 : 300);
  Bytes bytes(size);
  for (size_t i = 0; i < size; i += 1 + i / 64) bytes[i] = static_cast<std::byte>(random());
  return bytes;
}

inline void check_parcels_arrive(Fabric& fabric) {
  for (int round = 0; round < 16; ++round) {
    Parcels parcels;
    Parcels expected;
    for (int peer = 0; peer < fabric.size(); ++peer) {
      if ((fabric.rank() + 2 * peer + round) % 5 != 0)
        parcels[peer] = parcel_between(fabric.rank(), peer, round);
      if ((peer + 2 * fabric.rank() + round) % 5 != 0)
        expected[peer] = parcel_between(peer, fabric.rank(), round);
    }
    EXPECT_EQ(fabric.exchange(parcels, 1U << fabric.rank()), (1U << fabric.size()) - 1);
    EXPECT_TRUE(parcels == expected) << "round " << round;
  }
}

// With enough ranks in a process, these parcels together exceed a share of the inbox.
inline void check_many_small_parcels(Fabric& fabric) {
  const auto between = [](int sender, int receiver) {
    return Bytes(200 + (sender + receiver) % 100, static_cast<std::byte>(sender * 7 + receiver));
  };
  for (int round = 0; round < 2; ++round) {
    Parcels parcels;
    Parcels expected;
    for (int peer = 0; peer < fabric.size(); ++peer) {
      parcels[peer] = between(fabric.rank() + round, peer);
      expected[peer] = between(peer + round, fabric.rank());
    }
    fabric.exchange(parcels, 0);
    EXPECT_TRUE(parcels == expected);
  }
}

// A token goes about at random, and all but its holder sleep. Now and then the holder sends to everyone, or
// is not busy. Each rank must be woken in just the exchanges that concern it.
inline void check_sleep(Fabric& fabric) {
  struct Step {
    int holder = 0;
    bool tells_all = false;
    uint32_t flags = kBusy;
  };
  std::minstd_rand random(fabric.size());
  std::vector<Step> steps(200);
  for (size_t i = 1; i < steps.size(); ++i) {
    const int holder = random() % 3 == 0 ? steps[i - 1].holder : static_cast<int>(random() % fabric.size());
    steps[i] = {holder, random() % 20 == 0,
                random() % 25 == 0 ? 2 * static_cast<uint32_t>(random() % 2) : kBusy};
  }
  steps.back().flags = 0;
  const auto is_told = [&](size_t step, int rank) {
    return steps[step].tells_all || (step + 1 < steps.size() && steps[step + 1].holder == rank);
  };

  for (size_t step = 0; step < steps.size(); ++step) {
    Parcels parcels;
    uint32_t flags = 0;
    if (steps[step].holder == fabric.rank()) {
      for (int peer = 0; peer < fabric.size(); ++peer) {
        if (is_told(step, peer)) parcels[peer] = encode(step);
      }
      flags = fabric.exchange(parcels, steps[step].flags);
    } else {
      const size_t first = step;
      while (steps[step].flags == kBusy && !is_told(step, fabric.rank())) ++step;
      const Agreement woken = fabric.sleep(parcels);
      EXPECT_EQ(woken.exchanges, step - first + 1);
      flags = woken.flags;
    }
    EXPECT_EQ(flags, steps[step].flags);
    EXPECT_EQ(parcels,
              (is_told(step, fabric.rank()) ? Parcels{{steps[step].holder, encode(step)}} : Parcels()));
  }
}

inline void check_collectives(Fabric& fabric) {
  const int last = fabric.size() - 1;
  Bytes word = encode(std::string(fabric.rank() == last ? "from the last" : "a longer one that is replaced"));
  fabric.broadcast(word, last);
  EXPECT_EQ(decode<std::string>(word), "from the last");

  const Bytes large(5 << 20, std::byte{7});
  Bytes copy = fabric.rank() == 0 ? large : Bytes();
  fabric.broadcast(copy, 0);
  EXPECT_TRUE(copy == large);

  const Parcels gathered = gather(fabric, encode(fabric.rank() * 10), last);
  EXPECT_EQ(gathered.size(), fabric.rank() == last ? fabric.size() : 0);
  for (const auto& [peer, parcel] : gathered) EXPECT_EQ(decode<int>(parcel), peer * 10);

  Bytes leader = encode(fabric.rank());
  share_in_process(fabric, leader);
  EXPECT_EQ(decode<int>(leader), fabric.rank() - fabric.rank() % fabric.layout().per_process);
}

inline void check_subsets(Fabric& fabric) {
  for (int count = 1; count <= fabric.size(); ++count) {
    const auto some = fabric.first(count);
    ASSERT_EQ(some != nullptr, fabric.rank() < count);
    if (some) {
      EXPECT_EQ(any(*some, 1U << some->rank()), (1U << count) - 1);
    }
  }
}

}  // namespace flowverify::fabric
