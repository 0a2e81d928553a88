// Drops, or moves earlier, each signal, wait, fence, quiet, barrier and sync of the shipped suite.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "cases/rank_data.h"
#include "cases/select_cases.h"
#include "comparison.h"
#include "harness.h"
#include "hold_back.h"

namespace flowverify::check {
namespace {

// The simulator's time grows with the square of the events, so a run that has more is made smaller.
constexpr size_t kMostEvents = 5000;

struct Mutant {
  std::string change;
  ir::Program program;
};

template <class... Actions>
bool is_one_of(const ir::Statement& statement) {
  return (std::holds_alternative<Actions>(statement.action) || ...);
}

// A branch that does nothing else counts too, so that a guarded signal moves with its guard.
bool synchronises(const ir::Program& program, ir::StatementId id) {
  const ir::Statement& statement = program.statements[id];
  if (const auto* branch = std::get_if<ir::If>(&statement.action)) {
    return branch->otherwise.empty() && branch->then.size() == 1 &&
           synchronises(program, branch->then.front());
  }
  return is_one_of<ir::Signal, ir::Wait, ir::Fence, ir::Quiet, ir::Barrier, ir::Sync>(statement);
}

std::vector<ir::Block*> blocks_of(ir::Program& program) {
  std::vector<ir::Block*> blocks{&program.main};
  for (ir::Body& body : program.bodies) blocks.push_back(&body.block);
  for (ir::Statement& statement : program.statements) {
    if (auto* loop = std::get_if<ir::For>(&statement.action)) blocks.push_back(&loop->body);
    if (auto* loop = std::get_if<ir::While>(&statement.action)) blocks.push_back(&loop->body);
    if (auto* agents = std::get_if<ir::Parallel>(&statement.action)) blocks.push_back(&agents->body);
    if (auto* branch = std::get_if<ir::If>(&statement.action))
      blocks.insert(blocks.end(), {&branch->then, &branch->otherwise});
  }
  return blocks;
}

// A statement moves above each earlier line of its block, as far as the declaration of a counter.
std::vector<Mutant> mutants_of(ir::Program program) {
  std::vector<Mutant> mutants;
  const auto line = [&](ir::StatementId id) { return program.statements[id].where.line; };
  const auto declares_counters = [&](ir::StatementId id) {
    const auto* declare = std::get_if<ir::Declare>(&program.statements[id].action);
    return declare != nullptr && program.buffers[declare->buffer].kind == ir::Buffer::Kind::kCounters;
  };
  for (ir::Block* block : blocks_of(program)) {
    const ir::Block original = *block;
    for (size_t from = 0; from < original.size(); ++from) {
      const ir::StatementId moved = original[from];
      if (!synchronises(program, moved)) continue;
      block->erase(block->begin() + from);
      mutants.push_back({fmt::format("line {} dropped", line(moved)), program});
      for (size_t to = from; to-- > 0 && !declares_counters(original[to]);) {
        if (to > 0 && line(original[to - 1]) == line(original[to])) continue;
        block->insert(block->begin() + to, moved);
        mutants.push_back(
            {fmt::format("line {} moved above line {}", line(moved), line(original[to])), program});
        block->erase(block->begin() + to);
      }
      *block = original;
    }
  }
  return mutants;
}

struct Result {
  std::vector<trace::Trace> traces;
  std::vector<std::string> tensors;  // each rank's, end to end
};

Result run_on(const ir::Program& program, std::span<const cases::Launches> inputs) {
  Result result{std::vector<trace::Trace>(inputs.size()), std::vector<std::string>(inputs.size())};
  fabric::run_in_process(program.ranks, [&](fabric::Fabric& fabric) {
    const cases::Launches launches = cases::arguments_for(program, inputs[fabric.rank()]);
    result.traces[fabric.rank()] = interp::run(program, launches, fabric).trace;
    for (const interp::Arguments& arguments : launches) {
      for (const Tensor& tensor : arguments) {
        result.tensors[fabric.rank()].append(reinterpret_cast<const char*>(tensor.view.data),
                                             tensor.view.count() * size_of(tensor.view.type));
      }
    }
  });
  return result;
}

struct Tally {
  int reported = 0;
  int harmless = 0;
};

std::vector<cases::Case> suite(int ranks, int launches, std::vector<std::string> names = {}) {
  return cases::select_cases(
      {.paths = {FLOWVERIFY_SOURCE_DIR "/configs"}, .cases = std::move(names), .launches = launches}, ranks);
}

void mutate(const cases::Case& spec, Tally& tally) {
  ASSERT_EQ(spec.error, "");
  const cases::OpenCase open = cases::open_case(spec, compare::Rule::kEveryElement);
  const ir::Program program = open.stages->advance_to(0).value_or(ir::Program{});
  std::vector<cases::Launches> inputs(spec.ranks);
  fabric::run_in_process(spec.ranks, [&](fabric::Fabric& fabric) {
    inputs[fabric.rank()] = cases::load_data(open.plan, fabric, limits::kDefaultSteps).inputs;
  });
  const Result original = run_on(program, inputs);
  ASSERT_EQ(to_text(findings_of(program, original.traces)), "");
  EXPECT_EQ(analyse_in_shares(program, original.traces, 4).step, Spread::Step::kProof);
  size_t events = 0;
  for (const trace::Trace& trace : original.traces) events += trace.events.size();
  if (events > kMostEvents && spec.ranks > 2) return mutate(suite(2, 2, {spec.name}).at(0), tally);
  ASSERT_FALSE(judge::hold_back_each_event(program, original.traces).any());

  const int reported_before = tally.reported;
  for (const Mutant& mutant : mutants_of(program)) {
    const Result result = run_on(mutant.program, inputs);
    const std::vector<Finding> findings = findings_of(mutant.program, result.traces);
    EXPECT_EQ(to_text(findings_of(mutant.program, result.traces, 4)), to_text(findings)) << mutant.change;
    const bool ran_cleanly =
        std::all_of(result.traces.begin(), result.traces.end(), [](const trace::Trace& trace) {
          return trace.ending == trace::Ending::kFinished && trace.faults.empty();
        });
    bool sound = false;
    if (ran_cleanly) {
      const judge::Faults simulated = judge::hold_back_each_event(mutant.program, result.traces);
      EXPECT_EQ(disagreement(findings, simulated), "") << mutant.change << "\n"
                                                       << to_text(simulated) << "\n"
                                                       << to_text(findings);
      sound = !simulated.any();
    }
    EXPECT_EQ(has_error(findings), !sound) << mutant.change << "\n" << to_text(findings);
    EXPECT_TRUE(!sound || result.tensors == original.tensors) << mutant.change;
    ++(sound ? tally.harmless : tally.reported);
  }
  EXPECT_GT(tally.reported, reported_before);
}

TEST(SuiteMutation, EveryMutantIsReportedOrHarmless) {
  Tally tally;
  for (const cases::Case& spec : suite(4, 3)) {
    // The simulator knows no atomics or polls. These protocols state their own faults, in `# case:` lines.
    if (spec.source.path.find("/protocols/") != std::string::npos) continue;
    SCOPED_TRACE(spec.name);
    mutate(spec, tally);
  }
  fmt::print("{} mutants reported, {} harmless\n", tally.reported, tally.harmless);
  EXPECT_GT(tally.reported, 0);
}

}  // namespace
}  // namespace flowverify::check
