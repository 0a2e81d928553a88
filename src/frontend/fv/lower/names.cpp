#include "frontend/fv/lower/names.h"

#include <algorithm>

#include "base/error.h"
#include "frontend/fv/lower/scalars.h"

namespace flowverify::fv {
namespace {

Scalar scalar_variable(Emitter& emitter, ir::ScalarId id, std::optional<DType> type) {
  return {emitter.make({.kind = ir::ExprKind::kScalar, .value = id}), type};
}

Box owned_box(Emitter& emitter, std::string_view name, const Value& value) {
  const auto* given = value.as<Box>();
  Box box = given && given->source == Box::Source::kFresh ? *given : copy_of(emitter, value);
  box.source = Box::Source::kView;
  box.viewed = nullptr;
  if (std::string& old = emitter.program.buffers[box.region.buffer].name; old.empty()) old = name;
  return box;
}

Value stored(Emitter& emitter, std::string_view name, const Value& value) {
  if (const auto* token = value.as<Token>()) {
    const Token copy{emitter.new_token(), token->of_several_counters};
    emitter.rebind(copy.id, {token->id});
    return copy;
  }
  // In dataflow order an Assign that reads a tensor would stop control, so such a scalar stays a tensor.
  const auto* scalar = value.as<Scalar>();
  if (!scalar || (emitter.dataflow() && emitter.reads_tensor(scalar->expr))) {
    return owned_box(emitter, name, value);
  }
  const ir::ScalarId id = emitter.new_scalar(name);
  emitter.emit(ir::Assign{id, scalar->expr});
  return scalar_variable(emitter, id, scalar->type);
}

void overwrite_box(Emitter& emitter, std::string_view name, const Box& old, const Value& value) {
  const auto* box = value.as<Box>();
  if (box && box->source == Box::Source::kDelivered) return;
  const Dims want = known_sizes(emitter, old.shape);
  Shape shape = old.shape;
  if (box) {
    const Dims have = known_sizes(emitter, box->shape);
    const auto agree = [](int64_t a, int64_t b) { return a == b || std::min(a, b) == ir::kUnknownSize; };
    const bool converts = old.weak || box->weak || (is_scalar(emitter, old) && is_scalar(emitter, value));
    if ((box->type != old.type && !converts) ||
        !std::equal(have.begin(), have.end(), want.begin(), want.end(), agree)) {
      refuse("'{}' is {} outside this block, so it cannot become {} inside it", name,
             describe(emitter, old.type, old.shape), describe(emitter, box->type, box->shape));
    }
    for (int axis = 0; axis < want.size(); ++axis) {
      if (want[axis] == ir::kUnknownSize) shape[axis] = valid_sizes(emitter, box->shape)[axis];
    }
  }
  if (emitter.is_shared(old)) return store(emitter, old, value);
  // In dataflow order, new storage keeps the statement from waiting for readers of the old.
  if (!emitter.dataflow() && shape == old.shape) return store(emitter, old, value);

  const bool adopt =
      box && box->source == Box::Source::kFresh && box->type == old.type && box->shape == shape;
  const Box next = adopt ? *box : temporary(emitter, old.type, shape);
  if (!adopt) store(emitter, next, value);
  if (std::string& label = emitter.program.buffers[next.region.buffer].name; label.empty()) label = name;
  emitter.emit(ir::Alias{old.region.buffer, next.region.buffer});
}

template <class Test>
bool on_all_paths(const std::vector<Path>& paths, Test test) {
  return std::all_of(paths.begin(), paths.end(), [&](const Path& path) { return test(path.value); });
}

Value meet_scalars(Emitter& emitter, std::string_view name, const std::vector<Path>& paths) {
  const ir::ScalarId id = emitter.new_scalar(name);
  std::optional<DType> type;
  for (const Path& path : paths) {
    emitter.into(*path.block, [&] {
      const Scalar scalar = as_scalar(emitter, path.value);
      emitter.emit(ir::Assign{id, scalar.expr});
      type = &path == paths.data() ? scalar.type : common_scalar_type(type, scalar.type);
    });
  }
  return scalar_variable(emitter, id, type);
}

std::optional<Value> meet_boxes(Emitter& emitter, std::string_view name, const std::vector<Path>& paths) {
  const Box* model = nullptr;
  for (const Path& path : paths) {
    const auto* box = path.value.as<Box>();
    if (box && emitter.buffer_of(*box).kind == ir::Buffer::Kind::kCounters) return std::nullopt;
    if (box && (!model || model->weak)) model = box;
  }
  const bool weak = !model || model->weak;
  const DType type = weak ? DType::kF64 : model->type;
  Shape shape = model ? model->shape : Shape{};
  const bool alike = on_all_paths(paths, [&](const Value& value) {
    const auto* box = value.as<Box>();
    if (!box) return shape.empty() && (value.as<Scalar>() || value.as<Real>() || value.as<ir::Number>());
    return (box->type == type || box->weak) && box->shape.size() == shape.size();
  });
  if (!alike) return std::nullopt;

  const ir::BufferId buffer = emitter.add_buffer({.name = std::string(name), .type = type}, true);
  for (const Path& path : paths) {
    emitter.into(*path.block, [&] {
      const Box box = owned_box(emitter, name, cast(emitter, path.value, type));
      emitter.emit(ir::Alias{buffer, box.region.buffer});
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] != box.shape[axis]) shape[axis] = ir::kNone;
      }
    });
  }
  Box result = whole_box(emitter, buffer, shape);
  result.source = Box::Source::kFresh;
  result.weak = weak;
  return result;
}

