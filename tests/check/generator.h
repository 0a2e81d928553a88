#pragma once

// Makes protocols from the idioms of real kernels, and then breaks some of them.

#include <array>
#include <cstdint>
#include <functional>
#include <set>
#include <string_view>

#include "protocol.h"

namespace flowverify::judge {

// What a protocol was built to try.
enum class Feature : uint8_t {
  kAgents,
  kNestedAgents,
  kSync,
  kCoveredByAnotherAgent,
  kRingQueue,
  kGrowingBarrier,
  kLocalsOfAgents,
  kLocalsInDataflow,
  kInFlightAcrossLaunches,
  kGetIntoOutput,
  kGroups,
  kBranchOnData,
  kCountFromData,
  kPeerFromData,
};

inline constexpr std::array<std::string_view, 14> kFeatureNames{
    "agents",
    "nested agents",
    "sync",
    "a fence or quiet for another agent",
    "a ring queue",
    "a growing barrier of agents",
    "local tensors shared by agents",
    "local tensors in dataflow order",
    "in flight across launches",
    "an async get into an output",
    "groups",
    "a branch on received data",
    "a count from received data",
    "a peer from received data",
};

struct Generated {
  Protocol protocol;
  std::set<Feature> features;
};

// A seed gives the same protocol with every compiler.
Generated generate(uint32_t seed);

// Removes launches and ops for as long as the protocol `still_fails`.
Protocol shrink(Protocol protocol, const std::function<bool(Protocol)>& still_fails);

}  // namespace flowverify::judge
