#include "verify/origins.h"

#include <vector>
#include "compare/steps.h"

namespace flowverify::verify {

OriginLabeller::ByOutput OriginLabeller::numbers_in(const ir::Program& program) {
  const auto& [functions, origins] = program.provenance;
  std::vector<Numbers> by_buffer(program.buffers.size());
  for (size_t i = 0; i < origins.size(); ++i) {
    const ir::Origin& origin = origins[i];
    if (origin.function == ir::kNone) continue;
    const int32_t root = functions[origin.function].root;
    for (const ir::Region* region : compare::regions_written(program.statements[i])) {
      by_buffer[region->buffer] = {root != ir::kNone ? root : origin.function,
                                   origin.outputs.empty() ? ir::kNone : origin.outputs.front().storage};
    }
  }
  ByOutput numbers;
  for (const ir::Argument& argument : program.arguments)
    numbers[{"", argument.name}] = by_buffer[argument.buffer];
  for (const ir::Body& body : program.bodies) {
    for (const ir::Body::Output& output : body.outputs)
      numbers[{body.name, output.name}] = by_buffer[output.buffer];
  }
  return numbers;
}

void OriginLabeller::label_rows(const ir::Program& program, results::Stage& stage) {
  ByOutput numbers = numbers_in(program);
  if (!baseline_) baseline_ = numbers;
  stage.functions = program.provenance.functions;
  for (results::Comparison& row : stage.comparisons) {
    const Numbers own = numbers[{row.body, row.tensor}];
    row.function = own.function;
    row.got.storage = own.storage;
    if (!row.against_golden) row.want.storage = (*baseline_)[{row.body, row.tensor}].storage;
  }
}

}  // namespace flowverify::verify
