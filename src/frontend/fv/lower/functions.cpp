// Calls of the file's own functions, which are inlined.

#include <algorithm>

#include "frontend/fv/lower/built_in_call.h"
#include "frontend/fv/lower/lowering.h"
#include "frontend/fv/lower/scalars.h"
#include "frontend/fv/lower/views.h"

namespace flowverify::fv {

// Tensors are passed by reference, and all else by value.
Variable Lowering::pass(const Function::Formal& formal, const Node& argument) {
  Value given = value(argument);
  auto* tensor = std::get_if<Box>(&given);
  if (formal.type.given()) {
    const TypeName declared = type(formal.type);
    if (!declared.shape && is_scalar(emitter, given) && is_integer(declared.type)) {
      return hold(emitter, formal.name,
                  Scalar{narrow(emitter, as_scalar(emitter, given).expr, declared.type), declared.type});
    }
    const auto matches = [&](ir::ExprId want, ir::ExprId have) {
      return !emitter.known(want) || !emitter.known(have) || want == have;
    };
    const bool fits =
        tensor ? tensor->type == declared.type &&
                     (!declared.shape || std::equal(declared.shape->begin(), declared.shape->end(),
                                                    tensor->shape.begin(), tensor->shape.end(), matches))
               : !declared.shape && is_float(declared.type);
    if (!fits) {
      fail(argument.at, "'{}' must be {}, but this is {}", formal.name,
           declared.shape ? describe(emitter, declared.type, *declared.shape) : name_of(declared.type),
           describe(emitter, given));
    }
  }
  if (given.as<Nothing>()) return {};
  const bool element =
      tensor && !formal.type.given() && !tensor->region.axes.empty() && is_scalar(emitter, given);
  // A conversion gives a value, even where the type leaves it nothing to do.
  const bool converted = argument.kind == Node::Kind::kCall && dtype_named(argument.text);
  if (!tensor || element || converted) return hold(emitter, formal.name, given);
  if (tensor->source == Box::Source::kFresh) {
    Variable held = hold(emitter, formal.name, given);
    std::get<Box>(held.value).viewed = tensor->viewed;
    return held;
  }

  // The callee may change a tensor that the bounds were read from.
  std::map<ir::ExprId, ir::ExprId> pinned;
  const auto pin = [&](ir::ExprId& expr) {
    if (expr == ir::kNone || !emitter.reads_tensor(expr) ||
        emitter.program.exprs[expr].kind == ir::ExprKind::kDim) {
      return;
    }
    if (!pinned.contains(expr))
      pinned[expr] = as_scalar(emitter, hold(emitter, "bound", Scalar{expr}).value).expr;
    expr = pinned[expr];
  };
  for (ir::Axis& axis : tensor->region.axes) {
    for (ir::ExprId* expr : {&axis.offset, &axis.extent, &axis.step}) pin(*expr);
  }
  std::for_each(tensor->shape.begin(), tensor->shape.end(), pin);
  return {given};
}

Value Lowering::inline_call(const Node& node, const Function& function) {
  Call call(*this, node);
  std::vector<Variable> arguments;
  arguments.reserve(function.formals.size());
  for (const Function::Formal& formal : function.formals)
    arguments.push_back(pass(formal, call.need(formal.name)));
  call.finish();

  const int32_t place =
      emitter.caller_number({.file = node.at.file, .line = node.at.line, .caller = activation_.caller});
  Activation caller =
      std::exchange(activation_, {.inlined = true, .context = emitter.context, .caller = place});
  const size_t outer = scopes_.enter_function();
  for (size_t i = 0; i < arguments.size(); ++i)
    scopes_.bind(function.formals[i].name, std::move(arguments[i]));
  const auto first_statement = static_cast<ir::StatementId>(emitter.program.statements.size());
  const auto first_buffer = static_cast<ir::BufferId>(emitter.program.buffers.size());
  const size_t mark = folding_.mark();
  ir::Block body;
  bool falls_through = true;
  try {
    emitter.into(body, [&] { falls_through = clauses(function.body); });
  } catch (const SourceError& error) {
    if (caller.inlined) throw;
    const std::string other_file =
        error.at.file == node.at.file ? "" : " of " + emitter.program.files[node.at.file];
    fail(error.at, "{} (in the call of '{}' on line {}{})", error.what(), function.name, node.at.line,
         other_file);
  }
  folding_.place_at_end(mark, emitter.current_block());
  Value result = finish_call(function, std::move(body), falls_through, first_statement, first_buffer);
  scopes_.leave_function(outer);
  activation_ = std::move(caller);

  auto* tensor = std::get_if<Box>(&result);
  if (tensor && tensor->region.buffer >= first_buffer && emitter.is_local(*tensor) &&
      tensor->region.axes.empty() && tensor->region.frame.empty()) {
    tensor->source = Box::Source::kFresh;
  }
  return result;
}

// A function that returns only at its end becomes plain statements. Any other needs a Call to leave.
Value Lowering::finish_call(const Function& function, ir::Block body, bool falls_through,
                            ir::StatementId first, ir::BufferId first_buffer) {
  ir::Program& program = emitter.program;
  const std::vector<Return>& returns = activation_.returns;
  if (returns.empty() || (returns.size() == 1 && returns[0].jump == body.back())) {
    if (!returns.empty()) {
      body.pop_back();
      program.statements.pop_back();
    }
    emitter.current_block().insert(emitter.current_block().end(), body.begin(), body.end());
    return returns.empty() ? Nothing{} : returns[0].value;
  }

  std::map<ir::StatementId, ir::Block> handovers;
  std::vector<Path> paths;
  paths.reserve(returns.size() + 1);
  for (const Return& one : returns) paths.push_back({&handovers[one.jump], one.value});
  if (falls_through) paths.push_back({&body, Nothing{}});
  auto result = meet(emitter, function.name, paths);
  if (!result) fail(function.at, "'{}' must return the same kind of value on every path", function.name);
  for (const Path& path : paths) note_candidate(emitter, *result, path.value, first_buffer);

  const auto splice = [&](ir::Block& block) {
    const auto found = block.empty() ? handovers.end() : handovers.find(block.back());
    if (found != handovers.end()) block.insert(block.end() - 1, found->second.begin(), found->second.end());
  };
  splice(body);
  for (size_t id = first; id < program.statements.size(); ++id) {
    for (ir::Block* block : ir::blocks_in(program.statements[id])) splice(*block);
  }
  emitter.emit(emitter.new_body({.name = std::string(function.name), .block = std::move(body)}));
  return *result;
}

}  // namespace flowverify::fv
