#include "verify/relaunch.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "results/scratch_file.h"
#include "verify/stage_checker.h"

namespace flowverify::verify {
namespace {

// Enough launches for the kernel to come back to the first of the buffers that it uses in turn, as it does
// with `inbox[launch % 3]`. It is taken to have two, unless an expression says that it has more.
int launches_to_try(const ir::Program& program) {
  using enum ir::ExprKind;
  constexpr int64_t kMostBuffers = 8;  // a longer period is an epoch that wraps, or a hash
  std::multimap<ir::ExprId, ir::ScalarId> given_to;
  for (const ir::Statement& statement : program.statements) {
    if (const auto* assign = std::get_if<ir::Assign>(&statement.action))
      given_to.emplace(assign->value, assign->scalar);
    if (const auto* loop = std::get_if<ir::For>(&statement.action))
      given_to.emplace(loop->begin, loop->index);
    if (const auto* agents = std::get_if<ir::Parallel>(&statement.action))
      given_to.emplace(agents->begin, agents->index);
  }
  // What changes with the launch. An expression's operands come before it, so one pass finds that.
  std::vector<bool> expr_changes(program.exprs.size());
  std::vector<bool> scalar_changes(program.scalars.size());
  const auto changes = [&](ir::ExprId id) { return id != ir::kNone && expr_changes[id]; };
  int64_t buffers = 2;
  for (ir::ExprId id = 0; id < std::ssize(expr_changes); ++id) {
    const ir::Expr& node = program.exprs[id];
    expr_changes[id] = node.kind == kLaunch || (node.kind == kScalar && scalar_changes[node.value]) ||
                       changes(node.a) || changes(node.b) || changes(node.c);
    if (!expr_changes[id]) continue;
    for (auto [use, end] = given_to.equal_range(id); use != end; ++use) scalar_changes[use->second] = true;
    if (node.kind != kMod && node.kind != kRem && node.kind != kBitAnd) continue;
    const int64_t operand = program.exprs.constant_value(node.b).value_or(0);
    if (operand <= kMostBuffers) buffers = std::max(buffers, node.kind == kBitAnd ? operand + 1 : operand);
  }
  return static_cast<int>(buffers) + 1;
}

// Only the first launch's files are sure to exist, and a golden in a file fits only that launch's inputs.
cases::Plan with_later_launches(cases::Plan plan, int launches) {
  const auto has_golden_file = [](const cases::Plan::Argument& argument) {
    return !argument.golden_file.empty();
  };
  const bool goldens_in_files = !plan.data.empty() || std::ranges::any_of(plan.arguments, has_golden_file);
  plan.launches = launches;
  plan.reuse = goldens_in_files ? cases::Plan::Reuse::kFilesAndDraws : cases::Plan::Reuse::kFiles;
  plan.protocol_only = true;  // what the goldens are worth was judged on the first launch
  return plan;
}

Options for_trial(const Options& options, int launches) {
  return {.capture = Capture::kNone,
          .max_steps = std::min(options.max_steps, INT64_MAX / launches) * launches,
          .explains = options.explains};
}

// The trial is a case's largest run, so its tensors take as little memory as they can. The first launch has
// those that it had alone. Large ones of the others wait in files, since each is read only for a moment.
cases::RankData load_for_trial(const cases::Plan& plan, const cases::RankData& alone, fabric::Fabric& fabric,
                               int64_t max_steps) {
  constexpr int64_t kLargeBytesInProcess = 32 << 20;
  const auto park_if_large = [&](Tensor& tensor) {
    const int64_t bytes = tensor.view.count() * static_cast<int64_t>(size_of(tensor.view.type));
    if (bytes * fabric.layout().ranks_in(0) >= kLargeBytesInProcess)
      tensor = results::ScratchFile::park(tensor);
  };
  cases::RankData data = cases::load_data(plan, fabric, max_steps);
  data.inputs.front() = alone.inputs.front();
  for (size_t i = 0; i < plan.arguments.size(); ++i) {
    if (data.goldens.front()[i] && alone.goldens.front()[i])
      data.goldens.front()[i] = alone.goldens.front()[i];
    for (int launch = 1; launch < plan.launches; ++launch) {
      if (plan.arguments[i].start == cases::Plan::Argument::Start::kRandom)
        park_if_large(data.inputs[launch][i]);
      if (data.goldens[launch][i]) park_if_large(data.goldens[launch][i]->values);
    }
  }
  return data;
}

Finding relaunch_warning(Finding finding, int launches) {
  finding.kind = FindingKind::kRelaunch;
  finding.notes.push_back(
      fmt::format("help: --launches {} shows all that goes wrong; if the host resets the windows and "
                  "counters, say `launches 1`",
                  launches));
  return finding;
}

}  // namespace

struct LaterLaunches::Trial {
  Trial(const cases::Case& spec, const cases::Plan& first, const cases::RankData& of_first,
        const Options& given, int launches, fabric::Fabric& fabric)
      : plan(with_later_launches(first, launches)),
        options(for_trial(given, launches)),
        data(load_for_trial(plan, of_first, fabric, options.max_steps)),
        executor{fabric, data.inputs, options.max_steps, data.golden_elements},
        checker(spec, plan, options, data, executor, unkept) {}

  const cases::Plan plan;
  const Options options;
  const cases::RankData data;
  Executor executor;
  results::CaseData unkept;
  StageChecker checker;
};

LaterLaunches::LaterLaunches(const cases::Case& spec, const cases::Plan& plan, const cases::RankData& data,
                             const Options& options, fabric::Fabric& fabric)
    : spec_(spec), plan_(plan), data_(data), options_(options), fabric_(fabric) {}

LaterLaunches::~LaterLaunches() = default;

LaterLaunches::Outcome LaterLaunches::check(const std::string& stage,
                                            const std::shared_ptr<const ir::Program>& program,
                                            CoverageTally* coverage) {
  const auto outlives_launch = [](const ir::Buffer& buffer) {
    return buffer.kind != ir::Buffer::Kind::kLocal;
  };
  if (std::ranges::none_of(program->buffers, outlives_launch)) return {};
  const int launches = trial_ ? trial_->plan.launches : launches_to_try(*program);
  try {
    if (!trial_) trial_ = std::make_unique<Trial>(spec_, plan_, data_, options_, launches, fabric_);
  } catch (const InputError& error) {
    return {relaunch_warning({.message = fmt::format("later launches could not be tried: {}", error.what())},
                             launches)};
  }
  // Its windows cannot use the heap that the first run has left free.
  malloc_trim(0);
  trial_->executor.coverage = coverage;
  CheckedStage checked = trial_->checker.check(stage, program);
  // Findings come with causes before their consequences.
  for (results::Judged& judged : checked.result.findings) {
    if (judged.severity == Severity::kWarning || judged.standing == results::Judged::Standing::kWaived)
      continue;
    Finding& finding = judged.finding;
    finding.message = fmt::format("a later launch on the same windows fails ({}): {}", name_of(finding.kind),
                                  finding.message);
    return {relaunch_warning(std::move(finding), launches)};
  }
  const results::Schedules& schedules = checked.result.schedules;
  const auto is_leftover = [](const results::Judged& judged) {
    return judged.finding.kind == FindingKind::kLeftoverSignal;
  };
  return {.leave_no_signals = std::ranges::none_of(checked.result.findings, is_leftover),
          .note = schedules.complete ? ""
                                     : fmt::format("later launches were tried on only {} of their schedules; "
                                                   "`launches {}` asks for them all",
                                                   schedules.explored, launches)};
}

}  // namespace flowverify::verify