std::optional<Value> meet_lists(Emitter& emitter, std::string_view name, const std::vector<Path>& paths) {
  const size_t size = paths[0].value.as<List>()->items.size();
  if (!on_all_paths(paths, [&](const Value& value) { return value.as<List>()->items.size() == size; })) {
    return std::nullopt;
  }
  List result;
  for (size_t i = 0; i < size; ++i) {
    std::vector<Path> items;
    items.reserve(paths.size());
    for (const Path& path : paths) items.push_back({path.block, path.value.as<List>()->items[i]});
    const auto item = meet(emitter, name, items);
    if (!item) return std::nullopt;
    result.add(*item);
  }
  return result;
}

}  // namespace

Variable* Scopes::find(std::string_view name) {
  for (size_t i = scopes_.size(); i-- > function_;) {
    if (const auto found = scopes_[i].find(name); found != scopes_[i].end()) return &found->second;
  }
  const auto found = scopes_[0].find(name);
  return found == scopes_[0].end() ? nullptr : &found->second;
}

bool Scopes::is_shared(std::string_view name) const {
  return std::none_of(scopes_.begin() + static_cast<ptrdiff_t>(std::max(first_private_, function_)),
                      scopes_.end(), [&](const Scope& scope) { return scope.contains(name); });
}

void Scopes::bind_for_function(std::string_view name, Variable variable) {
  scopes_[function_][name] = std::move(variable);
}

std::vector<std::string_view> Scopes::names() const {
  std::vector<std::string_view> names;
  for (size_t i = 0; i < scopes_.size(); i = std::max(i + 1, function_)) {
    for (const auto& entry : scopes_[i]) names.push_back(entry.first);
  }
  return names;
}

Scopes::Scope Scopes::pop() {
  Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  return scope;
}

size_t Scopes::enter_function() {
  push();
  return std::exchange(function_, scopes_.size() - 1);
}

void Scopes::leave_function(size_t caller) {
  pop();
  function_ = caller;
}

