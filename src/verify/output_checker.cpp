#include "verify/output_checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "compare/quantisation.h"
#include "trace/scopes.h"

namespace flowverify::verify {
namespace {

// The most rows that one rank records in one stage. Further calls are still compared, but get a row only if
// they fail.
constexpr size_t kMostRows = 256;

compare::Mismatch* mismatch_of(Compared& compared, int argument, bool inherited = false) {
  const auto found = std::find_if(
      compared.mismatches.begin(), compared.mismatches.end(),
      [&](const compare::Mismatch& one) { return one.argument == argument && one.inherited == inherited; });
  return found == compared.mismatches.end() ? nullptr : &*found;
}

compare::Mismatch& add_mismatch(compare::Mismatch mismatch, const std::string& tensor, Compared& compared) {
  if (auto& map = mismatch.finding.error_map) {
    map->tensor = tensor;
    map->rank = mismatch.rank;
  }
  return compared.mismatches.emplace_back(std::move(mismatch));
}

void record_difference(const compare::Difference& difference, results::Comparison& row) {
  row.match = difference.passes() ? results::Match::kPass : results::Match::kFail;
  row.failures = difference.failures;
  row.warnings = difference.warnings;
  row.allowance = difference.allowance;
  row.both_zero = difference.both_zero;
  row.non_finite = difference.non_finite;
  row.absolute = difference.absolute;
  row.relative = difference.relative;
  row.atol = difference.atol;
  row.want.statistics = difference.want;
  row.got.statistics = difference.got;
}

// Whether equal positions in row-major order are the same element of both.
bool same_layout(const Dims& a, const Dims& b) {
  return a.product() == b.product() ||
         (!a.empty() && !b.empty() && std::equal(a.begin() + 1, a.end(), b.begin() + 1, b.end()));
}

// The written values, in the buffer's shape if they cover all of it, and else in one dimension.
View shaped(const compare::WrittenPart& written, const Dims& buffer_shape) {
  const View& values = written.values.view;
  return values.count() == buffer_shape.product() ? dense_view(values.data, values.type, buffer_shape)
                                                  : values;
}

results::Comparison row_of_call(const Execution& run, const compare::CallOutput& call) {
  const ir::Body& body = body_called(*run.program, run.trace(), call.call);
  return {.rank = run.trace().rank,
          .launch = launch_of(run.trace(), call.call),
          .against_golden = false,
          .tensor = body.outputs[call.position].name,
          .position = call.position,
          .body = body.name,
          .context = describe_scope(*run.program, run.trace(), call.call)};
}

// Whether it is a fault to write less than the baseline did. It is not if nothing reads the output. Nor is it
// if a pass has made an update in place, or let the output share an input's storage, since the right values
// may then be there already.
bool must_write_all(const Execution& run, const compare::CallOutput& call) {
  const ir::Body& body = body_called(*run.program, run.trace(), call.call);
  const ir::Body::Output& output = body.outputs[call.position];
  if (output.is_scratch) return false;
  if (call.log.empty() && run.program->buffers[output.buffer].name == output.name) return true;
  return std::any_of(body.block.begin(), body.block.end(), [&](ir::StatementId statement) {
    const auto* declare = std::get_if<ir::Declare>(&run.program->statements[statement].action);
    return declare != nullptr && declare->buffer == output.buffer && !declare->fill;
  });
}

// An element that `want` has and `got` was never given is wrong, though it may hold the right zero by chance.
compare::Pairing pairing_of(const compare::Golden& got, const compare::Golden& want,
                            const compare::Tolerance& tolerance, const View& start) {
  const Dims& shape = want.values.view.shape;
  compare::Pairing pairing{compare::first_rows(got.values.view, shape),
                           want.values.view,
                           tolerance,
                           {},
                           compare::first_rows(start, shape)};
  if (got.written.count() == got.values.view.count()) return pairing;
  const int64_t count = pairing.got.count();
  for (int64_t i = 0; i < count; ++i) {
    if (got.written.has(i) || !want.written.has(i)) continue;
    if (pairing.unwritten.view.data == nullptr) pairing.unwritten = zero_tensor(DType::kBool, {count});
    pairing.unwritten.view.data[i] = std::byte{1};
  }
  return pairing;
}

// What an output is held to if its golden has only `golden_elements`. It is the baseline's values, with the
// output's own in place of those that cannot be wrong: in the golden's rows if it `matches` the golden, and
// in the other rows wherever the baseline left no written data.
Tensor baseline_for_other_rows(const compare::Golden& baseline, const View& got, int64_t golden_elements,
                               bool matches) {
  Tensor want = clone(baseline.values.view);
  const size_t size = size_of(got.type);
  for (int64_t i = 0; i < got.count(); ++i) {
    if (i < golden_elements ? matches : !baseline.written.has(i))
      std::memcpy(want.view.data + i * size, got.data + i * size, size);
  }
  return want;
}

}  // namespace

bool OutputChecker::is_output(const ir::Program& program, size_t argument) const {
  const auto writes = [&](const ir::Program& one) {
    return one.arguments[argument].role != ir::Argument::Role::kIn;
  };
  return writes(program) || (baseline_program_ && writes(*baseline_program_));
}

bool OutputChecker::is_compared(const Execution& run, int launch, int argument) const {
  const std::vector<ir::Argument>& arguments = run.program->arguments;
  const auto memory_of = [&](int i) { return arguments[i].same_as == ir::kNone ? i : arguments[i].same_as; };
  if (data_.goldens[launch][argument]) return true;
  for (int i = 0; i < std::ssize(arguments); ++i) {
    if (data_.goldens[launch][i] && memory_of(i) == memory_of(argument)) return false;
  }
  const auto writes_here = [&](const ir::Program& program) {
    const ir::Argument& declared = program.arguments[argument];
    return declared.role != ir::Argument::Role::kIn &&
           std::ranges::count(declared.only_read_on, run.trace().rank) == 0;
  };
  return writes_here(*run.program) || (baseline_program_ && writes_here(*baseline_program_));
}

bool OutputChecker::matches_goldens(const Execution& run) const {
  if (!run.finished()) return false;
  for (int launch = 0; launch < plan_.launches; ++launch) {
    for (int i = 0; i < std::ssize(plan_.arguments); ++i) {
      const std::optional<compare::Golden>& golden = data_.goldens[launch][i];
      if (!is_compared(run, launch, i)) continue;
      const compare::Golden got{run.arguments[launch][i], run.outcome.writes[launch][i].written};
      if (!golden || !compare::passes(pairing_of(got, *golden, tolerances_.arguments[i],
                                                 start_of({.launch = launch, .position = i})))) {
        return false;
      }
    }
  }
  return true;
}

void OutputChecker::drop_baseline() {
  baseline_program_.reset();
  calls_.clear();
}

Compared OutputChecker::check(const std::string& stage, const Execution& run,
                              std::vector<compare::CallOutput> calls) {
  const bool is_baseline = !baseline_program_;
  if (is_baseline) {
    baseline_stage_ = stage;
    baseline_program_ = run.program;
    outputs_.assign(plan_.launches, std::vector<std::optional<BaselineOutput>>(plan_.arguments.size()));
  }
  stand_ins_.clear();
  Compared compared;
  CallContext context{stage};
  for (int launch = 0; launch < plan_.launches; ++launch) {
    for (int i = 0; i < std::ssize(plan_.arguments); ++i) {
      if (!is_compared(run, launch, i)) continue;
      const results::Comparison row{
          .rank = run.trace().rank, .launch = launch, .tensor = plan_.arguments[i].name, .position = i};
      const compare::Golden got{run.arguments[launch][i], run.outcome.writes[launch][i].written};
      if (is_baseline) {
        check_at_baseline(got, row, compared);
      } else {
        check_after_baseline(got, row, context, compared);
      }
      const bool is_held_to_baseline = !is_baseline && !plan_.optional_goldens;
      if (!plan_.protocol_only && (is_held_to_baseline || data_.goldens[launch][i]))
        add_evidence(run, row, compared);
    }
  }
  context.outputs_pass = compared.mismatches.empty();
  for (compare::CallOutput& call : calls) {
    if (is_baseline) {
      if (!call.written.stretches.empty())
        calls_[call.key] = {stage, call.log.buffer_shape(), std::move(call.written)};
    } else if (const auto baseline = calls_.find(call.key); baseline != calls_.end()) {
      check_call(run, call, baseline->second, context, compared);
    }
  }
  return compared;
}

View OutputChecker::start_of(const results::Comparison& row) const {
  if (plan_.arguments[row.position].start == cases::Plan::Argument::Start::kZeros) return {};
  return data_.inputs[row.launch][row.position].view;
}

void OutputChecker::check_at_baseline(const compare::Golden& got, const results::Comparison& row,
                                      Compared& compared) {
  BaselineOutput& baseline = outputs_[row.launch][row.position].emplace(BaselineOutput{got});
  const compare::Tolerance tolerance = tolerances_.arguments[row.position];
  if (const std::optional<compare::Golden>& golden = data_.goldens[row.launch][row.position]) {
    const compare::Pairing pairing = pairing_of(got, *golden, tolerance, start_of(row));
    baseline.from_golden = compare::compare(pairing);
    baseline.reference = baseline.from_golden->want;
    return judge_argument(row, *golden, pairing, *baseline.from_golden, false, compared);
  }
  const View& values = got.values.view;
  baseline.reference = compare::summarize(values);
  compared.without_golden.push_back(row.position);
  add_row(row, {values, {}, tolerance}, {.got = baseline.reference, .atol = tolerance.atol}, compared);
  compared.rows.back().match = results::Match::kNotCompared;
}

void OutputChecker::check_after_baseline(const compare::Golden& got, results::Comparison row,
                                         CallContext& context, Compared& compared) {
  std::optional<BaselineOutput>& baseline = outputs_[row.launch][row.position];
  if (!baseline) {  // the baseline only read this argument
    const Tensor& input = data_.inputs[row.launch][row.position];
    baseline = BaselineOutput{{input, {input.view.count(), true}}, compare::summarize(input.view)};
  }
  const std::optional<compare::Golden>& golden = data_.goldens[row.launch][row.position];
  const compare::Tolerance tolerance = tolerances_.arguments[row.position];
  compare::Pairing with_baseline =
      pairing_of(got, baseline->left, golden ? tolerance.for_elements_only() : tolerance, start_of(row));
  const bool unchanged = with_baseline.unwritten.view.data == nullptr &&
                         got.written.count() == baseline->left.written.count() &&
                         compare::same_bits(with_baseline.got, with_baseline.want);
  bool matches_golden = false;
  if (golden) {
    const compare::Pairing pairing = pairing_of(got, *golden, tolerance, start_of(row));
    const bool inherited = baseline->from_golden && !baseline->from_golden->passes();
    const compare::Difference difference =
        unchanged && baseline->from_golden ? *baseline->from_golden : compare::compare(pairing);
    judge_argument(row, *golden, pairing, difference, inherited, compared);
    matches_golden = difference.passes();
    if (matches_golden && inherited) context.mended.insert(row.tensor);
  }
  const bool lacks_rows = golden && golden->values.view.count() < with_baseline.got.count();
  if (lacks_rows && !unchanged) {
    stand_ins_.push_back(baseline_for_other_rows(baseline->left, with_baseline.got,
                                                 golden->values.view.count(), matches_golden));
    with_baseline.want = stand_ins_.back().view;
  }
  if (unchanged && !baseline->from_itself) baseline->from_itself = compare::compare(with_baseline);
  row.against_golden = false;
  const compare::Difference difference = unchanged ? *baseline->from_itself : compare::compare(with_baseline);
  // The golden has the last word. The baseline may be wrong, and two stages that each round soundly may be
  // further from each other than either is from the golden.
  if (matches_golden && !lacks_rows && !difference.passes())
    return add_excused_row(row, with_baseline, difference, compared);
  judge_argument(row, baseline->left, with_baseline, difference, false, compared);
}

void OutputChecker::judge_argument(const results::Comparison& row, const compare::Golden& want,
                                   const compare::Pairing& pairing, const compare::Difference& difference,
                                   bool inherited, Compared& compared) {
  add_row(row, pairing, difference, compared);
  if (difference.passes()) return;
  compare::Mismatch* mismatch = mismatch_of(compared, row.position, inherited);
  if (mismatch == nullptr) {
    const std::string where = fmt::format("on rank {}{}", row.rank,
                                          plan_.launches > 1 ? fmt::format(" in launch {}", row.launch) : "");
    const std::string reference = row.against_golden ? "the golden" : "stage " + baseline_stage_;
    const std::string element = compare::element_name(row.tensor, pairing.got.shape, difference.worst);
    Finding finding =
        difference.elements_pass()
            ? compare::describe_whole_mismatch(pairing, difference, row.tensor, where, reference)
            : compare::describe_mismatch(pairing, difference, element + " " + where, reference);
    if (!want.written.has(difference.worst))
      finding.notes.push_back(
          fmt::format("{} leaves this element unwritten", row.against_golden ? "the reference" : reference));
    mismatch =
        &add_mismatch({std::move(finding), row.rank, row.launch, row.position, difference.worst, inherited},
                      row.tensor, compared);
  }
  mismatch->wrong.push_back({row.launch, pairing});
}

void OutputChecker::add_evidence(const Execution& run, const results::Comparison& row, Compared& compared) {
  BaselineOutput& baseline = *outputs_[row.launch][row.position];
  if (!baseline.evidence) {
    baseline.evidence = compare::evidence_of(data_.inputs[row.launch][row.position].view,
                                             data_.goldens[row.launch][row.position].value_or(baseline.left),
                                             baseline.reference, tolerances_.arguments[row.position]);
  }
  auto total = std::ranges::find(compared.evidence, row.position, &compare::Evidence::argument);
  if (total == compared.evidence.end()) total = compared.evidence.insert(total, {row.position, row.rank});
  total->add(*baseline.evidence);
  total->stored |= run.outcome.writes[row.launch][row.position].any;
}

void OutputChecker::check_call(const Execution& run, compare::CallOutput& call, BaselineCall& baseline,
                               CallContext& context, Compared& compared) {
  if (context.mended.contains(body_called(*run.program, run.trace(), call.call).outputs[call.position].name))
    return;
  const Dims& shape = baseline.buffer_shape;
  if (call.log.empty()) {
    call.written.values = uninitialized_tensor(baseline.written.values.view.type, {0});
  } else if (const Dims& own = call.log.buffer_shape(); !same_layout(own, shape)) {
    if (own.size() != shape.size()) {
      const results::Comparison& row = compared.rows.emplace_back(row_of_call(run, call));
      compared.incomparable =
          fmt::format("{} writes {} as {}, which cannot be compared with the {} of stage {}", row.body,
                      row.tensor, to_string(own), to_string(shape), baseline.stage);
      return;
    }
    call.written = compare::laid_out_as(call.written, own, shape);
  }
  const DType type = call.written.values.view.type;
  const compare::WrittenPart got = compare::part_within(call.written, baseline.written.stretches);
  const compare::WrittenPart want = compare::part_within(baseline.written, got.stretches);
  const std::optional<int64_t> left_out = compare::first_outside(baseline.written.stretches, got.stretches);

  const compare::Pairing pairing{shaped(got, shape), shaped(want, shape),
                                 tolerances_.inner(*baseline_program_, type)};
  const bool unchanged = !left_out && compare::same_bits(pairing.got, pairing.want);
  if (unchanged && !baseline.from_itself) baseline.from_itself = compare::compare(pairing);
  compare::Difference difference = unchanged ? *baseline.from_itself : compare::compare(pairing);
  const bool values_differ = !difference.passes();
  if (values_differ && !left_out && context.outputs_pass &&
      (compare::differs_as_requantised(pairing.got, pairing.want) ||
       (context.requantised && compare::is_within_quantisation_noise(pairing.got, pairing.want)))) {
    add_excused_row(row_of_call(run, call), pairing, difference, compared);
    context.requantised = true;
    // Later stages are held to these values, so the excuse covers only the pass that needs it.
    baseline = {context.stage, shape, got};
    return;
  }
  if (left_out && must_write_all(run, call)) {
    difference.failures += baseline.written.values.view.count() - pairing.got.count();
  }
  if (difference.passes() && compared.rows.size() >= kMostRows && !options_.every_row) return;

  const results::Comparison row = row_of_call(run, call);
  add_row(row, pairing, difference, compared);
  if (difference.passes() || mismatch_of(compared, ir::kNone) != nullptr) return;

  const int64_t element = values_differ ? got.element_at(difference.worst) : left_out.value_or(0);
  const std::string subject =
      fmt::format("{} on rank {}, as {} leaves it,", compare::element_name(row.tensor, shape, element),
                  row.rank, describe_call(*run.program, run.trace(), call.call));
  const std::string reference = "stage " + baseline.stage;
  Finding finding = values_differ
                        ? compare::describe_mismatch(pairing, difference, subject, reference)
                        : Finding{FindingKind::kMismatch,
                                  fmt::format("{} is never written, but {} writes it", subject, reference)};
  const std::optional<compare::StatementRun> writer = call.log.last_writer_of(element);
  const compare::StatementRun whole_call{.statement = run.trace().scopes[call.call].statement,
                                         .scope = call.call};
  const compare::StatementRun shown =
      call.log.empty() ? whole_call : writer.value_or(call.log.first_writer());
  finding.sites = {site_of(*run.program, run.trace(), shown.statement, shown.scope)};
  add_mismatch({std::move(finding), row.rank, row.launch, ir::kNone, element, false, writer}, row.tensor,
               compared);
}

void OutputChecker::add_excused_row(const results::Comparison& row, const compare::Pairing& pairing,
                                    const compare::Difference& difference, Compared& compared) {
  add_row(row, pairing, difference, compared);
  compared.rows.back().match = results::Match::kNotCompared;
}

void OutputChecker::add_row(results::Comparison row, const compare::Pairing& pairing,
                            const compare::Difference& difference, Compared& compared) {
  row.type = pairing.got.type;
  row.shape.assign(pairing.got.shape.begin(), pairing.got.shape.end());
  row.rtol = pairing.tolerance.rtol;
  row.atol_fixed = pairing.tolerance.atol;
  row.atol_share = pairing.tolerance.share;
  if (is_float(row.type) && pairing.want.data != nullptr) row.rms = difference.rms;
  row.pypto_rule = plan_.rule == compare::Rule::kPypto;
  record_difference(difference, row);
  const bool is_wrong_output = !difference.passes() && row.body.empty();
  if (options_.capture == Capture::kAll || (is_wrong_output && options_.capture != Capture::kNone)) {
    row.got.data = kept_.keep(pairing.got);
    if (pairing.want.data != nullptr && pairing.want.type == row.type)
      row.want.data = kept_.keep(pairing.want);
  }
  compared.rows.push_back(std::move(row));
}

}  // namespace flowverify::verify
