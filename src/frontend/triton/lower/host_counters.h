#pragma once

// The counters by which a program states the order of streams, launches and barriers. They are in no
// allocation, so no kernel can reach them.

#include <map>
#include <string>

#include "frontend/triton/lower/emitter.h"

namespace flowverify::triton {

// Each name is a row of counters on every rank, as long as its uses need. Findings call them by that name.
class HostCounters {
 public:
  explicit HostCounters(Emitter& emit) : emit_(emit) {}

  // The counter at an index that is below `count`.
  ir::Region at(const std::string& name, ir::ExprId index, int64_t count);
  // The first `count` counters.
  ir::Region first(const std::string& name, int64_t count);
  // A counter that this rank has not been given before. The nth of a name is the same on all ranks.
  ir::Region next(const std::string& name, int32_t rank);

  // Adds the statements that declare them all, which every rank must run before any use.
  void declare() const;

 private:
  struct Row {
    ir::BufferId buffer = ir::kNone;
    int64_t count = 0;
    std::map<int32_t, int64_t> given;  // by `next`, to each rank
  };

  ir::BufferId buffer_with(const std::string& name, int64_t count);

  Emitter& emit_;
  std::map<std::string, Row> rows_;
};

}  // namespace flowverify::triton
