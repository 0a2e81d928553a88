// How the analysis grows, and what it adds to a run: bench_analysis [benchmark options] [PROGRAM.fv...]
//
// A built-in protocol is traced at one size and at ten times it, and `growth` is the ratio of the two
// analyses. A named program runs on 8 ranks, and `of_run` is the analysis over the run. All times are
// processor times. The analysis of a `spread/` protocol is also spread over its ranks: `of_whole` is the time
// of all shares over that of one rank that does it all, and `held` is the most that one rank holds of that.

#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <ctime>
#include <random>
#include <string>

#include "base/file.h"
#include "check/analysis.h"
#include "frontend/fv/compile.h"
#include "interp/run.h"
#include "verify/joint_analysis.h"

namespace flowverify {
namespace {

struct Protocol {
  const char* name;
  const char* body;     // in which each rank makes about N transfers
  size_t findings = 0;  // that it must have
  int ranks = 8;
  int64_t size = 2000;
};

constexpr const char* kTokens = R"(
  window inbox: f32[ranks, N / ranks, 4]; counter arrived[ranks]
  for t in 0..N / ranks { for peer in 0..ranks { async put(x, inbox[rank, t] @ peer) } }
  fence
  signal(arrived[rank] @ all, add 1)
  for peer in 0..ranks { wait(arrived[peer] >= 1); for t in 0..N / ranks { y = inbox[peer, t] + 1 } })";

constexpr const char* kStream = R"(
  window inbox: f32[ranks, N / ranks, 4]; counter arrived[ranks]
  for t in 0..N / ranks {
    for peer in 0..ranks { put(x, inbox[rank, t] @ peer); signal(arrived[rank] @ peer, add 1) }
    for peer in 0..ranks { wait(arrived[peer] >= t + 1); y = inbox[peer, t] + 1 }
  })";

