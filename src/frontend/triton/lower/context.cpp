#include "frontend/triton/lower/context.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "frontend/triton/lower/branches.h"
#include "frontend/triton/lower/folded_branches.h"
#include "frontend/triton/lower/own_threads.h"
#include "frontend/triton/lower/rules.h"

namespace flowverify::triton {
namespace {

// Both sides of a `cf.cond_br` get a copy of all that follows it, so a few lines can make very many blocks.
constexpr int64_t kMostLoweredBlocks = 20'000;
constexpr int kDeepestBlock = limits::kNesting - 50;

// An InputError that already names its operation and its place.
class PlacedError : public InputError {
 public:
  using InputError::InputError;
};

void expect_possible_shape(const Dims& shape) {
  if (!checked_bytes(DType::kI64, shape) || shape.product() == 0)
    refuse("no tensor can have the shape {}", to_string(shape));
}

// Stands for the result of what was not modelled, so that the operations after it can be looked at too.
Value placeholder_value(Emitter& emit, const mlir::Type& type) {
  Value value = poison_value(emit, type, "t");
  if (value.scalar != ir::kNone) value.scalar = emit.read(emit.builder.new_scalar("s"));
  return value;
}

}  // namespace

// What a block defines is forgotten at its end, and the place of the operation that holds it is restored.
class Context::Scope {
 public:
  explicit Scope(Context& context)
      : context_(context),
        bound_(context.bound_.size()),
        byte_offsets_(context.byte_offsets),
        where_(context.emit.where),
        opcode_(context.emit.opcode) {
    ++context.depth_;
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    for (; context_.bound_.size() > bound_; context_.bound_.pop_back())
      context_.values_[context_.bound_.back()].reset();
    context_.byte_offsets = std::move(byte_offsets_);
    context_.emit.where = where_;
    context_.emit.opcode = std::move(opcode_);
    --context_.depth_;
  }

