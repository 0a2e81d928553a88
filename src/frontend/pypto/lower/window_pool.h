#pragma once

// Where a recording's windows come from. PyPTO's runtime cuts each new window from a ring of memory, which it
// never clears. So a kernel finds in its data windows whatever was there, and in its counters whatever an
// earlier kernel left. Many launches pass before the ring wraps, so that kernel has ended on every rank.
//
// A release with no ring gives each launch the windows of the last, on which a slow rank may still be
// working.

#include <string>
#include <vector>

#include "frontend/front_end.h"
#include "frontend/pypto/lower/memory.h"
#include "frontend/pypto/read/release.h"

namespace flowverify::pypto {

class SharedWindows;

class WindowPool {
 public:
  // `shared` is for a recording with variants.
  WindowPool(StageWriter& writer, const frontend::Settings& settings, SharedWindows* shared = nullptr)
      : writer_(writer), windows_(settings.windows), launches_(settings.launches), shared_(shared) {}

  // False if a later launch finds the windows as they are, with nothing to keep the launches apart.
  bool is_pooled() const;

  void begin_kernel(const Release& release, bool is_last_of_chain);

  // Gives a window that has a buffer new memory of that shape. In a chain, counters are those of an earlier
  // kernel, if one has bound as many in the same group. It takes `bytes` of its ring.
  void bind(const Storage& window, const Extents& shape, int64_t bytes);

  // What must run before the kernel's first body.
  void add_prologue();
  // Makes all that follows wait until this kernel has ended, on every rank that it can reach.
  void add_ending();

 private:
  struct Counters {
    ir::BufferId buffer = ir::kNone;
    int32_t group = 0;
    Extents shape;
    ir::ScalarId is_free = ir::kNone;  // they have been bound, and no later kernel has them yet
  };

  StageWriter& writer_;
  frontend::Windows windows_;
  int launches_;
  SharedWindows* shared_;
  bool is_last_ = true;
  bool has_windows_ = false;
  bool follows_windows_ = false;  // an earlier kernel of the chain has some
  bool may_overlap_ = false;  // a rank may use this kernel's windows while another still uses earlier ones
  std::vector<Counters> earlier_;  // that no later kernel claims yet
  std::vector<Counters> own_;
};

// See ir::Buffer::notes.
std::vector<std::string> notes_on(const Storage::Window& window);

}  // namespace flowverify::pypto
