#pragma once

// Gives a row of the opcode table small tensors, and runs what it emits at once.

#include <map>
#include <string>

#include "frontend/pypto/lower/opcodes/table.h"
#include "ir/tensor_text.h"

namespace flowverify::pypto {

class EagerContext : public Context {
 public:
  using Sample = tensor_text::Sample;

  struct Declared {
    Sample valid;
    Dims shape;
  };

  // The results give only their types and declared shapes.
  EagerContext(std::string opcode, std::map<std::string, std::string, std::less<>> attributes,
               const std::vector<Declared>& inputs, std::vector<Declared> results)
      : opcode_(std::move(opcode)), attributes_(std::move(attributes)), declared_(std::move(results)) {
    for (const Declared& input : inputs) inputs_.push_back(hold(input.valid, input.shape));
  }

  Sample result(int index) const { return place(results_.at(index).region); }

  std::string_view opcode() const override { return opcode_; }
  ir::Exprs& exprs() override { return exprs_; }
  bool has_run(std::string_view pass) const override { return text("@after") == pass; }
  int inputs() const override { return inputs_.size(); }
  Value input(int index) override { return inputs_.at(index); }
  std::optional<Value> input_before_transpose(int /*index*/) override { return std::nullopt; }
  std::string_view producer_of(int input) const override {
    return input + 1 == inputs() ? text("@producer").value_or("") : "";
  }
  bool is_read_by(int /*output*/, std::string_view opcode) const override {
    return text("@reader") == opcode;
  }
  bool is_nz(int /*input*/) override { return has("@nz"); }
  bool has_offset(int /*input*/) override { return has("@offset"); }
  std::optional<int64_t> neighbours_integer(std::string_view name) const override {
    return integer("@" + std::string(name));
  }

  int outputs() const override { return declared_.size(); }
  DType output_type(int index) const override { return declared_.at(index).valid.values.view.type; }
  Dims output_shape(int index) const override { return declared_.at(index).shape; }
  std::optional<Extents> stated_extents(int /*index*/) override { return std::nullopt; }
  Value output(int index, const Extents& extents) override {
    return output_as(index, output_type(index), extents);
  }
  Value output_as(int index, DType type, const Extents& extents) override {
    return results_[index] = temporary(type, extents);
  }
  Value output_over(int index, int input) override {
    const Value old = inputs_.at(input);
    emit("copy", {old.region}, {output(index, old.extents()).region}, {});
    return results_[index];
  }
  Value output_from(int index, int input) override { return output_over(index, input); }
  Value output_part(const Extents& offset, const Extents& extents, const Extents& frame) override {
    const Sample whole = tensor_text::never_written(output_type(0), output_shape(0));
    results_[0] = hold(whole, output_shape(0));
    Dims shape = frame.empty() ? output_shape(0) : Dims();
    for (const ir::ExprId size : frame) shape.push_back(value_of(size));
    if (shape.product() != output_shape(0).product()) throw std::out_of_range("a bad frame");
    Sample framed = whole;
    for (View* view : {&framed.values.view, &framed.marks.view})
      *view = dense_view(view->data, view->type, shape);
    Value part = hold(framed, shape);
    for (int i = 0; i < shape.size(); ++i) part.region.axes[i] = {offset.at(i), extents.at(i)};
    return part;
  }
  void overrule_stated_extents() override {}

  Value temporary(DType type, const Extents& extents) override {
    Dims shape;
    for (const ir::ExprId extent : extents) shape.push_back(value_of(extent));
    return hold(tensor_text::never_written(type, shape), shape);
  }

  Value reshaped(const Value& value, const Extents& extents) override {
    Value result = temporary(value.type, extents);
    emit("reshape", {value.region}, {result.region}, {});
    return result;
  }

