#include "verify/probes.h"

#include <algorithm>
#include <iterator>

#include "fabric/lockstep.h"

namespace flowverify::verify {
namespace {

// Whatever is computed from never-written data means nothing, and may differ from stage to stage.
Tensor with_zeros_where_unwritten(const interp::Probed& probed) {
  if (probed.unwritten == nullptr) return as_dense(probed.view);
  Tensor values = clone(probed.view);
  const Tensor marks = as_dense(*probed.unwritten);
  const size_t size = size_of(values.view.type);
  for (int64_t i = 0; i < values.view.count(); ++i) {
    if (marks.view.data[i] != std::byte{0}) std::fill_n(values.view.data + i * size, size, std::byte{0});
  }
  return values;
}

class ProbeKeeper final : public interp::Observer {
 public:
  ProbeKeeper(const ir::Program& program, results::CaseData& kept)
      : program_(program), kept_(kept), bodies_(program.statements.size()) {
    for (const ir::Body& body : program.bodies) {
      for (const ir::StatementId id : body.block) bodies_[id] = body.name;
    }
  }

  bool wants(ir::StatementId statement) const override {
    return std::holds_alternative<ir::Probe>(program_.statements[statement].action);
  }
  void saw(const interp::Step& /*step*/, const trace::Trace& /*so_far*/) override {}

  void probed(const interp::Probed& probed, const trace::Trace& so_far) override {
    const Tensor values = with_zeros_where_unwritten(probed);
    rows_.push_back({.rank = so_far.rank,
                     .body = std::string(bodies_[probed.statement]),
                     .context = describe_scope(program_, so_far, probed.scope),
                     .label = std::get<ir::Probe>(program_.statements[probed.statement].action).label,
                     .layout = probed.layout,
                     .type = probed.view.type,
                     .shape = {probed.view.shape.begin(), probed.view.shape.end()},
                     .data = kept_.keep(values.view)});
  }

  const std::vector<results::Probe>& rows() const { return rows_; }

 private:
  const ir::Program& program_;
  results::CaseData& kept_;
  std::vector<std::string_view> bodies_;  // by statement
  std::vector<results::Probe> rows_;
};

}  // namespace

void record_probes(ProbedStage probed, const Executor& executor, results::CaseData& kept,
                   results::Stage& stage) {
  const ProbedStage shared = fabric::from_root(executor.fabric, [&] { return std::move(probed); });
  stage.probes_same_as = shared.same_as;
  if (shared.program.empty()) return;

  const auto program = decode<ir::Program>(shared.program);
  ProbeKeeper keeper(program, kept);
  const cases::Launches arguments = cases::arguments_for(program, executor.inputs);
  interp::run(program, arguments, executor.fabric, {executor.max_steps, &keeper});
  stage.functions = program.provenance.functions;
  for (std::vector<results::Probe>& rows : fabric::to_root(executor.fabric, keeper.rows()))
    std::ranges::move(rows, std::back_inserter(stage.probes));
}

}  // namespace flowverify::verify
