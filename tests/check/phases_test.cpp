// Programs with hundreds of overlapping accesses, which reach the shortcuts that the explorer's are too small
// for.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <map>
#include <random>
#include <set>

#include "comparison.h"
#include "harness.h"
#include "hold_back.h"

namespace flowverify::check {
namespace {

constexpr int kPhasedRanks = 3;

// Phases in which all ranks only read, or only add, or write apart. Each may have a flaw.
class PhasedProgram {
 public:
  explicit PhasedProgram(unsigned seed) : random_(seed) {}

  std::string text() {
    std::string result = fmt::format(
        "launches {0}\n"
        "group team = [[2, 0, 1]]\n"
        "kernel k(out y: i32[24]) {{\n{1}"
        "window w: i32[24] {2} = 0; counter total {2}; counter each[ranks] {2}; counter issued[{3}]\n"
        "x = zeros(i32[24])\n"
        "me = {4}\n",
        launches_, dataflow_ ? "order dataflow\n" : "", in_team_ ? "in team" : "", phases_,
        in_team_ ? "team.rank" : "rank");
    for (int phase = 0; phase < phases_; ++phase) {
      const auto mode = static_cast<Mode>(pick(kModes));
      const bool agents_flush = has_agents_ && pick(2) == 0;
      if (mode <= Mode::kAdd && !agents_flush && pick(2) == 0)
        result += repeated(accesses(mode, 1 + pick(12)));
      const Accesses last = accesses(mode, 1 + pick(12));
      result += agents_flush ? flushed_by_one_agent(last, phase) : repeated(last);
      if (is_flawed()) {
        const int stray = pick(kPhasedRanks);  // apart, since compilers order arguments differently
        result += fmt::format("if rank == {} {{\n{}}}\n", stray,
                              repeated(accesses(static_cast<Mode>(pick(kModes)), 1)));
      }
      result += meeting(phase, agents_flush);
    }
    return result + "}";
  }

  std::set<std::string> features() const {
    std::set<std::string> features{dataflow_ ? "dataflow order" : "sequential order"};
    if (has_agents_) features.insert("agents");
    if (in_team_) features.insert("a group");
    if (launches_ > 1) features.insert("two launches");
    return features;
  }

 private:
  enum class Mode : uint8_t { kRead, kAdd, kWriteApart, kWriteLocally };
  static constexpr int kModes = 4;

  // A statement, for each `i` below `count`.
  struct Accesses {
    std::string statement;
    int count = 0;
  };

  int pick(int count) { return static_cast<int>(random_() % count); }
  bool is_flawed() { return pick(4 * phases_) == 0; }

  Accesses accesses(Mode mode, int count) {
    const std::array<int, 3> draws{pick(3), pick(8), 1 + pick(12)};
    const auto [slide, start, length] = draws;
    const std::string peer = pick(2) == 0 ? "0" : "(rank + i) % ranks";
    const char* const async = !dataflow_ && pick(2) == 0 ? "async " : "";
    const std::string slice =
        fmt::format("[({0} + {1} * i) % 12:({0} + {1} * i) % 12 + {2}]", start, slide, length);
    switch (mode) {
      case Mode::kRead:
        if (pick(3) == 0)
          return {fmt::format("{}get(w[i:i + 1] @ {}, y[2 * i:2 * i + 1])", async, peer), count};
        return {fmt::format("v = get(w{} @ {})", slice, peer), count};
      case Mode::kAdd: return {fmt::format("{0}put(x{1}, w{1} @ {2}, add)", async, slice, peer), count};
      case Mode::kWriteApart:
        if (pick(2) == 0) return {fmt::format("if rank == {} {{ put(x, w @ 0) }}", pick(kPhasedRanks)), 1};
        return {fmt::format("{}put(x[0:2], w[8 * rank + i:8 * rank + i + 5:4] @ 0)", async), 1 + count % 4};
      case Mode::kWriteLocally: return {fmt::format("x[i:24:{}] = i", is_flawed() ? 3 : 12), count};
    }
    return {};
  }

  std::string repeated(const Accesses& accesses) {
    const char* const keyword = has_agents_ && pick(3) != 0 ? "parallel" : "for";
    return fmt::format("{} i in 0..{} {{ {} }}\n", keyword, accesses.count, accesses.statement);
  }

  // Each agent makes its access, and the last does a `quiet` once it knows that all have.
  std::string flushed_by_one_agent(const Accesses& accesses, int phase) {
    const int missing = is_flawed() ? 1 : 0;
    const bool counted = pick(3) != 0;
    const std::string tell = counted ? fmt::format("signal(issued[{}] @ rank, add 1)", phase) : "sync";
    const std::string learn =
        counted ? fmt::format("wait(issued[{}] >= {} * (launch + 1) - {}); ", phase, accesses.count, missing)
                : "";
    return fmt::format("parallel i in 0..{0} {{\n{1}\n{2}\nif i == {0} - 1 {{ {3}quiet }}\n}}\n",
                       accesses.count, accesses.statement, tell, learn);
  }

  // In dataflow order, `quiet` is what puts the statements around it in order.
  std::string meeting(int phase, bool flushed) {
    const bool flawed = is_flawed();
    const std::string before = flushed ? "" : flawed ? "if rank != 1 { quiet }; " : "quiet; ";
    const std::string after = dataflow_ ? "; quiet\n" : "\n";
    const std::string number = fmt::format("({} * launch + {})", phases_, phase + 1);
    switch (style_) {
      case 0: return flawed ? "" : in_team_ ? "barrier(team)\n" : "barrier\n";
      case 1:
        return fmt::format("{}signal(total @ all, add 1); wait(total >= {} * ranks){}", before, number,
                           after);
      case 2:
        return fmt::format("{}signal(each[me] @ all, add 1); wait(each >= {}){}", before, number, after);
      default:
        return fmt::format("{0}signal(each[me] @ all, set {1}); quiet; wait(each >= {1}){2}", before, number,
                           after);
    }
  }

  std::mt19937 random_;
  bool dataflow_ = pick(3) == 0;
  bool has_agents_ = !dataflow_ && pick(3) != 0;
  bool in_team_ = pick(3) == 0;
  int launches_ = pick(3) == 0 ? 2 : 1;
  int phases_ = (4 + pick(4)) / launches_;
  int style_ = pick(4);
};

TEST(Phases, HaveTheRacesThatHoldingBackEachEventShows) {
  constexpr int kPrograms = 200;
  std::map<std::string, std::array<int, 2>> sound_and_faulty;
  for (int seed = 0; seed < kPrograms; ++seed) {
    PhasedProgram program(seed);
    const std::string text = program.text();
    SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, text));
    const Traced run = run_text(text, kPhasedRanks);
    const std::vector<Finding> findings = findings_of(run.program, run.traces);
    const judge::Faults simulated = judge::hold_back_each_event(run.program, run.traces);
    ASSERT_EQ(disagreement(findings, simulated), "") << to_text(simulated) << "\n" << to_text(findings);
    ASSERT_EQ(to_text(findings_of(run.program, run.traces, 2)), to_text(findings));
    ASSERT_TRUE(has_only_true_links(run.program, run.traces, kPhasedRanks));
    for (const std::string& feature : program.features())
      ++sound_and_faulty[feature][simulated.any() ? 1 : 0];
  }
  EXPECT_EQ(sound_and_faulty.size(), 5);
  for (const auto& [feature, counts] : sound_and_faulty) {
    EXPECT_GE(counts[0], kPrograms / 25) << feature;
    EXPECT_GE(counts[1], kPrograms / 25) << feature;
  }
}

}  // namespace
}  // namespace flowverify::check
