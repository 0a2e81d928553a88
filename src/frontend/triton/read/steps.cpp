#include "frontend/triton/read/steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "frontend/manifest_keys.h"
#include "frontend/triton/read/manifest.h"
#include "ir/expr.h"
#include "tensor/view.h"

namespace flowverify::triton {
namespace {

using frontend::Json;

constexpr int64_t kLargestGrid = std::numeric_limits<int32_t>::max();

// Whose steps are being read.
struct StepOwner {
  const Manifest& manifest;
  int32_t rank = 0;
};

// The position of the text among the choices.
size_t parse_choice(const Json& json, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, json.text());
  if (found == choices.end())
    json.refuse(fmt::format("'{}' is not one of {}", json.text(), fmt::join(choices, ", ")));
  return found - choices.begin();
}

size_t parse_position(const Json& json, size_t count, std::string_view noun) {
  const int64_t position = json.integer();
  if (position < 0 || position >= static_cast<int64_t>(count))
    json.refuse(fmt::format("there is no {} {}", noun, position));
  return position;
}

DType parse_element_type(const Json& json) {
  const std::optional<DType> type = dtype_named(json.text());
  if (!type) json.refuse(fmt::format("'{}' is no type", json.text()));
  if (bits_of(*type) % 8 != 0) json.refuse(fmt::format("an element of {} has no address", json.text()));
  return *type;
}

Dims parse_sizes(const Json& list, int64_t most) {
  Dims sizes;
  for (const Json& item : list.items()) {
    if (sizes.size() == limits::kDimensions)
      list.refuse(fmt::format("the limit is {} dimensions", limits::kDimensions));
    sizes.push_back(item.integer(0, most));
  }
  return sizes;
}

MemoryView parse_view(const Json& json) {
  const ir::TensorType tensor = parse_tensor_type(json);
  const Json strides = json["strides"];
  const MemoryView view{parse_address(json["address"]), tensor.type, tensor.shape,
                        parse_sizes(strides, ir::kAddressLimit)};
  if (view.strides.size() != view.shape.size())
    strides.refuse(fmt::format("there are {} for {} dimensions", view.strides.size(), view.shape.size()));
  int64_t room = (ir::kAddressLimit - view.address) / static_cast<int64_t>(size_of(view.type)) - 1;
  for (int axis = 0; axis < view.shape.size(); ++axis) {
    const auto span =
        ir::apply(ir::ExprKind::kMul, std::max<int64_t>(view.shape[axis] - 1, 0), view.strides[axis]);
    if (!span || *span > room) json.refuse("it ends past the last address");
    room -= *span;
  }
  return view;
}

size_t parse_argument_name(const Json& json, const StepOwner& owner, bool is_output) {
  const std::vector<Manifest::Argument>& arguments = owner.manifest.arguments;
  const auto found = std::ranges::find(arguments, json.text(), &Manifest::Argument::name);
  if (found == arguments.end()) json.refuse(fmt::format("'{}' is no argument", json.text()));
  if (found->is_output != is_output)
    json.refuse(fmt::format("'{}' is {} output", json.text(), is_output ? "no" : "an"));
  return found - arguments.begin();
}

HostStep::KernelArgument parse_kernel_argument(const Json& json) {
  if (!json.is_object()) return json.integer();
  constexpr std::array<std::string_view, 2> kPaddings{"zero", "nan"};
  return HostStep::Descriptor{parse_view(json["view"]), parse_choice(json["padding"], kPaddings) == 1};
}

HostStep::Action parse_launch_step(const Json& json, const StepOwner& owner) {
  const auto overlaps = frontend::optional_key(json, "overlaps");
  HostStep::Launch launch{.kernel = parse_position(json["kernel"], owner.manifest.kernels.size(), "kernel"),
                          .overlaps = overlaps && overlaps->boolean()};
  const Json grid = json["grid"];
  const Dims sizes = parse_sizes(grid, kLargestGrid);
  if (sizes.size() != 3) grid.refuse("a grid has three sizes");
  if (sizes[0] * sizes[1] > kLargestGrid || sizes.product() > kLargestGrid)
    grid.refuse(fmt::format("the limit is {} programs", kLargestGrid));
  std::ranges::copy(sizes, launch.grid.begin());
  const Json arguments = json["arguments"];
  for (const Json& item : arguments.items()) launch.arguments.push_back(parse_kernel_argument(item));
  return launch;
}

HostStep::Action parse_input_step(const Json& json, const StepOwner& owner) {
  const auto offset = frontend::optional_key(json, "offset");
  return HostStep::Input{parse_argument_name(json["argument"], owner, false), parse_view(json["to"]),
                         offset ? std::optional(offset->integer(0, limits::kTensorBytes)) : std::nullopt};
}

HostStep::Action parse_output_step(const Json& json, const StepOwner& owner) {
  return HostStep::Output{parse_argument_name(json["argument"], owner, true), parse_view(json["from"])};
}

HostStep::Action parse_copy_step(const Json& json, const StepOwner& /*owner*/) {
  HostStep::Copy copy{parse_view(json["from"]), parse_view(json["to"])};
  if (broadcast_shape(copy.from.shape, copy.to.shape) != copy.to.shape) {
    json.refuse(fmt::format("the shape {} cannot be broadcast to {}", to_string(copy.from.shape),
                            to_string(copy.to.shape)));
  }
  return copy;
}

// An integer of so many bytes, which may be written with or without a sign. It is given with one.
int64_t parse_bits(const Json& json, size_t bytes) {
  const auto bits = static_cast<int64_t>(8 * bytes);
  const int64_t value =
      bits == 64 ? json.integer() : json.integer(-(int64_t{1} << (bits - 1)), (int64_t{1} << bits) - 1);
  return ir::apply(ir::ExprKind::kSignExtend, value, bits).value();
}

HostStep::Action parse_fill_step(const Json& json, const StepOwner& /*owner*/) {
  const MemoryView to = parse_view(json["to"]);
  return HostStep::Fill{to, parse_bits(json["bits"], size_of(to.type))};
}

// JSON has no numbers that are not finite, so those are words.
double parse_real(const Json& json) {
  if (json.is_bool()) return json.boolean() ? 1 : 0;
  if (!json.is_string()) return json.number();
  using Limits = std::numeric_limits<double>;
  constexpr std::array<std::string_view, 3> kWords{"inf", "-inf", "nan"};
  return std::array{Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()}[parse_choice(json, kWords)];
}

std::variant<MemoryView, HostStep::Number> parse_compute_input(const Json& json) {
  const auto value = json.find("value");
  if (!value) return parse_view(json);
  const DType type = parse_element_type(json["type"]);
  if (is_float(type)) return HostStep::Number{.type = type, .real = parse_real(*value)};
  return HostStep::Number{.type = type,
                          .integer = value->is_bool() ? int64_t{value->boolean()} : value->integer()};
}

ir::Attributes parse_compute_attributes(const Json& step, const ir::Operation& operation) {
  using Kind = ir::AttributeInfo::Kind;
  const auto given = frontend::optional_key(step, "attributes");
  for (const Json& member : given ? given->members() : std::vector<Json>()) {
    if (std::ranges::count(operation.attributes, member.key(), &ir::AttributeInfo::name) == 0)
      member.refuse(fmt::format("{} has no such attribute", operation.name));
  }
  ir::Attributes values;
  for (const ir::AttributeInfo& attribute : operation.attributes) {
    const auto value = given ? given->find(attribute.name) : std::nullopt;
    if (!value && !attribute.preset)
      step.refuse(fmt::format("{} needs the attribute '{}'", operation.name, attribute.name));
    if (attribute.kind == Kind::kIntList) {
      for (const int64_t item : value ? value->integers() : std::vector<int64_t>())
        values.push_back(static_cast<double>(item));
    } else if (!value) {
      values.push_back(*attribute.preset);
    } else if (attribute.kind == Kind::kChoice) {
      values.push_back(static_cast<double>(parse_choice(*value, attribute.choices)));
    } else {
      values.push_back(attribute.kind == Kind::kInt ? static_cast<double>(value->integer())
                                                    : parse_real(*value));
    }
  }
  return values;
}

void require_operands_to_fit(const Json& json, const HostStep::Compute& compute) {
  const ir::Operation& operation = ir::operation(compute.operation);
  if (std::ssize(compute.inputs) < operation.min_inputs ||
      std::ssize(compute.inputs) > operation.max_inputs || std::ssize(compute.outputs) != operation.outputs) {
    json.refuse(fmt::format("{} cannot have {} inputs and {} outputs", operation.name, compute.inputs.size(),
                            compute.outputs.size()));
  }
  std::vector<ir::TensorType> inputs;
  for (const auto& input : compute.inputs) {
    const auto* view = std::get_if<MemoryView>(&input);
    inputs.push_back(view ? ir::TensorType{view->type, view->shape}
                          : ir::TensorType{std::get<HostStep::Number>(input).type});
  }
  std::vector<ir::OutputType> outputs;
  outputs.reserve(compute.outputs.size());
  for (const MemoryView& view : compute.outputs) outputs.push_back({view.type, view.shape});
  try {
    operation.infer(inputs, compute.attributes, outputs);
  } catch (const ir::OperandError& error) {
    json.refuse(fmt::format("{}: {}", operation.name, error.what()));
  }
}

HostStep::Action parse_compute_step(const Json& json, const StepOwner& /*owner*/) {
  const Json name = json["operation"];
  const std::optional<ir::OperationId> operation = ir::operation_named(name.text());
  if (!operation) name.refuse(fmt::format("'{}' is no operation", name.text()));
  HostStep::Compute compute{.operation = *operation,
                            .attributes = parse_compute_attributes(json, ir::operation(*operation))};
  const Json inputs = json["inputs"];
  for (const Json& item : inputs.items()) compute.inputs.push_back(parse_compute_input(item));
  const Json outputs = json["outputs"];
  for (const Json& item : outputs.items()) compute.outputs.push_back(parse_view(item));
  require_operands_to_fit(json, compute);
  return compute;
}

HostStep::Action parse_barrier_step(const Json& json, const StepOwner& owner) {
  const Json list = json["ranks"];
  std::vector<int32_t> ranks;
  for (const Json& item : list.items())
    ranks.push_back(static_cast<int32_t>(item.integer(0, owner.manifest.ranks - 1)));
  std::ranges::sort(ranks);
  if (const auto twice = std::ranges::adjacent_find(ranks); twice != ranks.end())
    list.refuse(fmt::format("rank {} comes twice", *twice));
  if (!std::ranges::binary_search(ranks, owner.rank))
    list.refuse(fmt::format("rank {} is not in its own barrier", owner.rank));
  return HostStep::Barrier{std::move(ranks)};
}

HostStep::WriteWord parse_word_and_value(const Json& json) {
  const Json size = json["bytes"];
  const int64_t bytes = size.integer();
  if (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8) size.refuse("a word has 1, 2, 4 or 8 bytes");
  return {parse_address(json["address"]), static_cast<int32_t>(bytes), parse_bits(json["value"], bytes)};
}

HostStep::Action parse_write_word_step(const Json& json, const StepOwner& /*owner*/) {
  return parse_word_and_value(json);
}

HostStep::Action parse_wait_word_step(const Json& json, const StepOwner& /*owner*/) {
  const HostStep::WriteWord word = parse_word_and_value(json);
  return HostStep::WaitWord{
      word.address, word.bytes, word.value,
      static_cast<ir::Comparison>(parse_choice(json["comparison"], ir::kComparisonSymbols))};
}

std::vector<int64_t> parse_addresses(const Json& list) {
  std::vector<int64_t> addresses;
  for (const Json& item : list.items()) addresses.push_back(parse_address(item));
  return addresses;
}

HostStep::Action parse_handshake_step(const Json& json, const StepOwner& /*owner*/) {
  return HostStep::Handshake{parse_addresses(json["put"]), parse_addresses(json["take"])};
}

HostStep::Action parse_join_step(const Json& /*json*/, const StepOwner& /*owner*/) {
  return HostStep::Join{};
}

struct StepReader {
  std::string_view op;
  HostStep::Action (*parse)(const Json& json, const StepOwner& owner);
};

constexpr auto kStepReaders = std::to_array<StepReader>({
    {"launch", parse_launch_step},
    {"input", parse_input_step},
    {"output", parse_output_step},
    {"copy", parse_copy_step},
    {"fill", parse_fill_step},
    {"compute", parse_compute_step},
    {"barrier", parse_barrier_step},
    {"write_word", parse_write_word_step},
    {"wait_word", parse_wait_word_step},
    {"handshake", parse_handshake_step},
    {"join", parse_join_step},
});

std::vector<HostStep::Frame> parse_stack(const Json& list) {
  std::vector<HostStep::Frame> frames;
  for (const Json& json : list.items()) {
    const std::vector<Json> pair = json.items();
    if (pair.size() != 2) json.refuse("expected a file and a line");
    frames.push_back({std::string(pair[0].text()),
                      static_cast<int32_t>(pair[1].integer(0, std::numeric_limits<int32_t>::max()))});
  }
  return frames;
}

HostStep parse_host_step(const Json& json, const StepOwner& owner, size_t position) {
  const Json op = json["op"];
  const auto* const reader = std::ranges::find(kStepReaders, op.text(), &StepReader::op);
  if (reader == kStepReaders.end()) op.refuse(fmt::format("'{}' is no kind of step", op.text()));
  const size_t stream = parse_position(json["stream"], owner.manifest.streams[owner.rank].size(), "stream");
  HostStep step{.action = reader->parse(json, owner), .stream = static_cast<int32_t>(stream)};
  if (const auto after = frontend::optional_key(json, "after")) {
    for (const Json& item : after->items())
      step.after.push_back(static_cast<int32_t>(parse_position(item, position, "earlier step")));
  }
  if (const auto where = frontend::optional_key(json, "where")) step.where = parse_stack(*where);
  return step;
}

}  // namespace

bool MemoryView::is_dense() const {
  if (shape.product() == 0) return true;
  int64_t expected = 1;
  for (int axis = shape.size() - 1; axis >= 0; expected *= shape[axis--]) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
  }
  return true;
}

int64_t parse_address(const Json& json) { return json.integer(kLowestAddress, ir::kAddressLimit - 1); }

ir::TensorType parse_tensor_type(const Json& owner) {
  const Json shape = owner["shape"];
  const ir::TensorType tensor{parse_element_type(owner["type"]), parse_sizes(shape, limits::kTensorBytes)};
  // An empty tensor is held to the limit too, so that no product of its sizes can overflow.
  Dims occupied = tensor.shape;
  std::ranges::replace(occupied, 0, 1);
  if (!checked_bytes(tensor.type, occupied))
    shape.refuse(fmt::format("the limit is {} bytes", limits::kTensorBytes));
  return tensor;
}

std::vector<HostStep> parse_host_steps(const Json& list, const Manifest& manifest, int32_t rank) {
  std::vector<HostStep> steps;
  for (const Json& json : list.items())
    steps.push_back(parse_host_step(json, {manifest, rank}, steps.size()));
  return steps;
}

}  // namespace flowverify::triton
