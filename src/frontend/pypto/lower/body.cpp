#include "frontend/pypto/lower/body.h"

#include <algorithm>
#include <array>

#include "frontend/pypto/lower/mix.h"
#include "frontend/pypto/lower/opcodes/table.h"
#include "frontend/pypto/lower/operations.h"
#include "frontend/pypto/lower/prints.h"
#include "frontend/pypto/lower/topological_order.h"

namespace flowverify::pypto {
namespace {

// One operation, or the calls of all the parts of a mix leaf.
struct Unit {
  Part* part = nullptr;
  std::vector<const Operation*> operations;
  Tokens entry;  // in a leaf, what its call waits for
};

ir::Provenance::Function describe_function(const Function& function, int32_t root) {
  static constexpr std::array<const char*, 5> kFunctionTypes = {"EAGER", "STATIC", "DYNAMIC", "DYNAMIC_LOOP",
                                                                "DYNAMIC_LOOP_PATH"};
  static constexpr std::array<const char*, 4> kGraphTypes = {"TENSOR_GRAPH", "TILE_GRAPH", "EXECUTE_GRAPH",
                                                             "BLOCK_GRAPH"};
  const auto type = static_cast<size_t>(function.function_type);
  return {.name = function.name,
          .id = function.magic,
          .hash = function.hash,
          .function_type = type < kFunctionTypes.size() ? kFunctionTypes[type] : "INVALID",
          .graph_type = kGraphTypes[static_cast<size_t>(function.graph_type)],
          .root = root};
}

class BodyLowering {
 public:
  BodyLowering(Stage& stage, const std::string& name, const std::vector<Function>& functions,
               const Callees& callees, Line line)
      : stage_(stage),
        writer_(stage.writer),
        callees_(callees),
        line_(line),
        body_{.name = name},
        frame_(stage),
        root_(frame_.add_part(functions.back())) {
    root_.provenance = provenance_of(root_.function);
  }

  ir::Body lower() && {
    const auto edge = std::make_shared<Cause>(Cause{.line = line_, .origin = {.function = root_.provenance}});
    writer_.set_cause(edge);
    if (line_.number > 0) body_.label = fmt::format("the body that starts on line {}", line_.number);
    body_.block = writer_.collect_body([&] {
      for (const Port& incast : root_.function.incasts) writer_.attempt([&] { open_incast(incast); });
      for (const Port& outcast : root_.function.outcasts) writer_.attempt([&] { open_outcast(outcast); });
      stage_.handovers.begin_body();
      lower_units(root_units());
      writer_.set_cause(edge);
      // All are complete before any slot changes, since one may come from the slot that another goes to.
      for (Outcast& outcast : outcasts_) writer_.attempt([&] { complete(outcast); });
      for (Outcast& outcast : outcasts_) writer_.attempt([&] { close(outcast); });
    });
    return std::move(body_);
  }

 private:
  struct Outcast {
    const Port* port = nullptr;
    Tensor* tensor = nullptr;
    const Variable* updated = nullptr;
    Tokens after;
  };

  int32_t provenance_of(const Function& function) {
    auto& functions = writer_.program.provenance.functions;
    const auto [known, is_new] = provenance_.try_emplace(&function, functions.size());
    if (is_new) functions.push_back(describe_function(function, root_.provenance));
    return known->second;
  }

  const Variable& open(const Port& port, Tensor& tensor) {
    Frame::declared_type(tensor);  // which must be known
    const Variable& variable =
        stage_.slots.open(port, tensor.raw(), [&] { return frame_.raw_shape(tensor); });
    if (variable.orders_by_token) root_.after(port.tensor).push_back(variable.token);
    return variable;
  }

  void open_incast(const Port& incast) {
    Tensor& tensor = frame_.tensor(root_, incast.tensor);
    const Variable& variable = open(incast, tensor);
    if (!variable.storage->window) return frame_.bind(tensor, frame_.home_in(*variable.storage, tensor));

    Storage& view = stage_.memory.create(variable.storage->type, frame_.raw_shape(tensor));
    Slice window = stage_.slots.contents(variable);
    if (view.shape.size() != window.box.extent.size()) throw UnsupportedForm("a slot reshapes a window");
    window.box.extent = view.shape;
    Tokens none;
    stage_.memory.move(window, stage_.memory.whole(view), none);
    frame_.bind(tensor, {&view});
  }

  void open_outcast(const Port& port) {
    Tensor& tensor = frame_.tensor(root_, port.tensor);
    const Variable* updated = nullptr;
    if (stage_.slots.is_updated(body_.name, port)) {
      updated = &open(port, tensor);
      if (updated->storage->window) throw UnsupportedForm("a body assembles into a window");
      if (tensor.home.storage != nullptr && tensor.home.storage != updated->storage) {
        throw UnsupportedForm("a tensor is an incast and an outcast on different slots");
      }
      frame_.bind(tensor, frame_.home_in(*updated->storage, tensor));
      stage_.slots.interlock(body_.name, port, *updated);
    } else if (const Home* shared = frame_.bound_home(tensor)) {
      frame_.bind(tensor, *shared);
    } else {
      frame_.bind(tensor, {&stage_.memory.create(Frame::declared_type(tensor), frame_.raw_shape(tensor))});
      if (!port.slots.empty()) tensor.home.storage->name = writer_.names().slot(port.slots[0]);
    }
    if (stage_.slots.is_read(port)) tensor.home.storage->is_handed_over = true;
    outcasts_.push_back({&port, &tensor, updated});
  }

