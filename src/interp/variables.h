#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "interp/program_facts.h"
#include "interp/recorder.h"
#include "interp/storage.h"
#include "interp/terms.h"

namespace flowverify::interp {

// What one rank's scalar and buffer variables hold, and the windows that outlive them.
class Variables {
 public:
  // What variables hold: all of them, by slot, or just those of one statement's Uses.
  struct Snapshot {
    std::vector<int64_t> scalars;
    std::vector<StoragePtr> buffers;
    std::map<ir::ScalarId, Term> terms;  // only among all of them
  };

  Variables(const ir::Program& program, const ProgramFacts& facts, Recorder& recorder);

  void begin_launch(int launch, const std::vector<Tensor>& arguments,
                    std::span<const int64_t> golden_elements);
  int launch() const { return launch_; }
  std::vector<ArgumentWrites> argument_writes() const;  // so far in this launch

  int64_t scalar(ir::ScalarId id) const { return scalars_[facts_.scalar_slots.of[id]]; }
  // How the scalar follows from a read of a counter. It is null if no other value of that read can matter.
  const Term* term(ir::ScalarId id) const;
  void assign(ir::ScalarId id, int64_t value) {
    scalars_[facts_.scalar_slots.of[id]] = value;
    if (!terms_.empty()) terms_.erase(id);
  }
  void assign(ir::ScalarId id, int64_t value, Term term);
  StoragePtr& binding(ir::BufferId id) { return buffers_[facts_.buffer_slots.of[id]]; }  // may be null

  // What is tracked of the variable's storage under this name. The variable must have storage.
  Tracking& tracking(ir::BufferId id);

  // Halt if the variable has no storage, or if that has no shape yet.
  Storage& declared(ir::BufferId id);
  Storage& shaped(ir::BufferId id);

  // A window gets its shape here, and a local buffer does not.
  void declare(ir::BufferId id);

  // This rank's copy of a window, which a peer may reach before its Declare has run here.
  Storage& window(ir::BufferId id, int32_t instance);

  // The variables hold the values of whatever is running. A statement that is put off keeps a snapshot of
  // those that it uses, and each agent keeps one of them all. Each swaps its snapshot in to run, and swaps
  // again to put back what was there.
  Snapshot snapshot(const Uses& uses) const;
  void swap(Snapshot& all);
  void swap(const Uses& uses, Snapshot& snapshot);

 private:
  void bind_other_name(const ir::Argument& argument, int64_t golden_elements);
  StoragePtr new_storage(ir::BufferId id, int32_t instance) const;
  StoragePtr& window_binding(ir::BufferId id, int32_t instance);

  const ir::Program& program_;
  const ProgramFacts& facts_;
  Recorder& recorder_;
  int launch_ = 0;
  std::vector<int64_t> scalars_;
  std::map<ir::ScalarId, Term> terms_;
  std::vector<StoragePtr> buffers_;
  std::vector<StoragePtr> arguments_;
  std::vector<int32_t> instances_;
  std::map<std::pair<ir::BufferId, int32_t>, StoragePtr> windows_;
};

}  // namespace flowverify::interp
