#pragma once

// A program reduced to what can be held against another stage's: its work, in words, by source line.

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ir/program.h"

namespace flowverify::frontend {

// The statements of one kind that one run of a source line became, such as the tiles of one put.
struct WorkGroup {
  std::string file;  // these three are left empty where two programs' lines cannot be compared
  int32_t line = 0;
  std::string repeat;
  std::string kind;  // "put", or the name of an operation
  auto operator<=>(const WorkGroup&) const = default;
};

// A statement that does work.
struct WorkItem {
  ir::StatementId statement = ir::kNone;
  WorkGroup group;
  std::string noun;           // "wait", the compiler's opcode, or one step of that: "relu in COPY_OUT"
  bool communicates = false;  // it moves data between ranks, or orders them
  // All that it does, as phrases that can follow the noun: "for 2", "on arrived[1]". Items of one kind have
  // the same aspects in the same positions.
  std::vector<std::string> phrases;
};

// Whether a phrase says which elements or counters are used, rather than how.
bool names_elements(std::string_view phrase);

struct Outline {
  Outline(const ir::Program& program, bool by_line);

  // "ring.py:17", or "ring.py:17 (peer = 2)"
  std::string place_of(const WorkItem& item) const;

  const ir::Program& program;
  std::vector<WorkItem> items;  // in the order of their statements
  std::map<WorkGroup, std::vector<const WorkItem*>> groups;
};

}  // namespace flowverify::frontend
