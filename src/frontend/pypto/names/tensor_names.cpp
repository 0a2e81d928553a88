#include "frontend/pypto/names/tensor_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

namespace flowverify::pypto {
namespace {

// A raw tensor's symbol is the author's variable, unless it begins as those that PyPTO makes up do.
constexpr auto kMadeUpSymbols =
    std::to_array<std::string_view>({"INCAST_", "OUTCAST_", "View_", "TENSOR_", "TensorC", "cTensor"});

std::string_view authors_symbol(const Function& function, Magic magic) {
  const LogicalTensor* tensor = function.tensor(magic);
  if (tensor == nullptr) return {};
  const std::string_view symbol = function.raws[tensor->raw].symbol;
  const auto begins_it = [&](std::string_view prefix) { return symbol.starts_with(prefix); };
  return symbol == "_" || std::ranges::any_of(kMadeUpSymbols, begins_it) ? std::string_view() : symbol;
}

const PythonStatement* statement_of(const Function& function, const Operation& operation,
                                    SourceFiles& sources) {
  const SourceLine& source = operation.source;
  if (source.file == ir::kNone || source.is_inherited) return nullptr;
  return sources[function.files[source.file]].statement_at(source.line);
}

using Makers = std::unordered_map<Magic, const Operation*>;

// The operation that computes a tensor, behind the assemble that PyPTO adds to hand it out of a body.
const Operation* maker_behind(Magic tensor, const Makers& makers) {
  const auto maker = makers.find(tensor);
  if (maker == makers.end()) return nullptr;
  const Operation& last = *maker->second;
  const auto earlier =
      last.source.is_inherited && !last.inputs.empty() ? makers.find(last.inputs[0]) : makers.end();
  return earlier == makers.end() ? &last : earlier->second;
}

}  // namespace

TensorNames::TensorNames(const Manifest& manifest, const Bodies& first_stage, const Repeats& repeats,
                         SourceFiles& sources) {
  for (const auto& [name, functions] : first_stage) name_results(functions.back(), sources);
  name_windows(first_stage, repeats, sources);
  name_slots(manifest, first_stage);
}

// PyPTO names the tensors that the kernel's own statements assign, but not those of a plain Python helper.
// There, the result of a statement is the one that nothing else in that statement reads.
void TensorNames::name_results(const Function& function, SourceFiles& sources) {
  std::set<std::pair<Magic, const PythonStatement*>> read_by;
  for (const Operation& operation : function.operations) {
    for (const Magic input : operation.inputs)
      read_by.emplace(input, statement_of(function, operation, sources));
  }
  for (const Operation& operation : function.operations) {
    const SourceLine& source = operation.source;
    if (source.file == ir::kNone || source.is_inherited || operation.outputs.size() != 1) continue;
    const LogicalTensor* output = function.tensor(operation.outputs[0]);
    if (output == nullptr) continue;
    Result result{std::string(authors_symbol(function, output->magic)), output->shape};
    const PythonStatement* statement = statement_of(function, operation, sources);
    if (result.name.empty() && statement != nullptr && !read_by.contains({output->magic, statement}) &&
        statement->keyword() != "for" && !statement->calls_a_helper()) {
      if (const auto targets = statement->targets(); targets.size() == 1) result.name = targets[0];
    }
    const Key key{source.line, function.files[source.file], operation.opcode};
    Result& known = results_.try_emplace(key, result).first->second;
    if (known.name != result.name) known.name.clear();
  }
}

void TensorNames::name_windows(const Bodies& bodies, const Repeats& repeats, SourceFiles& sources) {
  std::map<std::string, std::set<const PythonStatement*>> statements_by_name;
  for (const auto& [body, functions] : bodies) {
    const Function& function = functions.back();
    for (const Operation& operation : function.operations) {
      const SourceLine& source = operation.source;
      if (operation.opcode != "BIND_TENSOR" || source.file == ir::kNone) continue;
      const PythonStatement* statement = statement_of(function, operation, sources);
      const auto targets = statement != nullptr ? statement->targets() : std::vector<std::string>();
      const Repeats::Repeat once;
      const Repeats::Repeat& repeat = source.repeat == ir::kNone ? once : repeats.all()[source.repeat];

      std::string name = fmt::format("window on line {}", source.line);
      const bool one_each = std::ssize(targets) == repeat.count;  // as in `a, b = make(), make()`
      if (one_each || targets.size() == 1) name = targets[one_each ? repeat.number : 0];
      const bool tells_repeat = one_each && repeat.label.find('=') == std::string::npos;
      if (!repeat.label.empty() && !tells_repeat) name += ", " + repeat.label;
      statements_by_name[name].insert(statement);
      windows_[{source.line, function.files[source.file], source.repeat}] = std::move(name);
    }
  }
  for (auto& [key, name] : windows_) {
    if (statements_by_name[name].size() > 1) name += fmt::format(" on line {}", std::get<0>(key));
    if (name.find(' ') != std::string::npos) name = fmt::format("<{}>", name);
  }
}

void TensorNames::name_slots(const Manifest& manifest, const Bodies& bodies) {
  std::set<std::string> taken;
  for (const Recording::Argument& argument : manifest.recording.arguments) {
    taken.insert(argument.name);
    for (const int64_t slot : argument.slots) slots_.emplace(slot, argument.name);
  }
  const auto name_port = [&](const Function& function, const Port& port, const Operation* maker) {
    std::string name(authors_symbol(function, port.tensor));
    if (name.empty() && maker != nullptr && maker->source.file != ir::kNone) {
      const LogicalTensor* made = function.tensor(maker->outputs[0]);
      name = result(line_in(function.files, maker->source), maker->opcode, made ? made->shape : Dims());
    }
    if (name.empty()) return;
    for (const int64_t slot : port.slots) {
      if (slots_.contains(slot)) continue;
      std::string unique = name;
      if (taken.contains(unique) && maker != nullptr && !name.starts_with('<'))
        unique = described(name, maker->source.line);
      while (!taken.insert(unique).second) unique += fmt::format("#{}", slot);
      slots_[slot] = std::move(unique);
    }
  };

  for (const std::string& body : manifest.bodies) {
    const Function& function = bodies.find(body)->second.back();
    Makers makers;
    for (const Operation& operation : function.operations) {
      for (const Magic output : operation.outputs) makers.emplace(output, &operation);
    }
    for (const Port& port : function.outcasts) name_port(function, port, maker_behind(port.tensor, makers));
    for (const Port& port : function.incasts) name_port(function, port, nullptr);
  }
}

std::string TensorNames::window(const Line& made_at, bool signals) const {
  const auto known = windows_.find({made_at.number, std::string(made_at.file), made_at.repeat});
  return (known != windows_.end() ? known->second : described("window", made_at.number)) +
         (signals ? ".signal" : "");
}

std::string TensorNames::slot(int64_t slot) const {
  const auto known = slots_.find(slot);
  return known != slots_.end() ? known->second : fmt::format("<the tensor in slot {}>", slot);
}

std::string TensorNames::result(const Line& made_at, std::string_view opcode, const Dims& shape) const {
  const auto known = results_.find({made_at.number, std::string(made_at.file), std::string(opcode)});
  if (known == results_.end() || known->second.name.empty()) return described(opcode, made_at.number);
  return known->second.shape == shape ? known->second.name : "<tile of " + known->second.name + ">";
}

std::string TensorNames::described(std::string_view what, int32_t line) {
  return line > 0 ? fmt::format("<{} on line {}>", what, line) : fmt::format("<{}>", what);
}

}  // namespace flowverify::pypto
