#include "compare/blame.h"

#include <algorithm>

namespace flowverify::compare {
namespace {

bool reads_window(const ir::Program& program, const ir::Statement& statement) {
  const auto* compute = std::get_if<ir::Compute>(&statement.action);
  if (compute == nullptr) return !regions_written(statement).empty();  // a get
  return std::any_of(compute->inputs.begin(), compute->inputs.end(), [&](const ir::Operand& input) {
    const auto* region = std::get_if<ir::Region>(&input);
    return region != nullptr && program.buffers[region->buffer].kind == ir::Buffer::Kind::kWindow;
  });
}

}  // namespace

void SuspectFinder::saw(const interp::Step& step, const trace::Trace& so_far) {
  Likeness likeness = good_.judge(step, so_far);
  const bool wrote_it = step.event == wrote_wrong_element_;
  std::optional<size_t> source;
  for (const View& input : step.inputs) {
    if (likeness.kind == Likeness::Kind::kSame) break;
    if (const auto tainted = taint_.of(input)) source = std::min(source.value_or(*tainted), *tainted);
  }
  if (!source && (likeness.kind >= Likeness::Kind::kUnlike || wrote_it)) {
    source = numbered_.size();
    numbered_.push_back({{step.event, step.statement, step.scope},
                         likeness.detail.empty() ? "it writes the wrong element" : std::move(likeness.detail),
                         reads_window(program_, program_.statements[step.statement])});
  }
  for (const interp::Step::Result& result : step.results) taint_.set(result.view, source);
  if (wrote_it) found_.behind_output = numbered_[*source];
  if (source && step.results.empty() && !found_.behind_put) found_.behind_put = numbered_[*source];
  if (source && likeness.kind == Likeness::Kind::kDiffers && !found_.behind_difference)
    found_.behind_difference = numbered_[*source];
  mark(step, likeness.kind);
}

void SuspectFinder::mark(const interp::Step& step, Likeness::Kind kind) {
  const Match match = kind == Likeness::Kind::kSame      ? Match::kPass
                      : kind == Likeness::Kind::kDiffers ? Match::kFail
                                                         : Match::kNotCompared;
  const auto [entry, is_new] = marks_.try_emplace(step.statement);
  const std::vector<View> values = values_of(step);
  if (values.empty() || (!is_new && match <= entry->second.match)) return;
  entry->second = {step.statement, match, summarize(as_dense(values[0]).view)};
}

std::vector<OperationMark> SuspectFinder::marks() const {
  std::vector<OperationMark> marks;
  marks.reserve(marks_.size());
  for (const auto& entry : marks_) marks.push_back(entry.second);
  return marks;
}

}  // namespace flowverify::compare
