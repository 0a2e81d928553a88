#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "frontend/fv/lower/value.h"
#include "ir/builder.h"

namespace flowverify::fv {

// Emits the statements of a `.fv` program, and knows what each of its expressions reads. In dataflow order it
// adds the tokens that make a read of a local tensor depend on its earlier writes, and a write depend on the
// source statement that made the tensor. Like the free functions that take it, it refuses with a bare cause,
// to which its caller adds the place.
class Emitter : ir::Builder {
 public:
  using Builder::current_block;
  using Builder::file_number;
  using Builder::into;
  using Builder::new_body;
  using Builder::new_scalar;
  using Builder::new_token;
  using Builder::program;

  // What every statement emitted for the current source statement gets.
  struct Context {
    ir::Location where;
    int serial = 0;  // tells it from every other source statement
    std::vector<ir::TokenId> after;
    std::vector<ir::TokenId> gives;
  };

  Context context;
  bool infers_types = true;  // false in the explicit form, which spells out every conversion and check
  bool has_async = false;
  bool has_agents = false;
  ir::BufferId first_private_buffer = 0;  // inside a `parallel`, its agents share the buffers before this one

  bool dataflow() const { return program.order == ir::Order::kDataflow; }
  bool follows_views() const { return has_async && infers_types && !dataflow(); }  // see views.h

  ir::ExprId make(ir::Expr node);
  ir::ExprId constant(int64_t value) { return make({.value = value}); }
  ir::ExprId binary(ir::ExprKind kind, ir::ExprId a, ir::ExprId b) { return make({kind, a, b}); }
  ir::ExprId select(ir::ExprId condition, ir::ExprId then, ir::ExprId otherwise);
  ir::ExprId dim(ir::BufferId buffer, size_t axis);
  std::optional<int64_t> known(ir::ExprId expr) const { return program.exprs.constant_value(expr); }
  bool reads_tensor(ir::ExprId expr) const { return facts_[expr].reads_tensor; }  // its elements or sizes
  bool loads_element(ir::ExprId expr) const { return facts_[expr].loads_element; }

  // A scalar for what a wait or an atomic gives. Only that statement sets it, so a variable needs no copy.
  ir::ScalarId new_result();
  bool is_result(ir::ExprId expr) const;
  ir::ExprId scalar(ir::ScalarId id) { return make({.kind = ir::ExprKind::kScalar, .value = id}); }
  void name_result(ir::ExprId expr, std::string_view name);  // The first name that it gets stays.
  void forget_result(ir::ExprId expr);  // It becomes a scalar that any statement may set.

  // A tracked buffer has a token, which its writers give and its readers follow.
  ir::BufferId add_buffer(ir::Buffer buffer, bool tracked);
  ir::TokenId token_of(ir::BufferId buffer) const { return tokens_[buffer]; }  // or kNone
  const ir::Buffer& buffer_of(const Box& box) const { return program.buffers[box.region.buffer]; }
  bool is_shared(const Box& box) const { return box.region.buffer < first_private_buffer; }
  bool is_input(ir::BufferId buffer) const;  // which nothing can write to
  bool is_local(const Box& box) const { return buffer_of(box).kind == ir::Buffer::Kind::kLocal; }

  // The position of a call in Program::callers, to which it is added if it is new.
  int32_t caller_number(ir::Location call);

  void emit(ir::Action action);
  void rebind(ir::TokenId token, std::vector<ir::TokenId> from);
  int new_serial() { return ++serials_; }

 private:
  struct Facts {
    int size = 1;  // as a tree, which is what evaluation costs
    bool reads_tensor = false;
    bool loads_element = false;
  };

  // What gave a buffer its first value. Most buffers are never written again, so the token is made on demand.
  struct Making {
    int serial = ir::kNone;  // of the source statement that declared it
    std::vector<ir::StatementId> statements;
    ir::TokenId token = ir::kNone;
  };

  void add_dependencies(ir::Statement& statement);
  void note_as_maker(ir::BufferId buffer, ir::StatementId statement);
  ir::TokenId making_token(ir::BufferId buffer);
  void add_tokens_read(ir::ExprId expr, std::vector<ir::TokenId>& tokens) const;

  std::vector<Facts> facts_;         // for each expression
  std::vector<ir::TokenId> tokens_;  // for each buffer
  std::vector<Making> makings_;      // likewise
  std::set<ir::ScalarId> results_;
  std::map<std::tuple<int32_t, int32_t, int32_t>, int32_t> callers_;  // by file, line and caller
  int serials_ = 0;
};

}  // namespace flowverify::fv
