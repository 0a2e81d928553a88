#pragma once

// One operation on its way to statements.

#include <functional>
#include <vector>

#include "frontend/pypto/lower/frame.h"
#include "frontend/pypto/lower/opcodes/table.h"

namespace flowverify::pypto {

class Lowering final : public Context {
 public:
  Lowering(Part& part, const Operation& operation, Tokens after);

  // Puts the results that a row has made in their tensors.
  void finish();

  Tensor& input_tensor(int index) const;
  Tensor& output_tensor(int index) const;
  Slice input_slice(int index);              // at its valid extents
  Value value_of(const Slice& slice);        // to be read
  Extents placement_offset(bool in_output);  // from that operand's start; empty if there is none
  // The valid extents that the operation gives, or else those of its output.
  Extents output_extents(const std::vector<TermId>& own);
  Extents moved_extents();  // likewise, from its placement
  // Cuts valid extents to an output's shape, unless the device would use them as they are.
  Extents within_output(int index, Extents extents);
  // Notes that this much of the first output has been written, at the operation's offset.
  void assembled(const Extents& extents);
  void note_store(const Slice& value, const Slice& target, bool folds = false) {
    if (writer.adds_probes) store = {value, target, folds};
  }
  // The input only orders this operation.
  void follow_token(int index);
  // The output only orders what reads it.
  void give_token();

  std::string_view opcode() const override { return operation.opcode; }
  ir::Exprs& exprs() override { return algebra.exprs(); }
  bool has_run(std::string_view pass) const override { return frame.stage.progress.has_run(pass); }

  int inputs() const override { return static_cast<int>(operation.inputs.size()); }
  Value input(int index) override;
  std::optional<Value> input_before_transpose(int index) override;
  std::string_view producer_of(int input) const override;
  bool is_read_by(int output, std::string_view opcode) const override;
  bool is_nz(int input) override { return frame.home(input_tensor(input)).storage->nz.value_or(false); }
  bool has_offset(int input) override;
  std::optional<int64_t> neighbours_integer(std::string_view name) const override;

  int outputs() const override { return static_cast<int>(operation.outputs.size()); }
  DType output_type(int index) const override;
  Dims output_shape(int index) const override { return output_tensor(index).logical->shape; }
  std::optional<Extents> stated_extents(int index) override;
  Value output(int index, const Extents& extents) override;
  Value output_as(int index, DType type, const Extents& extents) override;
  Value output_over(int index, int input) override;
  Value output_from(int index, int input) override;
  Value output_part(const Extents& offset, const Extents& extents, const Extents& shape) override;
  void overrule_stated_extents() override { results_.back().overrules = true; }

  Value temporary(DType type, const Extents& extents) override;
  Value reshaped(const Value& value, const Extents& extents) override;
  void emit(std::string_view name, std::vector<ir::Operand> inputs, std::vector<ir::Region> outputs,
            ir::Attributes attributes = {}) override;

  bool has(std::string_view name) const override { return operation.attribute(name) != nullptr; }
  std::optional<int64_t> integer(std::string_view name) const override;
  std::optional<std::vector<int64_t>> integers(std::string_view name) const override;
  std::optional<std::string_view> text(std::string_view name) const override;
  std::optional<ir::Number> number(std::string_view name) override;
  std::optional<std::vector<ir::Number>> numbers(std::string_view name) override;
  std::optional<ir::ExprId> expression(std::string_view name) override;
  std::optional<Extents> expressions(std::string_view name) override;

  Part& part;
  Frame& frame;
  StageWriter& writer;
  Memory& memory;
  Algebra& algebra;
  const Operation& operation;
  Tokens after;  // what the next statement depends on, and in the end the outputs

  // What it has put into a part of its first output. Only its probe needs this.
  struct Store {
    Slice value;
    Slice target;
    bool folds = false;  // atomically, into what was there
  };
  std::optional<Store> store;

 private:
  struct Result {
    int output = 0;
    Slice slice;
    bool in_place = false;
    bool overrules = false;
    std::optional<Slice> part;  // of the output, if it fills only that
  };
  void place(const Result& result);

  // These three do what the pass AutoCast will do; see auto_cast.h.
  bool is_widened(const Tensor& operand) const;
  Value widened_input(int index);
  Slice rounded(const Slice& wide, DType type);

  std::vector<Result> results_;
};

// A row for an opcode that moves data or talks to other ranks.
struct StructuralOpcode {
  std::string_view name;
  ir::Pipe pipe = ir::Pipe::kScalar;
  void (*lower)(Lowering&) = nullptr;
  std::vector<std::string_view> attributes;
};

std::span<const StructuralOpcode> move_opcodes();
std::span<const StructuralOpcode> shmem_opcodes();

}  // namespace flowverify::pypto
