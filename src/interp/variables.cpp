#include "interp/variables.h"

#include <fmt/core.h>

#include <algorithm>

namespace flowverify::interp {

Variables::Variables(const ir::Program& program, const ProgramFacts& facts, Recorder& recorder)
    : program_(program), facts_(facts), recorder_(recorder), instances_(program.buffers.size()) {}

void Variables::begin_launch(int launch, const std::vector<Tensor>& arguments,
                             std::span<const int64_t> golden_elements) {
  launch_ = launch;
  scalars_.resize(facts_.scalar_slots.count);
  buffers_.assign(facts_.buffer_slots.count, nullptr);
  for (ir::BufferId id = 0; id < std::ssize(program_.buffers); ++id) {
    const ir::Buffer& buffer = program_.buffers[id];
    if (buffer.kind == ir::Buffer::Kind::kWindow && buffer.pooled) {
      // Every rank has done with the earlier launch's windows, and this launch declares new ones.
      windows_.erase(windows_.lower_bound({id, 0}), windows_.lower_bound({id, instances_[id]}));
    } else if (buffer.kind != ir::Buffer::Kind::kLocal) {
      instances_[id] = 0;
    }
  }
  arguments_.clear();
  for (size_t i = 0; i < arguments.size(); ++i) {
    const ir::Argument& argument = program_.arguments[i];
    const int64_t elements = golden_elements.empty() ? ir::kNone : golden_elements[i];
    if (argument.same_as != ir::kNone) {
      bind_other_name(argument, elements);
      continue;
    }
    declare(argument.buffer);
    Storage& storage = *arguments_.emplace_back(binding(argument.buffer));
    storage.take_shape(arguments[i].view.shape,
                       argument.role == ir::Argument::Role::kOut ? std::nullopt : ir::kZeroFill);
    storage.tensor = arguments[i];
    storage.output = argument.role != ir::Argument::Role::kIn;
    storage.golden_elements = elements;
  }
}

void Variables::bind_other_name(const ir::Argument& argument, int64_t golden_elements) {
  binding(argument.buffer) = arguments_[argument.same_as];
  Storage& storage = *arguments_.emplace_back(binding(argument.buffer));
  storage.traced = storage.traced || facts_.traced[argument.buffer];
  storage.golden_elements = std::max(storage.golden_elements, golden_elements);
  Tracking own;
  if (facts_.interlocked[argument.buffer]) own.scoreboard = std::make_unique<Scoreboard>();
  storage.tracking_of_other_names.emplace_back(facts_.families[argument.buffer], std::move(own));
}

const Term* Variables::term(ir::ScalarId id) const {
  const auto known = terms_.find(id);
  return known == terms_.end() || known->second.reading->pinned ? nullptr : &known->second;
}

void Variables::assign(ir::ScalarId id, int64_t value, Term term) {
  assign(id, value);
  if (term.reading != nullptr) terms_.emplace(id, std::move(term));
}

Tracking& Variables::tracking(ir::BufferId id) {
  Storage& storage = *binding(id);
  for (auto& [family, own] : storage.tracking_of_other_names) {
    if (family == facts_.families[id]) return own;
  }
  return storage.tracking;
}

std::vector<ArgumentWrites> Variables::argument_writes() const {
  std::vector<ArgumentWrites> writes;
  writes.reserve(arguments_.size());
  for (const StoragePtr& argument : arguments_)
    writes.push_back({argument->written, argument->was_stored_to});
  return writes;
}

Storage& Variables::declared(ir::BufferId id) {
  if (binding(id) == nullptr) {
    recorder_.halt(FindingKind::kUninitializedRead,
                   fmt::format("{} is used before anything has made it", program_.buffers[id].name));
  }
  return *binding(id);
}

Storage& Variables::shaped(ir::BufferId id) {
  Storage& storage = declared(id);
  if (!storage.shaped) {
    recorder_.halt(FindingKind::kUninitializedRead,
                   fmt::format("{} is used before anything has written it", program_.buffers[id].name));
  }
  return storage;
}

void Variables::declare(ir::BufferId id) {
  const int32_t instance = instances_[id]++;
  if (program_.buffers[id].kind == ir::Buffer::Kind::kLocal) {
    binding(id) = new_storage(id, instance);
  } else if (facts_.windows[id]) {
    binding(id) = window_binding(id, instance);
  } else {
    recorder_.halt(FindingKind::kUnsupported,
                   fmt::format("the window {} needs one constant shape, of at most {} GiB",
                               program_.buffers[id].name, limits::kTensorBytes >> 30));
  }
}

Storage& Variables::window(ir::BufferId id, int32_t instance) { return *window_binding(id, instance); }

Variables::Snapshot Variables::snapshot(const Uses& uses) const {
  Snapshot snapshot;
  snapshot.scalars.reserve(uses.scalars.size());
  snapshot.buffers.reserve(uses.buffers.size());
  for (const ir::ScalarId id : uses.scalars) snapshot.scalars.push_back(scalar(id));
  for (const ir::BufferId id : uses.buffers) snapshot.buffers.push_back(buffers_[facts_.buffer_slots.of[id]]);
  return snapshot;
}

void Variables::swap(Snapshot& all) {
  scalars_.swap(all.scalars);
  buffers_.swap(all.buffers);
  terms_.swap(all.terms);
}

void Variables::swap(const Uses& uses, Snapshot& snapshot) {
  for (size_t i = 0; i < uses.scalars.size(); ++i)
    std::swap(scalars_[facts_.scalar_slots.of[uses.scalars[i]]], snapshot.scalars[i]);
  for (size_t i = 0; i < uses.buffers.size(); ++i) std::swap(binding(uses.buffers[i]), snapshot.buffers[i]);
}

StoragePtr Variables::new_storage(ir::BufferId id, int32_t instance) const {
  auto storage = std::make_shared<Storage>();
  storage->id = {id, instance, recorder_.trace().rank};
  if (id != trace::kBarrierBuffer) {
    storage->type = program_.buffers[id].type;
    storage->traced = facts_.traced[id];
    if (facts_.interlocked[id]) storage->tracking.scoreboard = std::make_unique<Scoreboard>();
  }
  return storage;
}

StoragePtr& Variables::window_binding(ir::BufferId id, int32_t instance) {
  StoragePtr& window = windows_[{id, instance}];
  if (window == nullptr) {
    window = new_storage(id, instance);
    window->shared = true;
    if (id == trace::kBarrierBuffer) return window;
    const WindowLayout& layout = *facts_.windows[id];
    window->take_shape(layout.shape, layout.fill);
    if (facts_.polled[id] > 0)
      window->history = std::make_unique<WindowHistory>(layout.shape, layout.fill, facts_.polled[id]);
  }
  return window;
}

}  // namespace flowverify::interp
