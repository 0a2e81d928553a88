#include "frontend/fv/lower/application.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "frontend/fv/lower/scalars.h"
#include "frontend/fv/lower/views.h"

namespace flowverify::fv {
namespace {

using Role = ir::InputInfo::Role;

bool is_weak_float(const Value& value) {
  return value.as<Real>() != nullptr || (value.as<Box>() != nullptr && value.as<Box>()->weak);
}

struct ValueType {
  DType type = DType::kF64;
  bool weak = false;
};

// Tensors decide. Numbers matter only when they are floats among integers, or when there is nothing else.
ValueType common_type(const Application& application) {
  const ir::Operation& operation = ir::operation(application.operation);
  std::optional<DType> strong;
  std::optional<DType> scalars;
  bool has_real = false;
  bool has_integer = false;
  const auto widen = [](std::optional<DType>& all, DType one) { all = promote(all.value_or(one), one); };
  for (size_t i = 0; i < application.inputs.size(); ++i) {
    if (operation.role_of(i) != Role::kValue) continue;
    const Value& input = application.inputs[i];
    if (is_weak_float(input)) {
      has_real = true;
    } else if (const auto* scalar = input.as<Scalar>()) {
      has_integer |= scalar->type != DType::kBool;
      if (scalar->type) widen(scalars, *scalar->type);
    } else {
      widen(strong, input.as<Box>() ? input.as<Box>()->type : input.as<ir::Number>()->type);
    }
  }
  if (!strong && application.type && (!has_real || is_float(*application.type))) return {*application.type};
  if (!strong && has_real) return {DType::kF64, true};
  if (has_real && !is_float(*strong)) return {DType::kF32};
  const DType type = strong.value_or(scalars.value_or(DType::kI64));
  return {type == DType::kBool && has_integer ? DType::kI32 : type};
}

DType type_for(const Value& input, Role role, DType values) {
  if (role == Role::kValue) return values;
  if (const auto* number = input.as<ir::Number>()) return number->type;
  if (const auto* box = input.as<Box>()) return box->type;
  if (role == Role::kCondition) return DType::kBool;
  if (input.as<Real>()) return DType::kF32;
  return input.as<Scalar>()->type.value_or(DType::kI64);
}

// Runs an operation on constants now, so that parameters and shapes can use it.
Value fold(Emitter& emitter, const Application& application, std::span<const ir::TensorType> types,
           DType result_type) {
  using Element = std::array<std::byte, sizeof(double)>;
  std::vector<Element> elements(types.size() + 1);
  std::vector<View> inputs;
  for (size_t i = 0; i < types.size(); ++i) {
    const Value& input = application.inputs[i];
    inputs.push_back(dense_view(elements[i].data(), types[i].type, {}));
    if (const auto* real = input.as<Real>()) {
      store_double(inputs[i].data, types[i].type, real->value);
    } else {
      store_int(inputs[i].data, types[i].type, *emitter.known(input.as<Scalar>()->expr));
    }
  }
  const View result = dense_view(elements.back().data(), result_type, {});
  ir::operation(application.operation).run({inputs, {&result, 1}, application.attributes});
  if (is_float(result_type)) return Real{load_double(result.data, result_type)};
  return Scalar{emitter.constant(load_int(result.data, result_type)),
                result_type == DType::kI64 ? std::nullopt : std::optional(result_type)};
}

std::vector<ir::TensorType> input_types(const Emitter& emitter, const Application& application,
                                        DType values) {
  std::vector<ir::TensorType> types;
  for (const Value& input : application.inputs) {
    const auto* box = input.as<Box>();
    // With its result's type given, an operation converts its inputs itself.
    const bool keeps_type = (application.type || !emitter.infers_types) && (box || input.as<ir::Number>());
    const Role role = keeps_type ? Role::kOther : ir::operation(application.operation).role_of(types.size());
    types.push_back({type_for(input, role, values), box ? known_sizes(emitter, box->shape) : Dims{}});
  }
  return types;
}

std::vector<ir::OutputType> output_types(const Emitter& emitter, const Application& application,
                                         std::span<const ir::TensorType> inputs) {
  const ir::Operation& operation = ir::operation(application.operation);
  std::vector<ir::OutputType> outputs(operation.outputs);
  outputs[0].type = application.type;
  if (application.shape) {
    require_fits(emitter, DType::kBool, *application.shape);
    outputs[0].shape = known_sizes(emitter, *application.shape);
  }
  try {
    operation.infer(inputs, application.attributes, outputs);
  } catch (const ir::OperandError& error) {
    refuse("{}: {}", operation.name, error.what());
  }
  return outputs;
}

Shape shape_from(Emitter& emitter, const Dims& sizes) {
  Shape shape;
  for (const int64_t size : sizes)
    shape.push_back(size == ir::kUnknownSize ? ir::kNone : emitter.constant(size));
  return shape;
}

void note_if_view(const Emitter& emitter, const Application& application, Box& result) {
  const Box* operand = application.inputs.empty() ? nullptr : application.inputs[0].as<Box>();
  if (operand == nullptr) return;
  const ir::AsView view = ir::operation(application.operation).as_view;
  if (view == ir::AsView::kPermutedAxes) note_transposed(emitter, result, *operand, application.attributes);
  if (view == ir::AsView::kSameOrder) note_reshaped(emitter, result, *operand);
}

// How an indexed update such as `y[:] = index_put(y, ...)` uses its tensor, if that is also its destination.
// It must then run in place, since a temporary would make it read and write all the elements, and not only
// those named.
std::optional<ir::IndexedUse> update_in_place(const Application& application,
                                              const Destination* destination) {
  const auto& indexing = ir::operation(application.operation).indexing;
  const Box* tensor = indexing && destination ? application.inputs[0].as<Box>() : nullptr;
  if (!tensor || tensor->region.buffer != destination->box.region.buffer ||
      tensor->shape != destination->box.shape)
    return std::nullopt;
  const ir::IndexedUse use = indexing->use(application.attributes);
  return use == ir::IndexedUse::kRead ? std::nullopt : std::optional(use);
}

void require_in_place_if_atomic(const ir::Compute& compute) {
  const ir::Operation& operation = ir::operation(compute.operation);
  if (!operation.atomic) return;
  const auto* target = std::get_if<ir::Region>(&compute.inputs.front());
  if (target != nullptr && encode(*target) == encode(compute.outputs.front())) return;
  refuse(
      "{0} must update its first operand in place, as in t[s] = {0}(t[s], v) or t[:] = {0}(t, v), where s "
      "has only "
      "integers and ranges and v has the type of t",
      operation.name);
}

}  // namespace

Application application_of(std::string_view operation, std::vector<Value> inputs) {
  const ir::OperationId id = ir::operation_named(operation).value();
  return {.operation = id, .inputs = std::move(inputs), .attributes = ir::attributes_of(ir::operation(id))};
}

ir::Operand as_operand(Emitter& emitter, const Value& value, DType type) {
  if (const auto* real = value.as<Real>()) return ir::Number{.type = type, .literal = real->value};
  if (const auto* scalar = value.as<Scalar>()) {
    return ir::Number{type,
                      type == DType::kBool ? as_truth(emitter, value) : narrow(emitter, scalar->expr, type)};
  }
  if (const auto* number = value.as<ir::Number>(); number && number->type == type) return *number;
  return cast(emitter, value, type).as<Box>()->region;
}

Value apply(Emitter& emitter, Application application, const Destination* destination) {
  for (Value& input : application.inputs) {
    if (!input.as<Scalar>() && !input.as<Real>() && !input.as<ir::Number>()) input = as_box(emitter, input);
  }
  ValueType values = common_type(application);
  std::optional<Destination> own_tensor;
  if (const auto use = update_in_place(application, destination)) {
    // Converting the new values gives the same elements as widening the whole tensor and converting it back.
    if (use == ir::IndexedUse::kReplace && destination->fixed) values = {destination->box.type};
    destination = &own_tensor.emplace(Destination{destination->box, true});
  }
  const std::vector<ir::TensorType> inputs = input_types(emitter, application, values.type);
  const std::vector<ir::OutputType> outputs = output_types(emitter, application, inputs);
  const bool constant = std::all_of(application.inputs.begin(), application.inputs.end(),
                                    [&](const Value& input) { return constant_number(emitter, input); });
  if (constant && !application.type && outputs.size() == 1 && outputs[0].shape->empty()) {
    return fold(emitter, application, inputs, *outputs[0].type);
  }

  ir::Compute compute{.operation = application.operation, .attributes = application.attributes};
  for (size_t i = 0; i < inputs.size(); ++i) {
    compute.inputs.push_back(as_operand(emitter, application.inputs[i], inputs[i].type));
  }
  List results;
  for (const ir::OutputType& output : outputs) {
    const bool given = results.items.empty() && application.shape;
    Box box =
        result_box(emitter, *output.type, given ? *application.shape : shape_from(emitter, *output.shape),
                   outputs.size() == 1 ? destination : nullptr);
    box.weak = values.weak && box.type == DType::kF64 && !application.type;
    note_if_view(emitter, application, box);
    compute.outputs.push_back(box.region);
    results.add(std::move(box));
  }
  if (emitter.infers_types) require_in_place_if_atomic(compute);
  emitter.emit(std::move(compute));
  return outputs.size() == 1 ? std::move(results.items[0]) : Value(std::move(results));
}

}  // namespace flowverify::fv
