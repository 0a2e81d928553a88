// The search for races where it takes its shortcuts: strided boxes, prefixes, and many lines on one buffer.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "check/order/orders.h"
#include "check/rules/race_candidates.h"
#include "comparison.h"
#include "harness.h"
#include "hold_back.h"

namespace flowverify::check {
namespace {

std::string kernel_around(const std::string& body) {
  return "kernel k(in x: f32[1]) {\nwindow w: f32[4096] = 0; window m: f32[12, 12] = 0; counter c; counter "
         "d\n"
         "p = (rank + 1) % ranks\n" +
         body + "}";
}

// Each `#` in a step is its number.
std::string unrolled(const std::string& step, int steps) {
  std::string text;
  for (int i = 0; i < steps; ++i) {
    for (const char letter : step) text += letter == '#' ? std::to_string(i) : std::string(1, letter);
    text += '\n';
  }
  return text;
}

// Runs of alike lines and loops, with too little order between them.
std::string crowded_program(unsigned seed) {
  std::mt19937 random(seed);
  const std::vector<std::string> boxes{"m",         "m[#]",        "m[:, #]",       "m[:# + 1]",
                                       "m[#:, 3:]", "m[#::3]",     "m[1::2, #::4]", "m[# % 2::2, #]",
                                       "m[#, #:]",  "m[5, :# + 1]"};
  const std::vector<std::string> accesses{"put(z$, m$ @ 0)",      "async put(z$, m$ @ 0)",
                                          "put(z$, m$ @ 0, add)", "v = get(m$ @ 0)",
                                          "v = get(m$ @ 0)",      "async put(z$, m$ @ 0); quiet"};
  std::string body = "z = zeros(f32[12, 12])\n";
  int meetings = 0;
  for (int run = 0; run < 7; ++run) {
    const std::string box = boxes[random() % boxes.size()].substr(1);
    std::string step;
    for (const char letter : accesses[random() % accesses.size()])
      step += letter == '$' ? box : std::string(1, letter);
    const int steps = 4 + static_cast<int>(random() % 9);
    const auto form = random() % 4;
    if (form < 2) std::ranges::replace(step, '#', 'i');
    body += fmt::format("if rank == {} {{\n", random() % 2);
    body += form < 2 ? fmt::format("{} i in 0..{} {{ {} }}\n", form == 0 ? "for" : "parallel", steps, step)
                     : unrolled(step, steps);
    body += "}\n";
    if (random() % 4 == 0) body += fmt::format("signal(c @ p, add 1); wait(c >= {})\n", ++meetings);
  }
  return kernel_around(body);
}

TEST(RaceSearch, LeavesOutOnlyPairsOfALineThatRacesWidely) {
  int with_pairs_left_out = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    const std::string text = crowded_program(seed);
    SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, text));
    const Traced run = run_text(text, 2);
    const judge::LinePairs truth = judge::hold_back_each_event(run.program, run.traces).races;
    const std::vector<Finding> findings = findings_of(run.program, run.traces);
    ASSERT_EQ(to_text(findings_of(run.program, run.traces, 2)), to_text(findings));
    const judge::LinePairs found = racing_lines(findings);
    ASSERT_TRUE(std::ranges::includes(truth, found));

    std::set<int> racing;
    std::set<int> wide;
    for (const Cause& cause : analyse(run.program, run.traces, {}).causes) {
      for (const RacingPair& pair : cause.races.pairs) {
        for (const RacingPair::Side& side : pair.sides) {
          racing.insert(side.line.line);
          if (side.races_widely != 0) wide.insert(side.line.line);
        }
      }
    }
    for (const auto& [a, b] : truth) {
      ASSERT_TRUE(racing.contains(a) && racing.contains(b)) << a << " " << b;
      ASSERT_TRUE(found.contains({a, b}) || wide.contains(a) || wide.contains(b)) << a << " " << b;
    }
    with_pairs_left_out += found != truth ? 1 : 0;
  }
  EXPECT_GE(with_pairs_left_out, 4);
}

std::vector<Finding> merged_findings(const std::string& body) {
  const Traced run = run_text(kernel_around(body), 2);
  return analyse(run.program, run.traces);
}

TEST(RaceGroups, OneMistakeOnManyLinesIsOneFinding) {
  for (const std::string step : {"put(x, w[:1] @ p)\nv = w[0] + 1", "async put(x, w[:1] @ p)\nv = w[0] + 1",
                                 "put(x, w[#:# + 1] @ p)\nv = w[#] + 1"}) {
    const std::vector<Finding> findings = merged_findings(unrolled(step, 40));
    ASSERT_EQ(findings.size(), 1) << step;
    EXPECT_THAT(findings[0].notes, testing::Contains("the same on 80 lines in all: 4-83")) << step;
    EXPECT_EQ(findings[0].sites.size(), 2);
    for (const Site& site : findings[0].sites) EXPECT_LE(site.line, 5) << step;
  }
}

TEST(RaceGroups, OtherMistakesStayApart) {
  const std::string many = unrolled("put(x, w[:1] @ p)\nv = w[0] + 1", 20);
  EXPECT_EQ(merged_findings(many + "put(x, w[1:2] @ p)\nv = w[1] + 1\n").size(), 2);
  EXPECT_EQ(merged_findings(many + unrolled("put(x, m[0, :1] @ p)\nv = m + 1", 20)).size(), 2);
  EXPECT_EQ(merged_findings(unrolled("put(x, w[#:# + 1] @ p)\nv = w[#] + 1", 20) + "put(x, w[99:100] @ 0)\n")
                .size(),
            2);
  EXPECT_EQ(merged_findings(unrolled("put(x, w[:1] @ p)\nv = w[0] + 1", 4)).size(), kMostPairsApart);
}

