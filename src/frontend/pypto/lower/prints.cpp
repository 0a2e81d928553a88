#include "frontend/pypto/lower/prints.h"

#include <algorithm>

#include "frontend/pypto/lower/lowering.h"

namespace flowverify::pypto {
namespace {

using frontend::Probe;

frontend::PrintStyle print_style_of(const Lowering& lowering) {
  const auto options = lowering.integers("print_options");
  if (!options) return {};
  if (options->size() != 4) throw UnsupportedForm("its print_options are not four numbers");
  return {(*options)[0], (*options)[1], (*options)[2], (*options)[3]};
}

class PrintLowering {
 public:
  PrintLowering(Part& part, const Operation& operation)
      : lowering_(part, operation, {}), writer_(lowering_.writer), printing_(*part.frame.stage.printing) {}

  void lower() && {
    const auto name = lowering_.text("op_attr_fname");
    const auto text = name ? name : lowering_.text("op_attr_format");
    if (!text) throw UnsupportedForm("it has neither a text nor the name of a file");
    if (name && lowering_.inputs() != 1) throw UnsupportedForm("it does not save exactly one tensor");
    const ExprId condition = lowering_.expression("op_attr_cond").value_or(lowering_.algebra.constant(1));
    const Extents scalars = lowering_.expressions("op_attr_scalars").value_or(Extents());
    frontend::Print print{.text = std::string(*text),
                          .saves = name.has_value(),
                          .order = lowering_.operation.magic,
                          .scalars = static_cast<int32_t>(scalars.size()),
                          .style = print_style_of(lowering_)};

    // Reading may make moves that were put off. Other operations rely on those, so no branch may hold them.
    std::vector<Shown> tensors;
    for (int i = 0; i < lowering_.inputs(); ++i) {
      const Tensor& tensor = lowering_.input_tensor(i);
      lowering_.after = lowering_.part.after(lowering_.operation.inputs[i]);
      for (const Magic token : lowering_.operation.tokens_in)
        append(lowering_.after, lowering_.part.after(token));
      Value value = lowering_.value_of(lowering_.input_slice(i));
      print.tensors.push_back(
          {Frame::declared_type(tensor), tensor.raw().type, static_cast<int32_t>(value.region.axes.size())});
      tensors.push_back({std::move(value), print.tensors.back().type, lowering_.after});
    }
    printing_.prints.push_back(std::move(print));

    const auto add_probes = [&] {
      ir::TokenId last = probe_number(Probe::Kind::kCondition, 0, condition, ir::kNone);
      for (const ExprId scalar : scalars) last = probe_number(Probe::Kind::kScalar, 0, scalar, last);
      for (int32_t i = 0; i < std::ssize(tensors); ++i) probe_tensor(i, tensors[i], last);
    };
    // A branch spares the copies, but one on tensor data would hold back all that follows it.
    if (writer_.reads_elements(condition)) return add_probes();
    writer_.steer(ir::If{.condition = condition, .then = writer_.collect(add_probes)});
  }

 private:
  struct Shown {
    Value value;
    DType type = DType::kF32;  // which its storage need not have
    Tokens after;
  };

  // The probe is the statement that was written last.
  void note_probe(Probe::Kind kind, int32_t tensor) {
    printing_.probes.push_back({static_cast<ir::StatementId>(writer_.program.statements.size() - 1), kind,
                                static_cast<int32_t>(printing_.prints.size() - 1), tensor});
  }

  ir::TokenId probe_number(Probe::Kind kind, int32_t tensor, ExprId number, ir::TokenId after) {
    const ir::Region cell = Memory::region(lowering_.memory.temporary(DType::kI64, {}));
    const ir::TokenId done =
        writer_.compute("copy", {ir::Number{.type = DType::kI64, .expr = number}}, {cell}, {after});
    note_probe(kind, tensor);
    return done;
  }

  void probe_tensor(int32_t index, Shown& shown, ir::TokenId last) {
    const Extents extents = shown.value.extents();
    for (const ExprId extent : extents) last = probe_number(Probe::Kind::kExtent, index, extent, last);
    shown.after.push_back(last);
    const ir::Region copy = Memory::region(lowering_.memory.temporary(shown.type, extents));
    writer_.compute(shown.type == shown.value.type ? "copy" : "cast", {shown.value.region}, {copy},
                    shown.after);
    note_probe(Probe::Kind::kElements, index);
  }

  Lowering lowering_;
  StageWriter& writer_;
  frontend::Printing& printing_;
};

}  // namespace

bool is_print(const Operation& operation) { return operation.opcode == "OP_DUMP"; }

bool has_prints(const Bodies& bodies) {
  return std::ranges::any_of(
      bodies, [](const auto& body) { return std::ranges::any_of(body.second.back().operations, is_print); });
}

void lower_print(Part& part, const Operation& operation) {
  StageWriter& writer = part.frame.stage.writer;
  writer.attempt([&] {
    try {
      PrintLowering(part, operation).lower();
    } catch (const GraphFault& fault) {
      // No finding of this program is reported, so the print would be lost in silence.
      throw UnsupportedForm(fault.what());
    }
  });
}

}  // namespace flowverify::pypto
