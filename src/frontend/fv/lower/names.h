#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "frontend/fv/lower/tensors.h"

namespace flowverify::fv {

struct Variable {
  enum class Hold : uint8_t {
    kBorrowed,  // a constant, or something that is stored elsewhere
    kOwned,     // it has a scalar, buffer or token of its own
    kPinned,    // a window or an output, which assignment writes to
    kFixed,     // it cannot be assigned
  };
  Value value;
  Hold hold = Hold::kBorrowed;
  std::optional<DType> declared;  // what is assigned to it is converted to this
};

// The names in sight. Each loop body and branch has a scope, and a function sees only its own and the file's.
class Scopes {
 public:
  using Scope = std::map<std::string_view, Variable>;

  Variable* find(std::string_view name);
  bool is_innermost(std::string_view name) const { return scopes_.back().contains(name); }
  void bind(std::string_view name, Variable variable) { scopes_.back()[name] = std::move(variable); }
  void bind_for_function(std::string_view name, Variable variable);
  std::vector<std::string_view> names() const;

  // Inside a `parallel`, its agents share the variables of all the scopes outside it.
  bool is_shared(std::string_view name) const;
  size_t set_first_private(size_t scope) { return std::exchange(first_private_, scope); }

  size_t depth() const { return scopes_.size(); }
  void push() { scopes_.emplace_back(); }
  Scope pop();

  // The argument of `leave_function` is what `enter_function` returned.
  size_t enter_function();
  void leave_function(size_t caller);

 private:
  std::vector<Scope> scopes_{1};
  size_t function_ = 0;  // its outermost scope
  size_t first_private_ = 0;
};

// A copy of `value` that later statements cannot change. A constant stays one, and so does the result of
// a wait or an atomic.
Variable hold(Emitter& emitter, std::string_view name, const Value& value);

// Gives a borrowed variable storage, so that a loop or a branch can assign it.
void give_storage(Emitter& emitter, std::string_view name, Variable& variable);

// Assigns an owned variable, which keeps its type and its constant sizes. A tensor that agents share also
// keeps its storage, and so all its sizes.
void overwrite(Emitter& emitter, std::string_view name, const Variable& variable, const Value& value);

// A value at the end of one path of control, such as a branch of an `if`.
struct Path {
  ir::Block* block;
  Value value;
};

// The value of whichever path was taken, in storage that a statement appended to each block fills. Nothing if
// the values differ in kind, element type or number of dimensions.
std::optional<Value> meet(Emitter& emitter, std::string_view name, const std::vector<Path>& paths);

}  // namespace flowverify::fv