  void complete(Outcast& outcast) {
    Storage& storage = *outcast.tensor->home.storage;
    outcast.after = root_.after(outcast.port->tensor);
    if (stage_.memory.window_behind(stage_.memory.whole(storage))) return;
    stage_.memory.give_buffer(storage);
    stage_.memory.locate(stage_.memory.whole(storage), outcast.after);
    stage_.handovers.hand_over(storage, outcast.after);
    if (outcast.port->slots.empty()) return;
    const bool is_argument = outcast.updated != nullptr && outcast.updated->is_argument;
    const std::string name = is_argument ? storage.name : writer_.names().slot(outcast.port->slots[0]);
    const auto is_listed = [&](const ir::Body::Output& output) { return output.buffer == storage.buffer; };
    if (std::none_of(body_.outputs.begin(), body_.outputs.end(), is_listed)) {
      body_.outputs.push_back({name, storage.buffer, is_scratch(*outcast.port)});
    }
  }

  // Whether nothing reads what a call leaves in an outcast. The next call of the same body could, if the body
  // reads the outcast itself.
  bool is_scratch(const Port& outcast) const {
    const auto is_read = [&](int64_t slot) {
      return stage_.slots.holds_argument(slot) || stage_.incast_slots.contains(slot);
    };
    const auto reads_it = [&](const Operation& operation) {
      return std::ranges::count(operation.inputs, outcast.tensor) > 0;
    };
    return std::ranges::none_of(outcast.slots, is_read) &&
           std::ranges::none_of(root_.function.operations, reads_it);
  }

  void close(Outcast& outcast) {
    stage_.slots.close(*outcast.port, outcast.tensor->raw(), *outcast.tensor->home.storage, outcast.updated,
                       writer_.shortened(std::move(outcast.after)));
  }

  const Function* callee_of(const Operation& call) const { return callees_.of(root_.function, call); }

  std::vector<Unit> root_units() {
    std::vector<Unit> units;
    std::vector<LeafCall> calls;
    for (const Operation& operation : root_.function.operations) {
      if (operation.opcode == "CALL") {
        calls.push_back({&operation, callee_of(operation)});
      } else if (!has_no_effect(operation) || (stage_.printing != nullptr && is_print(operation))) {
        units.push_back({&root_, {&operation}});
      }
    }
    for (auto& together : group_mix_calls(std::move(calls))) units.push_back({&root_, std::move(together)});
    return units;
  }

  // An incast's old contents are read before the body overwrites them.
  bool reads_what_is_updated(const Part& part, const Operation& operation) const {
    if (&part != &root_ || operation.opcode == "CALL" || operation.inputs.size() != 1) return false;
    const Tensor* input = frame_.find(operation.inputs[0]);
    return input != nullptr && frame_.producer_of(operation.inputs[0]).empty() &&
           std::any_of(outcasts_.begin(), outcasts_.end(), [&](const Outcast& outcast) {
             return outcast.tensor->home.storage == input->home.storage;
           });
  }

  Node node_of(const Unit& unit) const {
    Node node{.magic = unit.operations[0]->magic,
              .early = reads_what_is_updated(*unit.part, *unit.operations[0])};
    for (const Operation* operation : unit.operations) {
      const std::vector<Magic> reads = unit.part->reads(*operation);
      node.reads.insert(node.reads.end(), reads.begin(), reads.end());
      node.writes.insert(node.writes.end(), operation->outputs.begin(), operation->outputs.end());
      node.writes.insert(node.writes.end(), operation->tokens_out.begin(), operation->tokens_out.end());
    }
    return node;
  }

  // Returns what has all of them finished.
  Tokens lower_units(const std::vector<Unit>& units) {
    std::vector<Node> nodes;
    nodes.reserve(units.size());
    for (const Unit& unit : units) nodes.push_back(node_of(unit));
    const Schedule scheduled = schedule(nodes);

    Tokens exit;
    for (const size_t index : scheduled.order) {
      const Unit& unit = units[index];
      Frame& frame = unit.part->frame;
      const Operation& first = *unit.operations[0];
      writer_.set_cause(cause_of(*unit.part, first, line_));
      if (index == scheduled.cycle) {
        writer_.steer(
            ir::Fail{FindingKind::kDeadlock,
                     fmt::format("{} waits for a tensor that depends on its own result", first.opcode)});
      }

      Tokens after = unit.entry;
      for (const Magic read : nodes[index].reads) {
        append(after, unit.part->after(read) = writer_.shortened(std::move(unit.part->after(read))));
      }
      if (first.opcode == "CALL" && unit.part == &root_) {
        after = lower_calls(unit.operations, std::move(after));
      } else if (is_print(first)) {
        lower_print(*unit.part, first);
      } else {
        after = lower_operation(*unit.part, first, std::move(after));
      }
      after = writer_.shortened(std::move(after));
      if (unit.part == &root_) stage_.handovers.end_task(after);
      for (const Magic written : nodes[index].writes) append(unit.part->after(written), after);
      for (const Operation* operation : unit.operations) frame.retire(*unit.part, *operation);
      append(exit, after);
    }
    return exit;
  }

