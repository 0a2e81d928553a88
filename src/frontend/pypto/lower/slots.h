#pragma once

// Slots carry tensors from one body to the next. Each becomes a buffer of the whole program.

#include <deque>
#include <map>
#include <set>
#include <span>
#include <string>

#include "frontend/pypto/lower/handovers.h"
#include "frontend/pypto/read/graph.h"
#include "frontend/pypto/read/manifest.h"

namespace flowverify::pypto {

// What PyPTO knows of its slots and does not dump. Only the first stage still shows it.
struct SlotRoles {
  std::map<int64_t, size_t> arguments;  // the slots that hold an argument, under any shape
  std::map<size_t, DType> types;        // by argument, where the graph has another than the file
  std::set<std::pair<std::string, int64_t>> updated;  // by a body, in part
  // Those updates that the runtime lets run side by side: each is atomic, or else it is marked `parallel` and
  // no body has an assemble into the slot that is marked serial.
  std::set<std::pair<std::string, int64_t>> parallel;
  std::set<int64_t> read;       // by some body
  std::set<int64_t> unordered;  // they hold no argument, and a write to one waits for no earlier body

  // The order that the runtime keeps between the bodies that use one argument.
  struct Order {
    bool read_after_write = true;
    bool write_after_write = true;
    bool write_after_read = true;
  };
  std::map<size_t, Order> written;  // by argument, for those that some body writes
};

SlotRoles infer_slot_roles(const Manifest& manifest, std::span<const ir::TensorType> arguments,
                           const Bodies& first_stage);

// Why the data's tensors are not those that the kernel was compiled for, if they are not.
std::optional<std::string> argument_misfit(const Manifest& manifest,
                                           std::span<const ir::TensorType> arguments,
                                           const Bodies& first_stage);

struct Variable {
  Storage* storage = nullptr;
  ir::TokenId token = ir::kNone;  // stands for all that has been written to it
  // Whether its readers wait for `token`. Others take over just the region that they read.
  bool orders_by_token = false;
  bool is_argument = false;
  SlotRoles::Order order;
  Dims declared;                     // its shape, with -1 where only a run can tell
  std::vector<ir::ScalarId> origin;  // in its window, if it is a view of one
  ir::ScalarId is_made = ir::kNone;  // if its shape is not constant
};

// Gives the argument's position in the program. It is added unless the program has one of that name already,
// as from an earlier kernel of a chain. One that it is `same_as` must be there.
size_t declare_argument(StageWriter& writer, const Recording::Argument& argument, const ir::TensorType& type);

class Slots {
 public:
  Slots(StageWriter& writer, Memory& memory, Handovers& handovers, const Recording& recording,
        std::span<const ir::TensorType> arguments, const SlotRoles& roles);

  const Variable* argument_named(std::string_view name) const;

  bool holds_argument(int64_t slot) const { return roles_.arguments.contains(slot); }

  // Whether an outcast writes into what its slot already holds, rather than replacing it.
  bool is_updated(const std::string& body, const Port& outcast) const;

  bool is_read(const Port& outcast) const;  // by some body

  // Makes a body's writes to the variable of an outcast that it updates wait for the earlier bodies that use
  // the same elements, as the runtime does.
  void interlock(const std::string& body, const Port& outcast, const Variable& variable);

  // What the slots hold, to be read or updated. If nothing has been put there, it is an unwritten tensor.
  const Variable& open(const Port& port, const RawTensor& raw, const std::function<Extents()>& shape);
  // The part of its storage that the variable stands for.
  Slice contents(const Variable& variable);

  // Hands an outcast to all its slots. `updated` is the variable that it was written into, if any.
  void close(const Port& outcast, const RawTensor& raw, Storage& storage, const Variable* updated,
             const Tokens& after);

  // What must run before the first body, and after the last.
  void add_prologue();
  void add_epilogue();

 private:
  struct Argument {
    Storage* given = nullptr;  // not the variable's storage if the graph pads it or gives it another type
    Variable* variable = nullptr;
    size_t position = 0;  // in Program::arguments
  };

  void share_memory(const Argument& argument, const Dims& shape);
  void set_order(Argument& argument, const SlotRoles::Order& order);
  void interlock(const Variable& variable, bool parallel);
  Variable& create(int64_t slot, const Storage& like, const Dims& declared);
  Storage& as_the_graph_has_it(Storage& given, std::optional<DType> type, bool nz);
  void convert(const Argument& argument, bool back);
  void depend(const Variable& variable, Tokens after);
  void replace(int64_t slot, const RawTensor& raw, const Slice& contents, const Tokens& after);

  StageWriter& writer_;
  Memory& memory_;
  Handovers& handovers_;
  const SlotRoles& roles_;
  std::deque<Variable> variables_;
  std::vector<Argument> arguments_;
  std::map<int64_t, Variable*> slots_;
};

}  // namespace flowverify::pypto
