#pragma once

// The table of PyPTO's arithmetic opcodes. A row turns one operation into Compute statements. It sees only
// valid extents, and never deals with storage, order or source lines.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "ir/program.h"

namespace flowverify::pypto {

using Extents = std::vector<ir::ExprId>;

// The part of a tensor that holds data. Its region has one Axis for each dimension, each with an extent. A
// row may narrow an axis, or drop one by making its extent kNone.
struct Value {
  ir::Region region;
  DType type = DType::kF32;
  Dims shape;  // as declared, which may include padding; ir::kUnknownSize where only a run can tell

  Extents extents() const;
};

// A form of an operation that cannot be run. It makes the stage unchecked, under this message.
class UnsupportedForm : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// One operation as its row sees it. Asking for an operand that is not there fails the stage.
class Context {
 public:
  virtual ~Context() = default;

  virtual std::string_view opcode() const = 0;
  virtual ir::Exprs& exprs() = 0;
  virtual bool has_run(std::string_view pass) const = 0;  // by this stage

  virtual int inputs() const = 0;
  virtual Value input(int index) = 0;
  // If the input is a matrix that a copy transposed, the matrix before that. Reading it spares the copy.
  virtual std::optional<Value> input_before_transpose(int index) = 0;
  virtual std::string_view producer_of(int input) const = 0;  // an opcode, or "" if there is none
  virtual bool is_read_by(int output, std::string_view opcode) const = 0;
  // Whether the input is an argument that the device holds in the NZ layout.
  virtual bool is_nz(int input) = 0;
  // Whether the input is a view that may begin anywhere but at the start of its raw tensor.
  virtual bool has_offset(int input) = 0;
  // An integer attribute of the operation that makes the first input, or else of one that reads the first
  // output.
  virtual std::optional<int64_t> neighbours_integer(std::string_view name) const = 0;

  virtual int outputs() const = 0;  // scratch ones too, which a row just leaves alone
  virtual DType output_type(int index) const = 0;
  virtual Dims output_shape(int index) const = 0;
  // The valid extents that the graph states, if it does. Leaves and early tiled stages often do not.
  virtual std::optional<Extents> stated_extents(int index) = 0;

  // Where to write a result, given the valid extents that follow from the inputs. Once for each output.
  virtual Value output(int index, const Extents& extents) = 0;
  // The same in another type than the graph states, as partial sums are kept. Its readers see that type.
  virtual Value output_as(int index, DType type, const Extents& extents) = 0;
  // A result that overwrites an input, and so the tensor that the input is a view of.
  virtual Value output_over(int index, int input) = 0;
  // A result that is an input with some elements changed. It already holds that input's values: it is the
  // same storage where the graph says so, and a copy elsewhere.
  virtual Value output_from(int index, int input) = 0;
  // A box of the first output, which several operations fill between them. `offset` counts from the
  // operation's own offset. If `frame` is not empty, the box lies in the output's elements under that shape.
  virtual Value output_part(const Extents& offset, const Extents& extents, const Extents& frame) = 0;
  // The result that was asked for last keeps the extents that the row gave it, whatever the graph states.
  virtual void overrule_stated_extents() = 0;

  virtual Value temporary(DType type, const Extents& extents) = 0;
  // The same elements in row-major order, to be read. It copies them if they are not dense.
  virtual Value reshaped(const Value& value, const Extents& extents) = 0;

  // Statements of one row run in the order given. `operation` is a name in ir::operations(), and attributes
  // left off the end take their presets.
  virtual void emit(std::string_view operation, std::vector<ir::Operand> inputs,
                    std::vector<ir::Region> outputs, ir::Attributes attributes = {}) = 0;

  // Entries of `op_attr` by their full names, or nothing if absent. One of another type is UnsupportedForm.
  virtual bool has(std::string_view name) const = 0;
  virtual std::optional<int64_t> integer(std::string_view name) const = 0;  // also a bool, or a scalar's bits
  virtual std::optional<std::vector<int64_t>> integers(std::string_view name) const = 0;  // or bools
  virtual std::optional<std::string_view> text(std::string_view name) const = 0;
  virtual std::optional<ir::Number> number(
      std::string_view name) = 0;  // {data_type, value}, or a bare number
  virtual std::optional<std::vector<ir::Number>> numbers(std::string_view name) = 0;
  virtual std::optional<ir::ExprId> expression(std::string_view name) = 0;  // {expr}, or an integer
  virtual std::optional<Extents> expressions(std::string_view name) = 0;    // {exprs}, or integers
};

struct Opcode {
  std::string_view name;
  ir::Pipe pipe = ir::Pipe::kVector;
  std::function<void(Context&)> lower;
  // Those that it reads or knows to be harmless, beside those in read/fields.cpp, which any operation may
  // have. Any other makes the stage unchecked.
  std::vector<std::string_view> attributes;
  std::string_view meaning;  // for the manual
};

std::span<const Opcode> arithmetic_opcodes();

// All the others that a recording may have: those that move data, talk to other ranks, call or have no
// effect.
std::vector<std::string_view> structural_opcodes();

}  // namespace flowverify::pypto