TEST(RaceGroups, HelpMustMendAllTheLines) {
  const auto helps = [](const std::string& body) {
    const std::vector<Finding> findings = helped_findings(kernel_around(body), 2);
    EXPECT_EQ(findings.size(), 1);
    return to_text(findings).find("help:") != std::string::npos;
  };
  EXPECT_TRUE(helps(unrolled("put(x, w[#:# + 1] @ p)", 20) + unrolled("v = w + 1", 20)));
  EXPECT_FALSE(helps(unrolled("put(x, w[#:# + 1] @ p)\nv = w[#] + 1", 20)));
}

TEST(RaceSearch, FindsEachAmbiguousPollOfUnrolledCode) {
  const std::string steps = unrolled("put(z, w[:1] @ p)\nv = poll(w[:1] != 0)", 30);
  std::set<int> lines;
  for (const Finding& finding : merged_findings("z = x + 1\n" + steps)) {
    if (finding.kind == FindingKind::kAmbiguousWait) lines.insert(finding.sites.at(0).line);
  }
  for (int step = 0; step < 30; ++step) EXPECT_TRUE(lines.contains(6 + 2 * step)) << step;

  // A poll that is ambiguous still races with a get.
  const std::string beside =
      "parallel i in 0..2 { if i == 0 {\nv = poll(w[:1] != 0)\n} else {\nget(w[1:2] @ p, w[:1]) } }\n";
  const Traced run = run_text(kernel_around("z = x + 1; w[1] = 1; barrier\n" + steps + beside), 2);
  EXPECT_TRUE(racing_lines(findings_of(run.program, run.traces)).contains({66, 68}));
}

// Counts the subtrees and touches that the search looks at, since it asks `looks` about each.
class CountingJudge final : public RaceJudge {
 public:
  explicit CountingJudge(Order& order) : order_(order) {}

  bool is_excused(const Touch& a, const Touch& b) const override {
    return rivals_[origin(a)].contains(origin(b));
  }
  Looks looks(const Cluster&, const Touch& later, trace::Access::Mode) const override {
    ++count;
    return rivals_[origin(later)].size() > 2 ? Looks::kAtBlameless : Looks::kAtAll;
  }
  bool is_at_fault(const Cluster&, const Touch& touch) const override {
    return !rivals_[origin(touch)].empty();
  }
  bool report_if_unordered(const Cluster&, const Touch& earlier, const Touch& later) override {
    if (order_.happens_before(earlier.node, later.node)) return false;
    rivals_[origin(earlier)].insert(origin(later));
    rivals_[origin(later)].insert(origin(earlier));
    return true;
  }

  mutable int64_t count = 0;

 private:
  int64_t origin(const Touch& touch) const { return touch.line * 2 + order_.graph().rank(touch.node); }

  Order& order_;
  mutable std::map<int64_t, std::set<int64_t>> rivals_;
};

int64_t looks_for(const std::string& body) {
  const Traced run = run_text(kernel_around(body), 2);
  const EventGraph graph(run.traces);
  Orders orders(run.program, graph, {});
  std::vector<Touch> touches;
  for (const trace::Trace& trace : run.traces) {
    for (const trace::Access& access : trace.accesses) {
      if (access.memory.owner != 0 || run.program.buffers[access.memory.buffer].name != "w") continue;
      const ir::Statement& statement = run.program.statements[trace.events[access.event].statement];
      touches.push_back(
          {graph.node({trace.rank, access.event}), access.mode, trace.box(access), statement.where.line});
    }
  }
  sort_touches(touches, &Touch::node);
  CountingJudge judge(orders.weak());
  try_race_candidates(run.program, orders.weak(), {{}, touches}, judge);
  return judge.count;
}

TEST(RaceSearch, LooksAtLittleMoreForEachTouchOfALongerRun) {
  // Each `#` is the step, and each `$` their number.
  const std::vector<std::vector<std::string>> kernels{
      {"async put(x[0], w[#] @ p); v = w[:# + 1] + 1"},
      {"put(x[0], w[#] @ p); signal(c @ p, add 1); wait(c >= # + 1); v = w[:# + 1] + 1"},
      {"w[#:$] = 1", "v = get(w[#] @ p)"},
      {"w[#:4 * $:$] = 1", "barrier; v = get(w[#:4 * $:$] @ p)"},
      {"put(x[0], w[0] @ p)", "v = w[0] + 1"},
      {"async put(x[0], w[0] @ p); quiet; v = w[0] + 1"},
  };
  for (const std::vector<std::string>& phases : kernels) {
    for (const bool is_unrolled : {false, true}) {
      const auto looks = [&](int steps) {
        std::string body;
        for (std::string step : phases) {
          while (step.find('$') != std::string::npos) step.replace(step.find('$'), 1, std::to_string(steps));
          if (!is_unrolled) std::ranges::replace(step, '#', 'i');
          body += is_unrolled ? unrolled(step, steps) : fmt::format("for i in 0..{} {{ {} }}\n", steps, step);
        }
        return looks_for(body);
      };
      EXPECT_LT(looks(400), 7 * looks(100)) << phases[0] << (is_unrolled ? ", unrolled" : "");
    }
  }
}

}  // namespace
}  // namespace flowverify::check
