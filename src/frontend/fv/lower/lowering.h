#pragma once

// Checks a file's tree and turns it into a program, in one pass. The members are spread over this folder.

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "frontend/fv/compile.h"
#include "frontend/fv/lower/emitter.h"
#include "frontend/fv/lower/folding.h"
#include "frontend/fv/lower/names.h"
#include "frontend/fv/lower/slicing.h"
#include "frontend/fv/read/syntax.h"

namespace flowverify::fv {

// Runs `work`, and gives a place to any refusal that has none yet.
template <class Work>
auto located(Position at, Work&& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw SourceError(at, error.what());
  }
}

class Lowering {
 public:
  Lowering(const File& file, const std::deque<SourceFile>& sources, const Options& options);

  // Reads the settings into `compiled`, up to the first `require` that is not met, which it returns.
  const Setting* settle(Compiled& compiled);

  // Call one of these, once, after `settle`.
  ir::Program kernel();
  ir::Program reference(std::vector<bool>& written);

  // What built-in functions need.
  Emitter emitter;
  Value value(const Node& node, const Destination* destination = nullptr);
  ir::ExprId integer(const Node& node);
  double number(const Node& node, std::string_view what);  // a constant
  Shape shape(const Node& node);                           // a list of integers, or one
  TypeName type(const Node& node);
  int32_t group(const Node& node);  // the world if omitted
  Box box(const Node& node);        // which may be counters
  Box target(const Node& node);     // to be written
  void add_tokens(const Node& node, std::vector<ir::TokenId>& tokens);
  Token effect(const Node& call, ir::Action action);                         // emits it
  bool is_discarded(const Node& call) const { return &call == discarded_; }  // Ask before its arguments.
  bool in_reference() const { return in_reference_; }
  bool is_explicit() const { return file_.is_explicit && !in_reference_; }
  bool in_parallel() const { return parallel_line_ != 0; }
  void require_agents_allowed(std::string_view word) const;
  void require_sequential(std::string_view what) const;  // and no reference
  void require_outside_parallel(std::string_view what) const;

 private:
  struct Return {
    ir::StatementId jump = ir::kNone;
    Value value;
  };
  // What a `break`, `continue` or `return` would leave.
  struct Exits {
    int loops = 0;             // those around it, as far out as the function or the innermost `parallel`
    bool in_parallel = false;  // a `parallel` of the same function is around it
  };
  // The kernel, or one inlined call.
  struct Activation {
    bool inlined = false;
    Exits exits;
    Emitter::Context context;    // of the call
    int32_t caller = ir::kNone;  // the call, in Program::callers
    std::vector<Return> returns;
    std::map<std::string_view, Position> expired;  // names whose block has ended, and that block
  };
  // The left side of an assignment that writes elements.
  struct Target {
    Box box;
    std::optional<Value> rows;  // in `box[rows] = ...`, the tensor or list of indices
  };
  struct ExplicitBody {
    ir::Call call;
    bool in_parallel = false;
  };
  struct Branch {
    ir::Block block;
    Scopes::Scope scope;
    bool falls_through = true;
    Folding::Notes folded;  // its source, if that has left no statement
  };

  // top_level.cpp
  void define(Position at, std::string_view name, Value value);
  void parameter(const Setting& setting, Compiled& compiled);
  frontend::RangedParameter range_of(const Setting& setting, int64_t value_in_force);
  void declare_group(const Setting& setting);
  std::vector<std::vector<int32_t>> partition(const Node& node);
  InputHint input_hint(const Setting& setting);
  ToleranceHint tolerance_hint(const Setting& setting);
  void declare_argument(const Function::Formal& formal);
  ir::Program program(const Clauses& body);

