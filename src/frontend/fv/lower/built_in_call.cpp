#include "frontend/fv/lower/built_in_call.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/suggest.h"
#include "frontend/fv/lower/application.h"
#include "frontend/fv/lower/scalars.h"

namespace flowverify::fv {
namespace {

using AttributeKind = ir::AttributeInfo::Kind;

double choice_value(const ir::AttributeInfo& attribute, const Node& node) {
  const auto& choices = attribute.choices;
  const auto found = std::find(choices.begin(), choices.end(), node.text);
  if (found != choices.end() && node.parts.empty()) return static_cast<double>(found - choices.begin());
  std::string all;
  for (const std::string_view choice : choices) all += fmt::format("{}{}", all.empty() ? "" : ", ", choice);
  fail(node.at, "'{}' must be one of {}", attribute.name, all);
}

// Operations convert attributes to integers, so none may be out of their range.
double integer_attribute(Emitter& emitter, const ir::AttributeInfo& attribute, const Value& value) {
  const int64_t number = as_constant(emitter, value, fmt::format("'{}'", attribute.name));
  if (number <= INT32_MIN || number > INT32_MAX) refuse("'{}' cannot be {}", attribute.name, number);
  return static_cast<double>(attribute.kind == AttributeKind::kBool ? number != 0 : number);
}

// `pending` is a positional argument that has been evaluated and was no input.
void read_attribute(Call& call, const ir::AttributeInfo& attribute, std::optional<Value>& pending,
                    ir::Attributes& values) {
  const Node* node = pending ? nullptr : call.next(attribute.name);
  if (!pending && (!node || node->is_name("None"))) {
    if (!attribute.preset) refuse("{} needs '{}'", call.node.text, attribute.name);
    if (attribute.kind != AttributeKind::kIntList) values.push_back(*attribute.preset);
    return;
  }
  if (attribute.kind == AttributeKind::kChoice) {
    return values.push_back(choice_value(attribute, node ? *node : call.node));
  }
  const Value given = node ? call.lowering.value(*node) : *std::exchange(pending, std::nullopt);
  if (attribute.kind == AttributeKind::kFloat) {
    const auto number = constant_number(call.emitter, given);
    if (!number)
      refuse("'{}' must be a constant, but this is {}", attribute.name, describe(call.emitter, given));
    return values.push_back(*number);
  }
  const bool is_list = attribute.kind == AttributeKind::kIntList;
  std::vector<Value> items = is_list && given.as<List>() ? given.as<List>()->items : std::vector{given};
  while (is_list && !call.positional().empty()) items.push_back(call.value(""));
  for (const Value& item : items) values.push_back(integer_attribute(call.emitter, attribute, item));
}

// Returns an argument that turned out to be the first attribute.
std::optional<Value> read_inputs(Call& call, const ir::Operation& operation, std::vector<Value>& inputs) {
  const bool takes_many = operation.max_inputs > std::ssize(operation.inputs);
  while (std::ssize(inputs) < operation.max_inputs) {
    const std::string_view name = operation.inputs[std::min(inputs.size(), operation.inputs.size() - 1)].name;
    const bool required = std::ssize(inputs) < operation.min_inputs;
    const Node* node = call.keyword(name);
    const bool by_keyword = node != nullptr;
    if (!node) node = required ? &call.need(name) : call.next(name);
    if (!node) break;
    Value input = call.lowering.value(*node);
    if (takes_many && input.as<List>() && inputs.empty()) {
      inputs = input.as<List>()->items;
      if (std::ssize(inputs) > operation.max_inputs) refuse("{} has too many inputs", operation.name);
      if (std::ssize(inputs) >= operation.min_inputs) break;
      continue;
    }
    if (!required && !by_keyword && !operation.attributes.empty() && input.as<Scalar>()) return input;
    inputs.push_back(std::move(input));
  }
  return std::nullopt;
}

std::array<std::span<const BuiltIn>, 4> built_in_tables() {
  return {communication_built_ins(), wait_built_ins(), atomic_built_ins(), tensor_built_ins()};
}

}  // namespace

Call::Call(Lowering& lowering, const Node& node, const Destination* destination, bool async)
    : lowering(lowering), emitter(lowering.emitter), node(node), destination(destination), async(async) {
  for (const Node& part : node.parts) {
    if (part.kind == Node::Kind::kKeyword) {
      keywords_.push_back(&part);
    } else {
      positional_.push_back(&part);
    }
  }
}

const Node* Call::keyword(std::string_view name) {
  if (std::find(asked_.begin(), asked_.end(), name) == asked_.end()) asked_.push_back(name);
  const auto found =
      std::find_if(keywords_.begin(), keywords_.end(), [&](const Node* one) { return one->text == name; });
  if (found == keywords_.end()) return nullptr;
  const Node* given = (*found)->parts.data();
  keywords_.erase(found);
  return given;
}

const Node* Call::next(std::string_view name) {
  if (const Node* given = keyword(name); given || positional_.empty()) return given;
  const Node* given = positional_.front();
  positional_.pop_front();
  return given;
}

const Node& Call::need(std::string_view name) {
  const Node* given = next(name);
  if (!given) fail(node.at, "{} needs '{}'", node.text, name);
  return *given;
}

bool Call::flag(std::string_view word) {
  if (const Node* given = keyword(word)) return lowering.number(*given, word) != 0;
  if (positional_.empty() || !positional_.front()->is_name(word)) return false;
  positional_.pop_front();
  return true;
}

void Call::finish() const {
  if (!positional_.empty()) {
    const Node& extra = *positional_.front();
    fail(extra.at, "{} takes no such argument{}", node.text,
         extra.kind == Node::Kind::kName ? did_you_mean(extra.text, asked_) : "");
  }
  if (keywords_.empty()) return;
  const Node& extra = *keywords_.front();
  if (std::find(asked_.begin(), asked_.end(), extra.text) != asked_.end()) {
    fail(extra.at, "'{}' is given twice", extra.text);
  }
  fail(extra.at, "{} has no '{}'{}", node.text, extra.text, did_you_mean(extra.text, asked_));
}

Value call_operation(Call& call, std::string_view name, std::vector<Value> inputs,
                     std::optional<DType> type) {
  Application application = application_of(name, std::move(inputs));
  const ir::Operation& operation = ir::operation(application.operation);
  std::optional<Value> pending = read_inputs(call, operation, application.inputs);
  application.attributes.clear();
  for (const ir::AttributeInfo& attribute : operation.attributes) {
    read_attribute(call, attribute, pending, application.attributes);
  }
  application.type = type;
  if (const Node* given = call.keyword("dtype")) application.type = call.lowering.type(*given).type;
  if (const Node* given = call.keyword("shape")) application.shape = call.lowering.shape(*given);
  call.finish();
  return apply(call.emitter, std::move(application), call.destination);
}

Value call_conversion(Call& call, DType type) {
  Emitter& emitter = call.emitter;
  const Value source = call.value("x");
  if (call.has_keywords() || !call.positional().empty()) {
    return call_operation(call, "cast", {as_box(emitter, source)}, type);
  }
  if (const auto* real = source.as<Real>()) {
    const bool is_whole = std::abs(real->value) < 0x1p63 && is_integer(type) && !call.lowering.is_explicit();
    if (!is_whole) return ir::Number{.type = type, .literal = real->value};
    return Scalar{narrow(emitter, emitter.constant(static_cast<int64_t>(real->value)), type), type};
  }
  if (source.as<Scalar>() && is_float(type)) return ir::Number{type, source.as<Scalar>()->expr};
  return convert(emitter, source, type, call.destination);
}

std::optional<Value> call_built_in(Call& call) {
  for (const auto table : built_in_tables()) {
    for (const BuiltIn& built_in : table) {
      if (built_in.name == call.node.text) return built_in.lower(call);
    }
  }
  if (!ir::operation_named(call.node.text)) return std::nullopt;
  return call_operation(call, call.node.text);
}

std::vector<std::string_view> built_in_names() {
  std::vector<std::string_view> names;
  for (const auto table : built_in_tables()) {
    for (const BuiltIn& built_in : table) names.push_back(built_in.name);
  }
  for (const ir::Operation& operation : ir::operations()) names.push_back(operation.name);
  for (const DType type : all_dtypes()) names.push_back(name_of(type));
  return names;
}

}  // namespace flowverify::fv