  Part& enter_leaf(Frame& frame, const Operation& call) {
    const Function* callee = callee_of(call);
    if (callee == nullptr) {
      throw GraphFault(FindingKind::kUninitializedRead, fmt::format("no leaf has the hash {}", call.callee));
    }
    if (call.inputs.size() != callee->incasts.size() || call.outputs.size() != callee->outcasts.size()) {
      misfit("its operands are not as many as those of {}", callee->name);
    }
    for (const Attribute& attribute : call.attributes) {
      if (find_field(Holder::kAttribute, attribute.name) != nullptr) continue;
      writer_.unsupported(fmt::format("the attribute {} of CALL", attribute.name));
    }
    Part& part = frame.add_part(*callee, &root_, &call);
    part.provenance = provenance_of(*callee);
    const auto pass = [&](Magic operand, const Port& port) -> std::pair<Tensor&, Tensor&> {
      Tensor& outer = frame_.tensor(root_, operand);
      Tensor& inner = frame.tensor(part, port.tensor);
      if (inner.raw().type != outer.raw().type ||
          inner.logical->shape.size() != outer.logical->shape.size()) {
        misfit("tensor {} does not fit tensor {} of {}", operand, port.tensor, callee->name);
      }
      const Slice all = frame_.slice(outer, frame_.shape(outer));
      frame.bind(inner, {all.storage, all.frame});
      inner.offset = all.box.offset;
      inner.shape = all.box.extent;
      return {outer, inner};
    };
    for (size_t i = 0; i < call.outputs.size(); ++i) pass(call.outputs[i], callee->outcasts[i]);
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      const auto [outer, inner] = pass(call.inputs[i], callee->incasts[i]);
      inner.valid = frame_.valid(outer);
    }
    return part;
  }

  // Those of the tensors that lie in a slot.
  void add_slot_operands(const std::vector<Magic>& tensors, std::vector<Slice>& operands) {
    for (const Magic magic : tensors) {
      if (root_.function.tensor(magic) == nullptr) continue;
      Tensor& tensor = frame_.tensor(root_, magic);
      const Home* home = frame_.bound_home(tensor);
      if (home != nullptr && (home->storage->is_taken_over || home->storage->is_handed_over))
        operands.push_back(frame_.slice(tensor, frame_.shape(tensor)));
    }
  }

  // The device starts a leaf when all its inputs are ready, and its outputs are ready when all of it has run.
  Tokens lower_calls(const std::vector<const Operation*>& calls, Tokens after) {
    std::vector<Slice> inputs;
    std::vector<Slice> outputs;
    writer_.attempt([&] {
      for (const Operation* call : calls) {
        add_slot_operands(root_.reads(*call), inputs);
        add_slot_operands(call->outputs, outputs);
      }
    });
    stage_.handovers.as_one_task(inputs, outputs, [&](const Tokens& start) {
      append(after, start);
      append(after, inline_leaves(calls, start));
    });
    return after;
  }

  // Returns what has all of their operations finished.
  Tokens inline_leaves(const std::vector<const Operation*>& calls, const Tokens& start) {
    Tokens after;
    const CausePtr cause = writer_.cause();
    writer_.attempt([&] {
      Frame frame(stage_);
      std::vector<Unit> units;
      for (const Operation* call : calls) {
        Part& part = enter_leaf(frame, *call);
        Tokens entry = start;
        for (const Magic read : root_.reads(*call)) append(entry, root_.after(read));
        entry = writer_.shortened(std::move(entry));
        for (const Operation& operation : part.function.operations) {
          if (!has_no_effect(operation)) units.push_back({&part, {&operation}, entry});
        }
      }
      append(after, lower_units(units));
      writer_.set_cause(cause);
    });
    return after;
  }

  Stage& stage_;
  StageWriter& writer_;
  const Callees& callees_;
  Line line_;
  ir::Body body_;
  Frame frame_;
  Part& root_;
  std::vector<Outcast> outcasts_;
  std::map<const Function*, int32_t> provenance_;
};

}  // namespace

ir::Body lower_body(Stage& stage, const std::string& name, const std::vector<Function>& functions,
                    const Callees& callees, Line line) {
  return BodyLowering(stage, name, functions, callees, line).lower();
}

}  // namespace flowverify::pypto
