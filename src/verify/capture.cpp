#include "verify/capture.h"

#include "compare/compare.h"

namespace flowverify::verify {
namespace {

// kNone for a number.
ir::BufferId buffer_read(const ir::Statement& statement, size_t position) {
  if (const auto* compute = std::get_if<ir::Compute>(&statement.action)) {
    const auto* region = std::get_if<ir::Region>(&compute->inputs[position]);
    return region != nullptr ? region->buffer : ir::kNone;
  }
  const auto* transfer = std::get_if<ir::Transfer>(&statement.action);
  if (transfer == nullptr) return ir::kNone;
  return transfer->kind == ir::Transfer::Kind::kGet ? transfer->remote.buffer : transfer->local.buffer;
}

}  // namespace

void Capturer::saw(const interp::Step& step, const trace::Trace& so_far) {
  const results::Capture common{.rank = so_far.rank,
                                .event = step.event,
                                .statement = step.statement,
                                .context = describe_scope(program_, so_far, step.scope),
                                .agent = describe_agent(program_, so_far, step.scope)};
  for (int32_t i = 0; i < std::ssize(step.inputs); ++i) {
    results::Capture row = common;
    row.output = false;
    row.position = i;
    add(std::move(row), step.inputs[i], buffer_read(program_.statements[step.statement], i));
  }
  for (int32_t i = 0; i < std::ssize(step.results); ++i) {
    const interp::Step::Result& result = step.results[i];
    const Dims& whole = result.buffer_shape;
    const Dims offset =
        result.first < whole.product() ? unravel(result.first, whole) : Dims::filled(whole.size(), 0);
    results::Capture row = common;
    row.position = i;
    row.storage_shape.assign(whole.begin(), whole.end());
    row.offset.assign(offset.begin(), offset.end());
    add(std::move(row), result.view, result.buffer);
  }
}

void Capturer::add(results::Capture row, const View& view, ir::BufferId buffer) {
  if (const auto& origins = program_.provenance.origins; !origins.empty()) {
    const auto& tensors = row.output ? origins[row.statement].outputs : origins[row.statement].inputs;
    if (row.position < std::ssize(tensors)) {
      row.id = tensors[row.position].id;
      row.storage = tensors[row.position].storage;
    }
  }
  if (buffer != ir::kNone) row.tensor = program_.buffers[buffer].name;
  const Tensor dense = as_dense(view);
  row.type = view.type;
  row.shape.assign(view.shape.begin(), view.shape.end());
  row.statistics = compare::summarize(dense.view);
  row.data = kept_.keep(dense.view);
  rows_.push_back(std::move(row));
}

}  // namespace flowverify::verify
