#include <algorithm>
#include <unordered_map>

#include "frontend/pypto/lower/slots.h"

namespace flowverify::pypto {
namespace {

using Producers = std::unordered_multimap<Magic, const Operation*>;

Producers producers_in(const Function& function) {
  Producers producers;
  for (const Operation& operation : function.operations) {
    for (const Magic tensor : operation.outputs) producers.emplace(tensor, &operation);
  }
  return producers;
}

bool is_update(const Producers::value_type& entry) {
  const Operation& operation = *entry.second;
  return operation.attribute("dassemble") != nullptr || operation.opcode == "ASSEMBLE_SSA" ||
         operation.opcode == "ATOMIC_RMW";
}

bool is_atomic_update(const Producers::value_type& entry) { return entry.second->opcode == "ATOMIC_RMW"; }

bool is_parallel_update(const Producers::value_type& entry) {
  const auto* parallel = entry.second->value_of<int64_t>("parallel");
  return is_atomic_update(entry) ||
         (entry.second->opcode == "ASSEMBLE" && parallel != nullptr && *parallel != 0);
}

bool is_serial_update(const Producers::value_type& entry) {
  return entry.second->attribute("dassemble") != nullptr && !is_parallel_update(entry);
}

// The incast that an outcast is no more than another shape of: VIEW, RESHAPE in place, ASSEMBLE.
const Port* reshaped_incast(const Function& function, const Producers& producers, Magic tensor) {
  for (const std::string_view opcode : {"ASSEMBLE", "RESHAPE", "VIEW"}) {
    if (producers.count(tensor) != 1) return nullptr;
    const auto producer = producers.find(tensor);
    const Operation& operation = *producer->second;
    if (operation.opcode != opcode || operation.inputs.size() != 1 || is_update(*producer)) return nullptr;
    const auto* flag = operation.value_of<int64_t>("op_attr_isInplace");
    if (opcode == "RESHAPE" && (flag == nullptr || *flag == 0)) return nullptr;
    tensor = operation.inputs[0];
  }
  const auto found = std::find_if(function.incasts.begin(), function.incasts.end(),
                                  [&](const Port& incast) { return incast.tensor == tensor; });
  return found == function.incasts.end() || found->slots.empty() ? nullptr : &*found;
}

// PyTorch lacks some types, and its integers then carry their bits: a byte holds two 4-bit elements.
bool carries(DType stored, std::optional<DType> type) {
  return type && is_integer(stored) && *type != stored &&
         (bits_of(*type) == bits_of(stored) ? !(is_float(*type) && bits_of(*type) > 8) : bits_of(*type) == 4);
}

bool could_hold(const RawTensor& raw, const ir::TensorType& argument) {
  return (element_type(raw.type) == argument.type || carries(argument.type, element_type(raw.type))) &&
         std::equal(raw.shape.begin(), raw.shape.end(), argument.shape.begin(), argument.shape.end(),
                    [](int64_t a, int64_t b) { return a == b || a < 0 || b < 0; });
}

// A kernel that rebinds an argument's name before it reads it can hide the slot from the recorder. Then the
// slot is one that nothing writes, and the argument the only one without a slot that fits it.
void adopt_orphan(int64_t slot, const RawTensor& raw, const Recording& recording,
                  std::span<const ir::TensorType> arguments, SlotRoles& roles) {
  std::vector<size_t> fitting;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (recording.arguments[i].slots.empty() && could_hold(raw, arguments[i])) fitting.push_back(i);
  }
  if (fitting.size() == 1) roles.arguments.emplace(slot, fitting[0]);
}

// What each slot is taken for where a body first names it.
std::map<int64_t, const RawTensor*> first_held(const Manifest& manifest, const Bodies& first_stage) {
  std::map<int64_t, const RawTensor*> held;
  for (const std::string& name : manifest.bodies) {
    const Function& function = first_stage.at(name).back();
    for (const auto* ports : {&function.incasts, &function.outcasts}) {
      for (const Port& port : *ports) {
        const LogicalTensor* tensor = function.tensor(port.tensor);
        if (tensor != nullptr && !port.slots.empty())
          held.emplace(port.slots[0], &function.raws[tensor->raw]);
      }
    }
  }
  return held;
}

// How the bodies use one slot. PyPTO's runtime decides from this which of them it orders.
struct SlotUse {
  std::set<std::string_view> users;
  std::set<std::string_view> writers;
  bool read = false;
  bool is_incast = false;
  bool assembled = false;
  bool serial = false;  // some assemble into it is not marked `parallel`
};

// The raw tensors that some operation reads.
std::set<int32_t> raws_read_in(const Function& function) {
  std::set<int32_t> raws;
  for (const Operation& operation : function.operations) {
    for (const Magic input : operation.inputs) {
      if (const LogicalTensor* tensor = function.tensor(input)) raws.insert(tensor->raw);
    }
  }
  return raws;
}

// This follows CalculateStitchCtrlBitMaskForSlot and InitSinglePartialUpdateSlot in PyPTO's dev_encode.cpp.
SlotRoles::Order order_for_argument(const SlotUse& use, const Release& release) {
  if (!release.orders_writes) return {use.is_incast, false, false};
  if (!use.assembled) return {.write_after_write = false, .write_after_read = false};
  if (use.users.size() == 1) return {false, false, false};
  return {.write_after_write = use.serial || use.read,
          .write_after_read = !use.read || use.writers.size() > 1};
}

void note_order(const std::map<int64_t, SlotUse>& uses, const Release& release, SlotRoles& roles) {
  std::map<size_t, std::vector<int64_t>> slots_in_use;  // by argument
  for (const auto& [slot, use] : uses) {
    if (use.read) roles.read.insert(slot);
    if (roles.arguments.contains(slot)) slots_in_use[roles.arguments.at(slot)].push_back(slot);
  }
  for (const auto& [argument, slots] : slots_in_use) {
    if (std::ranges::any_of(slots, [&](int64_t slot) { return uses.at(slot).read; }))
      roles.read.insert(slots.begin(), slots.end());
    if (std::ranges::all_of(slots, [&](int64_t slot) { return uses.at(slot).writers.empty(); })) continue;
    // The runtime's rule is for one slot. An argument that goes through several gets every kind of order
    // that the runtime has.
    roles.written[argument] = slots.size() == 1
                                  ? order_for_argument(uses.at(slots[0]), release)
                                  : SlotRoles::Order{true, release.orders_writes, release.orders_writes};
  }
}

bool calls_all(const std::vector<Step>& steps, std::set<std::string_view>& bodies);

bool calls_all(const Step& step, std::set<std::string_view>& bodies) {
  if (const auto* loop = std::get_if<Step::Loop>(&step.action)) return calls_all(loop->body, bodies);
  if (const auto* branch = std::get_if<Step::Branch>(&step.action))
    return calls_all(branch->then, bodies) || calls_all(branch->otherwise, bodies);
  bodies.erase(std::get<Step::Call>(step.action).body);
  return bodies.empty();
}

// Takes the bodies that the steps call out of the set, and tells whether that leaves none.
bool calls_all(const std::vector<Step>& steps, std::set<std::string_view>& bodies) {
  return std::ranges::any_of(steps, [&](const Step& step) { return calls_all(step, bodies); });
}

// A tensor that is declared in a loop gets new memory in each iteration. No dump says where it was declared,
// but such a loop must hold all its users.
bool may_be_renewed(const Terms& terms, const std::vector<Step>& steps, const SlotUse& use) {
  return std::ranges::any_of(steps, [&](const Step& step) {
    if (const auto* branch = std::get_if<Step::Branch>(&step.action))
      return may_be_renewed(terms, branch->then, use) || may_be_renewed(terms, branch->otherwise, use);
    const auto* loop = std::get_if<Step::Loop>(&step.action);
    if (loop == nullptr) return false;
    std::set<std::string_view> users = use.users;
    return runs_once(terms, *loop) ? may_be_renewed(terms, loop->body, use) : calls_all(loop->body, users);
  });
}

void note_unordered_slots(const Manifest& manifest, const std::map<int64_t, SlotUse>& uses,
                          SlotRoles& roles) {
  if (manifest.recording.release.orders_writes) return;
  for (const auto& [slot, use] : uses) {
    if (!roles.arguments.contains(slot) && use.assembled &&
        !may_be_renewed(manifest.terms, manifest.control, use))
      roles.unordered.insert(slot);
  }
}

}  // namespace