  void emit(std::string_view name, std::vector<ir::Operand> inputs, std::vector<ir::Region> outputs,
            ir::Attributes leading) override {
    const ir::Operation& operation = ir::operation(ir::operation_named(name).value());
    const ir::Attributes attributes = ir::attributes_of(operation, leading);
    tensor_text::Views from;
    tensor_text::Views to;
    std::vector<ir::OutputType> types;
    for (const ir::Operand& input : inputs)
      from.add(std::visit([&](const auto& held) { return place(held); }, input));
    for (const ir::Region& output : outputs) {
      to.add(place(output));
      types.push_back({to.values.back().type, to.values.back().shape});
    }
    operation.infer(from.types(), attributes, types);
    if (spread_and_run(operation, from, to, attributes)) throw std::out_of_range("a bad index");
  }

  bool has(std::string_view name) const override { return text(name).has_value(); }
  std::optional<std::string_view> text(std::string_view name) const override {
    const auto found = attributes_.find(name);
    return found == attributes_.end() ? std::nullopt : std::optional<std::string_view>(found->second);
  }
  std::optional<std::vector<int64_t>> integers(std::string_view name) const override {
    return list<int64_t>(name, [](const std::string& word) { return std::stoll(word); });
  }
  std::optional<std::vector<ir::Number>> numbers(std::string_view name) override {
    return list<ir::Number>(name, [](const std::string& word) {
      if (word.ends_with('h')) return ir::Number{DType::kF16, ir::kNone, std::stod(word)};
      return ir::Number{word.find('.') == std::string::npos ? DType::kI32 : DType::kF32, ir::kNone,
                        std::stod(word)};
    });
  }
  std::optional<Extents> expressions(std::string_view name) override {
    return list<ir::ExprId>(name, [&](const std::string& word) { return exprs_.constant(std::stoll(word)); });
  }
  std::optional<int64_t> integer(std::string_view name) const override { return first(integers(name)); }
  std::optional<ir::Number> number(std::string_view name) override { return first(numbers(name)); }
  std::optional<ir::ExprId> expression(std::string_view name) override { return first(expressions(name)); }

 private:
  template <class T, class Parse>
  std::optional<std::vector<T>> list(std::string_view name, const Parse& parse) const {
    if (!has(name)) return std::nullopt;
    std::vector<T> items;
    for (const std::string& word : tensor_text::split(std::string(*text(name)), ','))
      items.push_back(parse(word));
    return items;
  }

  template <class T>
  static std::optional<T> first(const std::optional<std::vector<T>>& items) {
    return items ? std::optional(items->at(0)) : std::nullopt;
  }

  int64_t value_of(ir::ExprId id) const { return exprs_.constant_value(id).value(); }

  Value hold(const Sample& sample, const Dims& shape) {
    Value value{{.buffer = static_cast<ir::BufferId>(buffers_.size())}, sample.values.view.type, shape};
    for (const int64_t size : sample.values.view.shape)
      value.region.axes.push_back({exprs_.constant(0), exprs_.constant(size)});
    buffers_.push_back(sample);
    return value;
  }

  Sample place(const ir::Region& region) const {
    Sample sample = buffers_.at(region.buffer);
    for (View* view : {&sample.values.view, &sample.marks.view}) {
      for (int i = 0; i < view->shape.size(); ++i) {
        const ir::Axis& axis = region.axes.at(i);
        const int64_t offset = value_of(axis.offset);
        const int64_t extent = value_of(axis.extent);
        const int64_t step = axis.step == ir::kNone ? 1 : value_of(axis.step);
        if (extent > 0 && offset + (extent - 1) * step >= view->shape[i])
          throw std::out_of_range("a bad region");
        view->data += offset * view->strides[i] * size_of(view->type);
        view->shape[i] = extent;
        view->strides[i] *= step;
      }
    }
    return sample;
  }

  Sample place(const ir::Number& number) {
    Sample& sample =
        buffers_.emplace_back(Sample{zero_tensor(number.type, {}), zero_tensor(DType::kBool, {})});
    store_double(sample.values.view.data, number.type,
                 number.expr == ir::kNone ? number.literal : value_of(number.expr));
    return sample;
  }

  std::string opcode_;
  std::map<std::string, std::string, std::less<>> attributes_;
  std::vector<Declared> declared_;
  ir::Exprs exprs_;
  std::vector<Sample> buffers_;
  std::vector<Value> inputs_;
  std::map<int, Value> results_;
};

}  // namespace flowverify::pypto