const Protocol kProtocols[] = {
    {"full/rows", kTokens},
    {"full/rows_64_ranks", kTokens, 0, 64, 256},
    {"full/flag_for_each_row", R"(
      order dataflow; window inbox: f32[N, 4]; counter arrived[N]
      for t in 0..N {
        sent = put(x, inbox[t] @ (rank + t) % ranks)
        signal(arrived[t] @ (rank + t) % ranks, add 1) after sent
        here = wait(arrived[t] == 1, reset)
        y = get(inbox[t] @ rank) after here
      })"},
    {"full/one_box_reused", R"(
      window inbox: f32[4]; counter filled; counter drained
      for t in 0..N {
        put(x, inbox @ (rank + 1) % ranks); signal(filled @ (rank + 1) % ranks, add 1)
        wait(filled == 1, reset); y = inbox + 1
        signal(drained @ (rank - 1) % ranks, add 1); wait(drained == 1, reset)
      })"},
    {"full/adds_beside_reads", R"(
      order dataflow; window total: f32[4] = 0; counter arrived
      for t in 0..N / 2 {
        sent = put(x, total @ t % ranks, add)
        signal(arrived @ t % ranks, add 1) after sent
      }
      for t in 0..N / 2 { here = wait(arrived >= N / 2); y = get(total @ rank) after here })"},
    {"full/ragged_slices", R"(
      window inbox: f32[4096] = 0
      for t in 0..N {
        at = t * 1237 % 2048
        put(zeros(f32[1 + t * 71 % 64]), inbox[at:at + 1 + t * 71 % 64] @ (rank + 1) % ranks)
        barrier; y = inbox[at:at + 40] + 1; barrier
      })",
     0, 8, 400},
    {"partial/count_for_each_peer", kStream},
    {"partial/count_for_each_peer_64_ranks", kStream, 0, 64, 256},
    {"partial/fenced_stream", R"(
      window inbox: f32[ranks, N / ranks, 4]; counter arrived[ranks]
      for t in 0..N / ranks {
        for peer in 0..ranks { async put(x, inbox[rank, t] @ peer); fence; signal(arrived[rank] @ peer, add 1) }
      }
      for peer in 0..ranks { for t in 0..N / ranks { wait(arrived[peer] >= t + 1); y = inbox[peer, t] + 1 } })"},
    {"partial/one_count_for_all", R"(
      window inbox: f32[3, ranks, 4]; counter arrived
      for t in 0..N / ranks {
        for peer in 0..ranks { put(x, inbox[t % 3, rank] @ peer) }
        signal(arrived @ all, add 1); wait(arrived >= (t + 1) * ranks); y = inbox[t % 3] + 1
      })"},
    {"partial/ring_with_credit", R"(
      window inbox: f32[2, 4]; counter filled; counter drained
      for t in 0..N {
        wait(drained >= t - 1)
        async put(x, inbox[t % 2] @ (rank + 1) % ranks); fence; signal(filled @ (rank + 1) % ranks, add 1)
        wait(filled >= t + 1); y = inbox[t % 2] + 1
        if t + 2 < N { signal(drained @ (rank - 1) % ranks, add 1) }
      })"},
    {"agents/tiles_between_syncs", R"(
      tiles = zeros(f32[2, 64, 4])
      parallel b in 0..64 { for t in 0..N / 64 { tiles[t % 2, b] = x; sync; y = tiles[t % 2] + 1 } })"},
    {"agents/one_count_for_all", R"(
      window inbox: f32[2, 64, 4]; counter arrived
      parallel b in 0..64 {
        for t in 0..N / 64 {
          put(x, inbox[t % 2, b] @ rank ^ 1); signal(arrived @ rank ^ 1, add 1)
          wait(arrived >= (t + 1) * 64); y = inbox[t % 2, b] + 1; sync
        }
      })"},
    {"agents/proxy_flushes", R"(
      window inbox: f32[2, 64, 4]; counter issued; counter arrived
      parallel b in 0..65 {
        for t in 0..N / 64 {
          if b == 64 { wait(issued >= (t + 1) * 64); fence; signal(arrived @ rank ^ 1, add 1); continue }
          async put(x, inbox[t % 2, b] @ rank ^ 1); signal(issued @ rank, add 1)
          wait(arrived >= t + 1); y = inbox[t % 2, b] + 1
          wait(issued >= (t + 1) * 64)
        }
      })"},
    {"faulty/race_on_every_row", R"(
      window inbox: f32[ranks, N / ranks, 4] = 0; counter arrived[ranks]
      for t in 0..N / ranks {
        for peer in 0..ranks { async put(x, inbox[rank, t] @ peer); signal(arrived[rank] @ peer, add 1) }
        for peer in 0..ranks { wait(arrived[peer] >= t + 1); y = inbox[peer, t] + 1 }
      })",
     1},
    {"faulty/race_on_one_box", R"(
      window inbox: f32[4] = 0
      for t in 0..N { async put(x, inbox @ t % ranks); y = inbox + 1 })",
     1},
    {"faulty/every_wait_stuck", R"(
      order dataflow; counter arrived[N]
      for t in 0..N { here = wait(arrived[t] >= 1); signal(arrived[t] @ (rank + 1) % ranks, add 1) after here })",
     1},
};

// Like moe_deepseek.fv, with no data to speak of. Each launch reuses the windows of the one before.
constexpr const char* kAllToAll = R"(
  window inbox: f32[ranks, N, 4]; window results: f32[N, 4]; counter dispatched[ranks]; counter returned
  for t in 0..N { async put(x, inbox[rank, t] @ (rank + t) % ranks) }
  fence
  signal(dispatched[rank] @ all, add 1)
  for peer in 0..ranks {
    wait(dispatched[peer] >= launch + 1)
    for i in 0..N / ranks {
      t = i * ranks + (rank - peer) % ranks
      async put(inbox[peer, t] + 1, results[t] @ peer)
    }
  }
  fence
  signal(returned @ all, add 1); wait(returned >= (launch + 1) * ranks)
  y = results + 1
  quiet)";