  // statements.cpp; a bool says whether control can reach the end
  bool clauses(const Clauses& list);
  void note_line(const Clause& clause, ir::Location where);
  bool clause(const Clause& clause, bool is_spin);
  bool dispatch(const Clause& clause);
  void assign(const Node& target, const Node& source);
  void assign_value(const Node& target, Value result);
  Target assignment_target(const Node& node);
  void write(const Target& to, const Value& source);
  void update(const Clause& clause);
  void declare(const Clause& clause);
  ir::Fill first_value(const Node& node, DType type);
  int32_t atomic_unit(const Node& node, DType type);
  void declare_shared(const Clause& clause);
  void require_writable(const Box& box);
  Variable* assignable(const Node& name);

  // control.cpp
  bool branch(const Clause& clause);
  void counted_loop(const Clause& clause);
  void while_loop(const Clause& clause);
  void emit_unless(ir::ExprId condition, const ir::Action& action, ir::If::Role role = ir::If::Role::kMadeUp);
  void assertion(const Clause& clause);
  void jump(const Clause& clause);
  void bind_index(const Node& name, ir::ScalarId index);
  void store_assigned(const Clauses& list, bool by_agents = false);
  Branch nested(Position at, const Clauses& list, const std::function<void()>& prologue = {});
  void keep_common_names(Branch& then, Branch& otherwise);
  Value choose(Position at, ir::ExprId condition, const std::function<Value()>& then,
               const std::function<Value()>& otherwise);

  // agents.cpp
  void parallel(const Clause& clause);
  void require_agent_may_assign(const Node& name, const Variable& variable) const;
  bool calls_function(const Node& node) const;

  // spins.cpp
  bool runs_atomic(const Node& node) const;
  bool runs_atomic(const Clauses& list) const;
  bool is_first_read_of_spin(const Clause& read, const Clause& loop);
  void spin(const Clause& loop);

  // functions.cpp
  Value inline_call(const Node& call, const Function& function);
  Variable pass(const Function::Formal& formal, const Node& argument);
  Value finish_call(const Function& function, ir::Block body, bool falls_through, ir::StatementId first,
                    ir::BufferId first_buffer);

  // expressions.cpp
  Value evaluate(const Node& node, const Destination* destination);
  Value named(const Node& node, const Destination* destination);
  Value binary(const Node& node, const Destination* destination);
  Value member(const Node& node, const Destination* destination);
  Value subscripted(const Node& node);
  Value call(const Node& node, bool async, const Destination* destination);
  bool synchronises(const Node& node) const;
  Value read_now(const Value& operand);
  Index index(const Node& node);
  ir::ExprId truth(const Node& node);
  [[noreturn]] void unknown_name(const Node& node);

  // explicit.cpp
  ir::BufferId explicit_buffer(std::string_view name, ir::Buffer buffer, size_t dimensions);
  ir::ScalarId explicit_scalar(const Node& name);
  void explicit_assign(const Node& name, ir::ExprId expr);
  void explicit_declare(const Clause& clause);
  void explicit_alias(const Clause& clause);
  void explicit_call(const Clause& clause);
  void explicit_rebind(const Node& target, const Node& source);
  Token explicit_token(const Node& node);

  const File& file_;
  const Options& options_;
  Folding folding_{file_};
  std::map<std::string_view, const Function*> functions_;
  Scopes scopes_;
  Activation activation_;
  const Node* discarded_ = nullptr;  // the call that is a whole statement, whose token nobody wants
  bool in_reference_ = false;
  int parallel_line_ = 0;  // of the innermost `parallel` around this, which may be in a caller; 0 if none
  // A scalar's loads, and a reshape that is done in place, read their tensor only in the IR statement that
  // uses them. If the source statement calls a function, that could be after a write or a `sync` in the
  // function. So then a reshape is copied as soon as it is met, and in an agent a scalar is stored.
  bool clause_calls_ = false;
  std::vector<bool> written_;  // for each argument
  std::map<std::string_view, ir::TokenId> explicit_tokens_;
  std::map<std::string_view, ExplicitBody> explicit_bodies_;
};

}  // namespace flowverify::fv