 private:
  Context& context_;
  size_t bound_;
  decltype(Context::byte_offsets) byte_offsets_;
  ir::Location where_;
  std::string opcode_;
};

// A way through the blocks of one region.
struct Context::Walk {
  const mlir::Region& region;
  std::string_view terminator;
  std::vector<int32_t> path;  // the blocks that control has passed
};

Context::Context(Emitter& emit, const Kernel& kernel, const Launch& launch)
    : emit(emit),
      kernel(kernel),
      launch(launch),
      values_(kernel.types.size()),
      locations_(kernel.places.size()) {}

const Value& Context::operand(const mlir::Operation& operation, size_t position) const {
  if (position >= operation.operands.size()) refuse("it has only {} operands", operation.operands.size());
  const std::optional<Value>& value = values_.at(operation.operands[position]);
  if (!value) refuse("its operand {} is not defined on every way there", position);
  if (value->type.kind == mlir::Type::Kind::kOther) throw Unmodelled{"the type " + value->type.text};
  return *value;
}

std::vector<Value> Context::operands(const mlir::Operation& operation) const {
  std::vector<Value> all;
  all.reserve(operation.operands.size());
  for (size_t i = 0; i < operation.operands.size(); ++i) all.push_back(operand(operation, i));
  return all;
}

const Value* Context::value_in_scope(mlir::ValueId id) const {
  const std::optional<Value>& value = values_.at(id);
  return value ? &*value : nullptr;
}

void Context::as_one_thread(std::vector<int32_t> threads, ir::ExprId thread,
                            std::map<mlir::ValueId, Value> own, const std::function<void()>& body) {
  std::optional<std::vector<int32_t>> other_threads = std::move(threads);
  std::optional<ir::ExprId> other_thread = thread;
  const auto swap_views = [&] {
    std::swap(active_threads, other_threads);
    std::swap(own_thread, other_thread);
    for (auto& [id, value] : own) std::swap(*values_[id], value);
  };
  swap_views();
  try {
    const Scope scope(*this);
    body();
  } catch (...) {
    swap_views();
    throw;
  }
  swap_views();
}

const mlir::Type& Context::result_type(const mlir::Operation& operation, size_t position) const {
  if (position >= operation.results.size()) refuse("it has only {} results", operation.results.size());
  return kernel.types.at(operation.results[position]);
}

void Context::define(const mlir::Operation& operation, Value result, size_t position) {
  if (position >= operation.results.size()) refuse("it has only {} results", operation.results.size());
  bind(operation.results[position], std::move(result));
}

void Context::bind(mlir::ValueId id, Value value) {
  using Kind = mlir::Type::Kind;
  const mlir::Type& type = kernel.types.at(id);
  if (type.kind != Kind::kOther) {
    const bool fits = is_number(type) ? has_same_lanes(type, value.type) : type.kind == value.type.kind;
    expect_that(fits, "a value does not have the type that is declared for it");
    expect_that(value.parts.size() == part_count(type),
                "a descriptor or a block pointer does not have the dimensions that are declared for it");
    const Dims lanes = value.differs_by_thread ? Dims{launch.threads} : region_lanes.value_or(type.shape);
    if (broadcast_shape(value.extents, lanes) != lanes)
      refuse("a value of shape {} is declared as {}", to_string(value.extents), to_string(lanes));
    if (value.differs_by_thread && (!type.shape.empty() || region_lanes))
      throw Unmodelled{"a tensor made from a value that differs by thread"};
  }
  expect_possible_shape(type.shape);
  value.type = type;
  values_[id] = std::move(value);
  bound_.push_back(id);
}

ir::Location Context::location_of(mlir::PlaceId place) {
  std::optional<ir::Location>& location = locations_.at(place);
  if (!location) {
    std::vector<SourceLine> stack;
    for (mlir::PlaceId id = place; id != mlir::kNoPlace && stack.size() < kernel.places.size();
         id = kernel.places[id].caller)
      stack.push_back({kernel.places.at(id).file, kernel.places[id].line});
    location = emit.locate(stack, launch.caller);
  }
  return *location;
}

void Context::move_to(const mlir::Operation& operation) {
  emit.opcode = operation.name;
  if (operation.place != mlir::kNoPlace) emit.where = location_of(operation.place);
}

void Context::lower_operation(const mlir::Operation& operation) {
  move_to(operation);
  try {
    for (const mlir::ValueId result : operation.results) expect_possible_shape(kernel.types.at(result).shape);
    const Rule* rule = rule_for(operation.name);
    if (rule == nullptr) throw Unmodelled{operation.name};
    if (region_lanes && !acts_on_each_lane(operation.name))
      throw Unmodelled{operation.name + " in the function of a reduction, a scan or a map"};
    for (const mlir::ValueId result : operation.results) {
      const mlir::Type& type = kernel.types.at(result);
      if (type.kind == mlir::Type::Kind::kOther) throw Unmodelled{"the type " + type.text};
    }
    if (!lower_in_own_threads(*this, operation, *rule)) rule->lower(*this, operation);
  } catch (Unmodelled& unmodelled) {
    emit.note_unmodelled(std::move(unmodelled.what));
    for (const mlir::ValueId result : operation.results) {
      Value value = placeholder_value(emit, kernel.types.at(result));
      value.type = kernel.types[result];
      values_[result] = std::move(value);
      bound_.push_back(result);
    }
  } catch (const PlacedError&) {
    throw;
  } catch (const InputError& error) {
    const std::vector<std::string>& files = emit.builder.program.files;
    throw PlacedError(fmt::format("{}:{}: cannot lower {}: {}",
                                  emit.where.file < std::ssize(files) ? files[emit.where.file] : "?",
                                  emit.where.line, operation.name, error.what()));
  }
}

std::vector<Value> Context::follow_branch(Walk& walk, const mlir::Operation& branch) {
  const std::vector<Value> all = operands(branch);
  if (branch.name == "cf.br") {
    expect_that(branch.successors.size() == 1, "a cf.br needs one successor");
    return lower_block(walk, branch.successors[0], all);
  }
  expect_that(branch.successors.size() == 2 && !all.empty(),
              "a cf.cond_br needs a condition and two successors");
  expect_that(branch.successors[0] >= 0 && branch.successors[0] < std::ssize(walk.region),
              "a region lacks a block");
  const size_t for_first = walk.region[branch.successors[0]].arguments.size();
  expect_that(for_first < all.size(), "a cf.cond_br has too few operands");
  Value condition = all[0];
  if (condition.differs_by_thread) {
    // The threads would each run their own copy of all that follows, and never meet again.
    emit.note_unmodelled("a return under a condition that differs by thread");
    condition = placeholder_value(emit, condition.type);
  }
  note_if_folded(*this, condition, blocks_only_after(walk.region, branch.successors[0], branch.successors[1]),
                 blocks_only_after(walk.region, branch.successors[1], branch.successors[0]));
  const auto middle = all.begin() + static_cast<ptrdiff_t>(1 + for_first);
  return lower_branch(
      *this, condition,
      [&] {
        return lower_block(walk, branch.successors[0], {all.begin() + 1, middle});
      },
      [&] {
        return lower_block(walk, branch.successors[1], {middle, all.end()});
      });
}

std::vector<Value> Context::lower_block(Walk& walk, int32_t position, std::vector<Value> arguments) {
  expect_that(position >= 0 && position < std::ssize(walk.region), "a region lacks a block");
  if (std::ranges::find(walk.path, position) != walk.path.end()) throw Unmodelled{"a loop made of cf.br"};
  if (++blocks_ > kMostLoweredBlocks) throw Unmodelled{"control flow with this many ways through it"};
  if (depth_ >= kDeepestBlock) throw Unmodelled{"control flow that is nested this deeply"};
  const Scope scope(*this);
  const mlir::Block& block = walk.region[position];
  if (block.arguments.size() != arguments.size())
    refuse("a block takes {} arguments, and is given {}", block.arguments.size(), arguments.size());
  expect_that(!block.operations.empty(), "a block is empty");
  for (size_t i = 0; i < arguments.size(); ++i) bind(block.arguments[i], std::move(arguments[i]));
  for (const mlir::Operation& each : std::span(block.operations).first(block.operations.size() - 1))
    lower_operation(each);

  const mlir::Operation& last = block.operations.back();
  move_to(last);
  if (last.name == walk.terminator) return operands(last);
  if (last.name != "cf.br" && last.name != "cf.cond_br") {
    if (rule_for(last.name) == nullptr) throw Unmodelled{last.name};
    refuse("a block ends with {}, and not with {}", last.name, walk.terminator);
  }
  Walk further = walk;
  further.path.push_back(position);
  return follow_branch(further, last);
}

std::vector<Value> Context::lower_region(const mlir::Region& region, std::vector<Value> arguments,
                                         std::string_view terminator) {
  Walk walk{region, terminator, {}};
  return lower_block(walk, 0, std::move(arguments));
}

void Context::lower_kernel(std::vector<Value> arguments) {
  try {
    lower_region(kernel.body, std::move(arguments), "tt.return");
  } catch (Unmodelled& unmodelled) {
    emit.note_unmodelled(std::move(unmodelled.what));
  }
}

}  // namespace flowverify::triton