SlotRoles infer_slot_roles(const Manifest& manifest, std::span<const ir::TensorType> arguments,
                           const Bodies& first_stage) {
  SlotRoles roles;
  for (size_t i = 0; i < arguments.size(); ++i) {
    for (const int64_t slot : manifest.recording.arguments[i].slots) roles.arguments.emplace(slot, i);
  }

  std::map<int64_t, int> replaced;
  std::map<int64_t, SlotUse> uses;
  std::set<std::pair<std::string, int64_t>> atomic;
  std::vector<std::pair<int64_t, int64_t>> reshapes;  // a slot, and the slot that it is another shape of
  for (const std::string& name : manifest.bodies) {
    const Function& function = first_stage.at(name).back();
    const Producers producers = producers_in(function);
    for (const Port& incast : function.incasts) {
      for (const int64_t slot : incast.slots) {
        uses[slot].users.insert(name);
        uses[slot].read = true;
        uses[slot].is_incast = true;
      }
    }
    const std::set<int32_t> raws_read = raws_read_in(function);
    for (const Port& outcast : function.outcasts) {
      const LogicalTensor* tensor = function.tensor(outcast.tensor);
      const bool is_read_back = tensor != nullptr && raws_read.contains(tensor->raw);
      const auto [begin, end] = producers.equal_range(outcast.tensor);
      const bool updates = std::any_of(begin, end, is_update);
      const Port* source = reshaped_incast(function, producers, outcast.tensor);
      for (const int64_t slot : outcast.slots) {
        replaced[slot] += updates ? 0 : 1;
        if (updates) roles.updated.emplace(name, slot);
        if (updates && std::all_of(begin, end, is_parallel_update)) roles.parallel.emplace(name, slot);
        if (updates && std::all_of(begin, end, is_atomic_update)) atomic.emplace(name, slot);
        SlotUse& use = uses[slot];
        use.users.insert(name);
        use.writers.insert(name);
        use.read |= is_read_back;
        use.assembled |= updates;
        use.serial |= std::any_of(begin, end, is_serial_update);
        if (source != nullptr) reshapes.emplace_back(slot, source->slots[0]);
      }
    }
  }

  std::erase_if(roles.parallel,
                [&](const auto& update) { return uses[update.second].serial && !atomic.contains(update); });
  for (const auto& [slot, raw] : first_held(manifest, first_stage)) {
    if (!replaced.contains(slot)) adopt_orphan(slot, *raw, manifest.recording, arguments, roles);
    const auto argument = roles.arguments.find(slot);
    if (argument != roles.arguments.end() &&
        carries(arguments[argument->second].type, element_type(raw->type))) {
      roles.types.emplace(argument->second, *element_type(raw->type));
    }
  }
  for (const auto& [slot, source] : reshapes) {
    const auto argument = roles.arguments.find(source);
    if (argument != roles.arguments.end() && replaced[slot] == 1)
      roles.arguments.emplace(slot, argument->second);
  }
  note_order(uses, manifest.recording.release, roles);
  note_unordered_slots(manifest, uses, roles);
  return roles;
}