Variable hold(Emitter& emitter, std::string_view name, const Value& value) {
  if (value.as<Nothing>()) refuse("this gives no value to assign to '{}'", name);
  if (const auto* list = value.as<List>()) {
    List copy;
    for (const Value& item : list->items) copy.add(hold(emitter, name, item).value);
    return {copy};
  }
  if (const auto* type = value.as<TypeName>(); type && type->shape) {
    TypeName copy = *type;
    for (ir::ExprId& size : *copy.shape) {
      if (size != ir::kNone) size = as_scalar(emitter, hold(emitter, name, Scalar{size}).value).expr;
    }
    return {copy};
  }
  const auto* scalar = value.as<Scalar>();
  if (scalar && emitter.is_result(scalar->expr)) {
    emitter.name_result(scalar->expr, name);
    return {value};
  }
  const bool varies = value.as<Box>() || value.as<Token>() || value.as<ir::Number>() ||
                      (scalar && !emitter.known(scalar->expr));
  return varies ? Variable{stored(emitter, name, value), Variable::Hold::kOwned} : Variable{value};
}

void give_storage(Emitter& emitter, std::string_view name, Variable& variable) {
  if (variable.hold != Variable::Hold::kBorrowed) return;
  if (variable.value.as<TypeName>() || variable.value.as<GroupName>() || variable.value.as<Nothing>()) {
    refuse("'{}' is {}, which a loop or branch cannot assign", name, describe(emitter, variable.value));
  }
  // The copy would read all of the tensor here, and hide from this agent what the others write to it later.
  if (const auto* box = variable.value.as<Box>();
      box && emitter.is_shared(*box) && !emitter.is_input(box->region.buffer)) {
    refuse(
        "'{0}' refers to a tensor that agents share, so a loop or branch cannot assign it; write '{0}[:] = "
        "...' to change that tensor, or copy it to another name first",
        name);
  }
  variable.value = stored(emitter, name, variable.value);
  variable.hold = Variable::Hold::kOwned;
}

void overwrite(Emitter& emitter, std::string_view name, const Variable& variable, const Value& value) {
  if (const auto* box = variable.value.as<Box>()) {
    if (value.as<Real>() && !is_float(box->type)) {
      refuse("'{}' holds integers outside this block, so it cannot become {} inside it", name,
             describe(emitter, value));
    }
    return overwrite_box(emitter, name, *box, value);
  }
  if (variable.value.as<Token>() && value.as<Token>()) {
    return emitter.rebind(variable.value.as<Token>()->id, {value.as<Token>()->id});
  }
  if (variable.value.as<Token>() && may_stand_for_token(emitter, value)) return;
  const auto* old = variable.value.as<Scalar>();
  if (!old || !is_scalar(emitter, value)) {
    refuse("'{}' is {} outside this block, so it cannot become {} inside it{}", name,
           old ? "an integer" : "a token", describe(emitter, value),
           old ? "; start it as 0.0 or with zeros()" : "");
  }
  const Scalar next = as_scalar(emitter, value);
  if (old->type == DType::kBool && next.type != DType::kBool && emitter.known(next.expr) != 0 &&
      emitter.known(next.expr) != 1) {
    refuse("'{}' is true or false outside this block, so it cannot become an integer inside it", name);
  }
  const auto id = static_cast<ir::ScalarId>(emitter.program.exprs[old->expr].value);
  emitter.emit(ir::Assign{id, narrow(emitter, next.expr, old->type.value_or(DType::kI64))});
}

std::optional<Value> meet(Emitter& emitter, std::string_view name, const std::vector<Path>& paths) {
  if (on_all_paths(paths, [](const Value& value) { return value.as<Nothing>(); })) return Nothing{};
  if (on_all_paths(paths, [](const Value& value) { return value.as<List>(); })) {
    return meet_lists(emitter, name, paths);
  }
  if (on_all_paths(paths, [](const Value& value) { return value.as<Token>(); })) {
    const Token token{emitter.new_token()};
    for (const Path& path : paths) {
      emitter.into(*path.block, [&] { emitter.rebind(token.id, {path.value.as<Token>()->id}); });
    }
    return token;
  }
  const bool scalars = on_all_paths(paths, [&](const Value& value) {
    return emitter.dataflow() ? value.as<Scalar>() != nullptr : is_scalar(emitter, value);
  });
  return scalars ? meet_scalars(emitter, name, paths) : meet_boxes(emitter, name, paths);
}

}  // namespace flowverify::fv