const Protocol kSpreadProtocols[] = {
    {"spread/all_to_all_64_ranks", kAllToAll, 0, 64, 768},
    {"spread/all_to_all_384_ranks", kAllToAll, 0, 384, 768},
    {"spread/barriers_1024_ranks", R"(
      window inbox: f32[4]
      for t in 0..N { put(x, inbox @ (rank + 1) % ranks); barrier; y = inbox + 1; barrier })",
     0, 1024, 60},
    {"spread/race_64_ranks", R"(
      window inbox: f32[N, 4] = 0; counter arrived
      for t in 0..N { async put(x, inbox[t] @ (rank + t) % ranks) }
      signal(arrived @ all, add 1); wait(arrived >= (launch + 1) * ranks)
      for t in 0..N { y = inbox[t] + 1 }
      barrier)",
     1, 64, 2000},
};

double seconds_now() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

struct Traced {
  ir::Program program;
  std::vector<trace::Trace> traces;
  double seconds = 0;
};

interp::Arguments random_arguments(const ir::Program& program, std::mt19937& random) {
  interp::Arguments arguments;
  for (const ir::Argument& argument : program.arguments) {
    const View view =
        arguments.emplace_back(zero_tensor(program.buffers[argument.buffer].type, Dims(argument.shape))).view;
    if (argument.role == ir::Argument::Role::kOut) continue;
    for (int64_t i = 0; i < view.count(); ++i) {
      store_double(view.data + i * size_of(view.type), view.type,
                   std::uniform_real_distribution(0.0, 1.0)(random));
    }
  }
  return arguments;
}

Traced trace(const std::string& text, int ranks) {
  fv::Compiled compiled = fv::compile(text, "bench.fv", {.ranks = ranks});
  Traced run{std::move(compiled.kernel), std::vector<trace::Trace>(ranks)};
  std::mt19937 random(1);
  std::vector<std::vector<interp::Arguments>> launches(ranks);
  for (auto& own : launches) own.assign(compiled.launches, random_arguments(run.program, random));
  const double start = seconds_now();
  fabric::run_in_process(ranks, [&](fabric::Fabric& fabric) {
    run.traces[fabric.rank()] = interp::run(run.program, launches[fabric.rank()], fabric).trace;
  });
  run.seconds = seconds_now() - start;
  return run;
}

double seconds_to_analyse(benchmark::State& state, const Traced& run, size_t expected) {
  malloc_trim(0);  // or only the large run would pay for fresh pages
  const double start = seconds_now();
  std::vector<trace::Trace> condensed;
  for (const trace::Trace& whole : run.traces) condensed.push_back(check::condense(whole));
  const std::vector<Finding> findings = check::analyse(run.program, condensed);
  if (findings.size() != expected)
    state.SkipWithError(findings.empty() ? "nothing found" : findings.back().message.c_str());
  return seconds_now() - start;
}

// `findings` of the large run is `scale` times that of the small.
void measure_growth(benchmark::State& state, const Traced& small, const Traced& large, size_t findings,
                    size_t scale) {
  double small_seconds = 1e9;
  double large_seconds = 1e9;
  for ([[maybe_unused]] auto iteration : state) {
    small_seconds = std::min(small_seconds, seconds_to_analyse(state, small, findings));
    large_seconds = std::min(large_seconds, seconds_to_analyse(state, large, findings * scale));
  }
  state.counters["small_ms"] = 1e3 * small_seconds;
  state.counters["large_ms"] = 1e3 * large_seconds;
  state.counters["growth"] = large_seconds / small_seconds;
}

void transfers(benchmark::State& state, const Protocol& protocol) {
  const auto at_size = [&](int64_t size) {
    return trace(fmt::format("param N = {}\nkernel k(in x: f32[4]) {{{}\n}}", size, protocol.body),
                 protocol.ranks);
  };
  measure_growth(state, at_size(protocol.size), at_size(10 * protocol.size), protocol.findings, 1);
}

struct Joint {
  double seconds = 1e9;
  int64_t most_bytes = 0;
};

void analyse_on_threads(benchmark::State& state, const Traced& run, int shares, size_t expected,
                        Joint& best) {
  std::vector<verify::JointAnalysis> ranks(run.traces.size());
  const double start = seconds_now();
  fabric::run_in_process(run.program.ranks, [&](fabric::Fabric& fabric) {
    ranks[fabric.rank()] =
        verify::analyse_jointly(fabric, run.program, run.traces[fabric.rank()], {.shares = shares});
  });
  best.seconds = std::min(best.seconds, seconds_now() - start);
  best.most_bytes = std::ranges::max(ranks, {}, &verify::JointAnalysis::most_bytes).most_bytes;
  if (ranks.front().analysis.causes.size() != expected) state.SkipWithError("other findings than expected");
}

