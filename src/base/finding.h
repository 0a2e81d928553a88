#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace flowverify {

enum class FindingKind : uint8_t {
  kMismatch,
  kRace,
  kDeadlock,
  kAmbiguousWait,
  kOutOfBounds,
  kUninitializedRead,
  kBadScalar,
  kLeftoverSignal,
  kUnsupported,
  kRelaunch,
  kSameInputs,
  kUndefined,
  kPlacement,
  kWrongHint,
  kAssertion,
};

enum class Severity : uint8_t { kError, kWarning, kUnchecked };

std::string_view name_of(FindingKind kind);
std::string_view name_of(Severity severity);
Severity severity_of(FindingKind kind);
std::optional<FindingKind> finding_kind_named(std::string_view name);
std::vector<std::string_view> finding_kind_names();

// One run of a source line.
struct Site {
  int rank = 0;
  std::string file;
  int line = 0;
  std::string context;  // the indices of the loops and `parallel`s around it, such as "block = 3, peer = 1"
  std::string agent;    // those of the `parallel`s alone, such as "block = 3"; empty outside them all
  std::string calls;    // that led to the line, innermost first, such as "ring.py:12, model.py:40"
  FLOWVERIFY_FIELDS(rank, file, line, context, agent, calls)
};

// The few events that explain a protocol fault. Reports draw each agent of each rank as a lane, with its
// steps in the order given.
struct Diagram {
  struct Step {
    Site site;
    std::string label;  // such as "put inbox[1, 0:8]"
    bool at_fault = false;
    FLOWVERIFY_FIELDS(site, label, at_fault)
  };
  enum class Link : uint8_t {
    kOrder,    // `to` depends on `from`, on one rank
    kSignal,   // the signal `from` releases the wait `to`
    kMissing,  // the order that the program needs and lacks
    kBlocked,  // `to` waits for `from`, which never happens
  };
  struct Edge {
    int from = 0;
    int to = 0;
    Link link = Link::kOrder;
  };
  std::vector<Step> steps;
  std::vector<Edge> edges;
  FLOWVERIFY_FIELDS(steps, edges)
};

// Where a tensor is wrong. Its leading dimensions are folded into rows, and each cell covers an equal block.
struct ErrorMap {
  std::string tensor;
  int rank = 0;
  std::vector<int64_t> shape;
  int rows = 0;
  int columns = 0;
  std::vector<float> cells;  // the block's worst error as a multiple of its tolerance; above 1 is wrong
  FLOWVERIFY_FIELDS(tensor, rank, shape, rows, columns, cells)
};

struct Finding {
  FindingKind kind = FindingKind::kUnsupported;
  std::string message;
  std::vector<Site> sites;
  std::vector<std::string> notes;  // one line each, shown under the sites
  Diagram diagram;
  std::optional<ErrorMap> error_map;
  bool provisional = false;  // a race on an ir::Buffer whose order is provisional
  FLOWVERIFY_FIELDS(kind, message, sites, notes, diagram, error_map, provisional)
};

}  // namespace flowverify