std::optional<std::string> argument_misfit(const Manifest& manifest,
                                           std::span<const ir::TensorType> arguments,
                                           const Bodies& first_stage) {
  const std::map<int64_t, const RawTensor*> held = first_held(manifest, first_stage);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Recording::Argument& argument = manifest.recording.arguments[i];
    const auto found = argument.slots.empty() ? held.end() : held.find(argument.slots.front());
    if (found == held.end()) continue;
    const RawTensor& raw = *found->second;
    const std::optional<DType> type = element_type(raw.type);
    // A tensor that is padded or packed has another shape in the graph.
    if (!type || argument.nz || carries(arguments[i].type, type)) continue;
    if (could_hold(raw, arguments[i])) {
      for (int axis = 0; axis < raw.shape.size(); ++axis) {
        if (raw.shape[axis] < 0 || arguments[i].shape[axis] >= 0) continue;
        return fmt::format(
            "dimension {} of '{}' differs between ranks or launches, but the kernel was compiled for {}{}",
            axis, argument.name, name_of(*type), to_string(raw.shape));
      }
      continue;
    }
    if (type == arguments[i].type && raw.shape.size() != arguments[i].shape.size()) continue;
    return fmt::format("'{}' is {}{}, but the kernel was compiled for {}{}", argument.name,
                       name_of(arguments[i].type), to_string(arguments[i].shape), name_of(*type),
                       to_string(raw.shape));
  }
  return std::nullopt;
}

}  // namespace flowverify::pypto