void spread(benchmark::State& state, const Protocol& protocol) {
  const Traced run = trace(
      fmt::format("launches 2\nparam N = {}\nkernel k(in x: f32[4]) {{{}\n}}", protocol.size, protocol.body),
      protocol.ranks);
  Joint whole;
  Joint shared;
  for ([[maybe_unused]] auto iteration : state) {
    analyse_on_threads(state, run, 1, protocol.findings, whole);
    analyse_on_threads(state, run, 0, protocol.findings, shared);
  }
  state.counters["whole_ms"] = 1e3 * whole.seconds;
  state.counters["spread_ms"] = 1e3 * shared.seconds;
  state.counters["of_whole"] = shared.seconds / whole.seconds;
  state.counters["held"] = static_cast<double>(shared.most_bytes) / static_cast<double>(whole.most_bytes);
}

// Each rank does the same work, however many there are.
void ranks(benchmark::State& state) {
  const std::string text = R"(kernel k(in x: f32[4]) {
    window inbox: f32[2, 4]; counter filled
    for t in 0..200 {
      put(x, inbox[0] @ (rank + t) % ranks); barrier; y = inbox[0] + 1
      put(x, inbox[1] @ (rank + 1) % ranks); signal(filled @ (rank + 1) % ranks, add 1)
      wait(filled >= t + 1); y = inbox[1] + 1; barrier
    }
  })";
  measure_growth(state, trace(text, 16), trace(text, 160), 0, 1);
}

// Each line is a race of its own.
void findings(benchmark::State& state) {
  constexpr int kLines = 200;
  const auto with_lines = [](int lines) {
    std::string text =
        fmt::format("kernel k(in x: f32[4]) {{\nwindow w: f32[{0}, 4] = 0; counter c[{0}]\n", lines);
    for (int i = 0; i < lines; ++i) {
      text += fmt::format(
          "signal(c[{0}] @ (rank + 1) % ranks, add 1); put(x, w[{0}] @ (rank + 1) % ranks); wait(c[{0}] >= "
          "1); y = w[{0}] + 1\n",
          i);
    }
    return trace(text + "}", 8);
  };
  measure_growth(state, with_lines(kLines), with_lines(10 * kLines), kLines, 10);
}

void share_of_run(benchmark::State& state, const std::string& path) {
  const Traced run = trace(read_text(path, limits::kTextBytes), 8);
  double seconds = 1e9;
  for ([[maybe_unused]] auto iteration : state)
    seconds = std::min(seconds, seconds_to_analyse(state, run, 0));
  state.counters["run_ms"] = 1e3 * run.seconds;
  state.counters["analysis_ms"] = 1e3 * seconds;
  state.counters["of_run"] = seconds / run.seconds;
}

}  // namespace
}  // namespace flowverify

int main(int argc, char** argv) {
  using namespace flowverify;
  benchmark::Initialize(&argc, argv);
  const auto repeat = [](auto* registered) { registered->Iterations(5)->Unit(benchmark::kMillisecond); };
  for (const Protocol& protocol : kProtocols)
    repeat(benchmark::RegisterBenchmark(protocol.name, transfers, protocol));
  for (const Protocol& protocol : kSpreadProtocols)
    benchmark::RegisterBenchmark(protocol.name, spread, protocol)
        ->Iterations(1)
        ->Unit(benchmark::kMillisecond);
  repeat(benchmark::RegisterBenchmark("ranks/barriers_and_a_ring", ranks));
  repeat(benchmark::RegisterBenchmark("faulty/findings", findings));
  for (int i = 1; i < argc; ++i)
    repeat(benchmark::RegisterBenchmark(argv[i], share_of_run, std::string(argv[i])));
  benchmark::RunSpecifiedBenchmarks();
}
