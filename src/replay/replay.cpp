#include "replay/replay.h"

#include <fmt/core.h>

#include <algorithm>

#include "compare/compare.h"
#include "compare/golden.h"
#include "replay/stored_stage.h"
#include "replay/tape_fabric.h"
#include "verify/execution.h"

// The place for a debugger's first breakpoint: from here on only the replayed rank runs.
extern "C" [[gnu::noinline]] void flowverify_replay_rank(const std::function<void()>& run) { run(); }

namespace flowverify::replay {
namespace {

// Counts the tensors that come out as they were stored, and describes the first few that do not.
class Tally {
 public:
  Tally(const results::Reader& reader, int case_index, int rank)
      : reader_(reader), case_index_(case_index), rank_(rank) {}

  // Compares a tensor by its bits if they were stored, and else by its statistics.
  template <class Row>
  void add(const View& now, const Row& row, results::DataOffset data, const results::Statistics& statistics,
           const std::string& what) {
    bool same = now.type == row.type &&
                std::equal(now.shape.begin(), now.shape.end(), row.shape.begin(), row.shape.end());
    if (same && data != results::kNotKept) {
      same = compare::same_bits(now, reader_.tensor(case_index_, rank_, data, row.type, row.shape).view);
    } else if (same) {
      same = encode(compare::summarize(now)) == encode(statistics);
    }
    ++replayed_.compared;
    replayed_.same += same ? 1 : 0;
    if (!same) differ(what + " is not what was stored");
  }

  void differ(std::string how) {
    constexpr size_t kMostShown = 10;
    if (replayed_.differences.size() < kMostShown) replayed_.differences.push_back(std::move(how));
  }

  Replayed take() { return std::move(replayed_); }

 private:
  const results::Reader& reader_;
  int case_index_;
  int rank_;
  Replayed replayed_;
};

// Compares each operation's tensors with the stored ones as it runs, so that a debugger can stop at the first
// difference.
class CaptureChecker final : public interp::Observer {
 public:
  CaptureChecker(const ir::Program& program, const results::Stage& stage, int rank, Tally& tally)
      : program_(program), tally_(tally) {
    for (const results::Capture& capture : stage.captures) {
      if (capture.rank == rank) stored_.push_back(&capture);
    }
  }

  bool wants(ir::StatementId) const override { return !stored_.empty(); }

  void saw(const interp::Step& step, const trace::Trace& so_far) override {
    const Site site = site_of(program_, so_far, step.statement, step.scope);
    const std::string place = fmt::format("{}:{} ({})", site.file, site.line, site.context);
    for (const View& input : step.inputs) check_next(input, "an input at " + place);
    for (const interp::Step::Result& result : step.results) check_next(result.view, "a result at " + place);
  }

  void finish() {
    if (seen_ == stored_.size()) return;
    tally_.differ(fmt::format("the operations had {} tensors, but {} were stored", seen_, stored_.size()));
  }

 private:
  void check_next(const View& view, const std::string& what) {
    if (seen_++ >= stored_.size()) return;
    const results::Capture& row = *stored_[seen_ - 1];
    tally_.add(as_dense(view).view, row, row.data, row.statistics, what);
  }

  const ir::Program& program_;
  Tally& tally_;
  std::vector<const results::Capture*> stored_;
  size_t seen_ = 0;
};

void check_outputs(const verify::Execution& run, const results::Stage& stage, Tally& tally) {
  for (int launch = 0; launch < std::ssize(run.arguments); ++launch) {
    for (int i = 0; i < std::ssize(run.arguments[launch]); ++i) {
      const auto row = std::find_if(stage.comparisons.begin(), stage.comparisons.end(), [&](const auto& one) {
        return one.rank == run.trace().rank && one.body.empty() && one.launch == launch && one.position == i;
      });
      if (row == stage.comparisons.end()) continue;
      View output = run.arguments[launch][i].view;
      // Only the rows that the golden has were compared with it, and stored.
      if (row->against_golden && compare::is_first_rows_of(row->shape, output.shape))
        output = compare::first_rows(output, Dims(row->shape));
      tally.add(output, *row, row->got.data, row->got.statistics, "the output " + row->tensor);
    }
  }
}

}  // namespace

Replayed replay_rank(const results::Reader& reader, const results::Results& results, int case_index,
                     const results::Stage& stage, int rank) {
  const results::Stage& ran = stage_that_ran(results.cases[case_index], stage);
  StoredStage stored = restore_stage(reader, results, case_index, ran);
  const auto program = std::make_shared<const ir::Program>(std::move(stored.program));

  TapeFabric tape(rank, program->ranks);
  fabric::run_in_process(program->ranks, [&](fabric::Fabric& live) {
    if (live.rank() == rank) tape.record_from(&live);
    verify::Executor{live.rank() == rank ? tape : live, stored.inputs[live.rank()], stored.max_steps}.run(
        program, {}, stored.steering);
  });
  tape.record_from(nullptr);

  Tally tally(reader, case_index, rank);
  CaptureChecker checker(*program, ran, rank, tally);
  flowverify_replay_rank([&] {
    check_outputs(verify::Executor{tape, stored.inputs[rank], stored.max_steps}.run(program, {&checker},
                                                                                    stored.steering),
                  ran, tally);
  });
  checker.finish();
  return tally.take();
}

}  // namespace flowverify::replay
