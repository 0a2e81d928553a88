#pragma once

// What the interpreter works out about a program once, before it runs it.

#include <optional>
#include <vector>

#include "ir/program.h"
#include "tensor/dims.h"

namespace flowverify::interp {

// The variables that one statement uses, without those of the statements inside it.
struct Uses {
  std::vector<ir::BufferId> buffers;  // all of them
  std::vector<ir::BufferId> touched;  // whose elements on this rank it needs as soon as it starts
  std::vector<ir::BufferId> written;
  std::vector<ir::BufferId> loaded;  // whose elements its expressions read
  std::vector<ir::ScalarId> scalars;
  bool reads_tensors = false;           // in its expressions
  std::vector<ir::BufferId> last_used;  // local buffers that nothing needs after it
  // Of a While or an Atomic in a program that can spin, the scalars whose values can still matter there.
  std::vector<ir::ScalarId> live;
};

// All ranks must agree on a window without running its Declare, since a put can arrive before that.
struct WindowLayout {
  Dims shape;
  ir::Fill fill;
  bool operator==(const WindowLayout&) const = default;
};

// Where an agent keeps each variable of one kind. See slots.h.
struct Slots {
  std::vector<int32_t> of;
  int32_t count = 0;
};

struct ProgramFacts {
  std::vector<Uses> uses;              // by statement
  std::vector<ir::BufferId> families;  // by buffer; see ir::alias_families
  Slots scalar_slots;
  Slots buffer_slots;
  // For each buffer, whether a race in it is possible. Only then do its accesses go into the trace.
  std::vector<bool> traced;
  std::vector<bool> interlocked;                     // by buffer: whether an Interlock may name its storage
  std::vector<std::optional<WindowLayout>> windows;  // by buffer; none if it has no one constant layout
  // Whether an agent could learn through a counter that another has issued a transfer, or has fenced one.
  bool flushes_cross_agents = false;
  bool can_spin = false;  // it has a While, and a statement that keeps a counter's value
  // By buffer: whether it is local and lives only within one run of one block, and whether it is counters
  // that nothing but loads names.
  std::vector<bool> temporary;
  std::vector<bool> always_zero;
  bool polls = false;
  // By buffer: how many of its elements a poll tests as one, or 0 if it is not polled.
  std::vector<int32_t> polled;
  bool has_threads = false;  // see ir::ThreadBarrier
  // Whether anything is relaxed, as a poll is. Otherwise memory fences order nothing more, and leave no
  // events.
  bool has_relaxed = false;
};

ProgramFacts facts_of(const ir::Program& program);

}  // namespace flowverify::interp
