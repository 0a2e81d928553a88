#pragma once

// Built-in functions.

#include <deque>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "frontend/fv/lower/lowering.h"

namespace flowverify::fv {

// A call whose arguments are taken one by one.
class Call {
 public:
  Call(Lowering& lowering, const Node& node, const Destination* destination = nullptr, bool async = false);

  Lowering& lowering;
  Emitter& emitter;
  const Node& node;
  const Destination* destination;
  bool async;

  const std::deque<const Node*>& positional() const { return positional_; }  // those not yet taken
  bool has_keywords() const { return !keywords_.empty(); }

  const Node* keyword(std::string_view name);
  const Node* next(std::string_view name);  // by keyword, or else by position
  const Node& need(std::string_view name);
  Value value(std::string_view name) { return lowering.value(need(name)); }
  bool flag(std::string_view word);  // the bare word, or `word = true`

  // Refuses any argument that is left.
  void finish() const;

 private:
  std::deque<const Node*> positional_;
  std::vector<const Node*> keywords_;
  std::vector<std::string_view> asked_;
};

struct BuiltIn {
  std::string_view name;
  Value (*lower)(Call&);
};

std::span<const BuiltIn> communication_built_ins();
std::span<const BuiltIn> wait_built_ins();
std::span<const BuiltIn> atomic_built_ins();
std::span<const BuiltIn> tensor_built_ins();

// Lowers a call of a built-in function, or else of a row of the operation table. Gives nothing if the name is
// neither.
std::optional<Value> call_built_in(Call& call);
std::vector<std::string_view> built_in_names();

// `inputs` are those that the caller has already taken.
Value call_operation(Call& call, std::string_view name, std::vector<Value> inputs = {},
                     std::optional<DType> type = {});

Value call_conversion(Call& call, DType type);  // f32(x)

Value group_member(Emitter& emitter, int32_t id, std::string_view member);

}  // namespace flowverify::fv
