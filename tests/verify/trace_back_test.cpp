#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/file.h"
#include "verify/harness.h"

namespace flowverify::verify {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

std::string shipped_kernel(const std::string& name) {
  return read_text(FLOWVERIFY_SOURCE_DIR "/configs/" + name + ".fv", 1 << 20);
}

int line_with(const std::string& text, const std::string& part) {
  EXPECT_THAT(text, HasSubstr(part));
  return 1 + static_cast<int>(std::count(text.begin(), text.begin() + text.find(part), '\n'));
}

class TraceBack : public InFolder {
 protected:
  struct Told {
    Finding finding;
    std::string notes;
    int astray = 0;  // the line, or 0 if none is singled out
  };

  Told told(const std::string& program, FindingKind kind = FindingKind::kMismatch, int ranks = 3,
            const std::string& keys = "", const Options& options = {}) const {
    const results::Case result = run(program, keys, options, ranks);
    EXPECT_EQ(result.input_error, "");
    for (const results::Judged& judged : result.stages.at(0).findings) {
      if (judged.finding.kind != kind) continue;
      Told told{judged.finding, fmt::format("{}\n", fmt::join(judged.finding.notes, "\n"))};
      for (const Diagram::Step& step : judged.finding.diagram.steps) {
        if (step.at_fault) told.astray = step.site.line;
      }
      return told;
    }
    ADD_FAILURE() << "no finding of the kind " << name_of(kind);
    return {};
  }

  // Plants a fault in a shipped kernel. It must go astray on the line that has `at`, or on none if that is
  // empty.
  std::string planted(const std::string& name, const std::string& old_part, const std::string& new_part,
                      const std::string& at, FindingKind kind = FindingKind::kMismatch) const {
    const std::string program = replaced(shipped_kernel(name), old_part, new_part);
    const Told result = told(program, kind);
    EXPECT_EQ(result.astray, at.empty() ? 0 : line_with(program, at)) << result.notes;
    return result.notes;
  }
};

const std::string kFarFromStore = R"(kernel sum3(in x: f32[8], out y: f32[8]) {
  window inbox: f32[3, 8]
  counter flag[3]
  acc = x
  if rank == 0 {
    put(acc, inbox[0] @ 1); signal(flag[0] @ 1, add 1)
    wait(flag[1] >= 1)
    acc = acc + inbox[1]
    put(acc, inbox[0] @ 2)   # FAULT
    signal(flag[0] @ 2, add 1)
    wait(flag[2] >= 1)
    acc = acc + inbox[2]
  } else {
    for p in 0..3 { if p != rank { put(acc, inbox[rank] @ p); signal(flag[rank] @ p, add 1) } }
    for p in 0..3 { if p != rank { wait(flag[p] >= 1); acc = acc + inbox[p] } }
  }
  y[:] = acc
}
reference { y[:] = all_reduce(x, sum) }
)";

TEST_F(TraceBack, EachCallOfAFunctionHasItsOwnHistory) {
  const results::Case result = run(R"(fn copy(to, from) { to[:] = from }
kernel k(out y: f32[4], out z: f32[4]) {
  window a: f32[4]
  window b: f32[4]
  copy(y, a)
  copy(z, b)
})");
  const std::vector<results::Judged>& findings = result.stages.at(0).findings;
  EXPECT_THAT(findings.at(0).finding.notes, testing::Contains(HasSubstr("nothing had written a[0]")));
  EXPECT_THAT(findings.at(1).finding.notes, testing::Contains(HasSubstr("nothing had written b[0]")));
}

TEST_F(TraceBack, ATermThatIsTakenAwayAgainIsNotCounted) {
  const auto told_of = [&](const std::string& sum) {
    return told("kernel k(in x: f32[8], out y: f32[8]) {\n y[:] = " + sum +
                "\n}\nreference { y[:] = x + 1 }");
  };
  const Told once = told_of("x + x - x");
  EXPECT_THAT(once.notes, AllOf(HasSubstr("it lacks 1, which"), Not(HasSubstr("counts"))));
  EXPECT_EQ(once.astray, 0);
  EXPECT_THAT(told_of("x + x + x - x + 1").notes, HasSubstr("twice instead of once\n"));
}

TEST_F(TraceBack, ARepeatedTermIsNotTakenForAMissingOneThatIsNearIt) {
  const Told result = told(R"(kernel k(in x: f32[1, 2048], in b: f32[2048, 1], out y: f32[1, 1]) {
  t = matmul(x, b)
  y[:] = t + t
}
reference { y[:] = all_reduce(matmul(x, b), sum) })",
                           FindingKind::kMismatch, 2);
  EXPECT_THAT(result.notes, HasSubstr("and 2046 more"));
}

TEST_F(TraceBack, APutFarFromTheStoreIsSingledOut) {
  const Told result = told(kFarFromStore);
  EXPECT_EQ(result.astray, line_with(kFarFromStore, "FAULT"));
  EXPECT_THAT(result.notes, ContainsRegex("it counts x\\[.\\] of rank 1 twice instead of once"));
  std::vector<std::pair<int, int>> steps;
  for (const Diagram::Step& step : result.finding.diagram.steps)
    steps.emplace_back(step.site.rank, step.site.line);
  EXPECT_EQ(steps, (std::vector<std::pair<int, int>>{{1, 14}, {0, 8}, {0, 9}, {2, 15}, {2, 15}, {2, 17}}));
  EXPECT_EQ(result.finding.sites.size(), 1) << "each site of a mismatch needs a waiver";
  EXPECT_EQ(told(kFarFromStore).notes, result.notes);
}

TEST_F(TraceBack, ItIsLeftOutWhereOnlyTheVerdictIsWanted) {
  EXPECT_THAT(told(kFarFromStore, FindingKind::kMismatch, 3, "", {.explains = false}).notes,
              Not(HasSubstr("traced")));
  const std::string waiver = "[[waiver]]\nkind = 'mismatch'\nat = 'k.fv:17'\nreason = 'known'\n";
  EXPECT_EQ(run(kFarFromStore, waiver, {.explains = false}).stages.at(0).findings.at(0).standing,
            results::Judged::Standing::kWaived);
}

TEST_F(TraceBack, TheValuesOfLargeTensorsAreFetchedByAnotherRun) {
  std::string large = replaced(kFarFromStore, "f32[3, 8]", "f32[3, 140000, 8]");
  large =
      replaced(replaced(large, "acc = x", "acc = x + zeros(f32[140000, 8])"), "y[:] = acc", "y[:] = acc[5]");
  const Told result = told(large);
  EXPECT_EQ(result.astray, line_with(large, "FAULT"));
  EXPECT_THAT(result.notes, Not(HasSubstr("?")));
}

TEST_F(TraceBack, ARingThatStopsAddingTooSoonOverwritesATerm) {
  EXPECT_THAT(planted("all_reduce_ring", "step < ranks - 1", "step < ranks - 2", "y[chunk] = inbox"),
              AllOf(HasSubstr("it lacks x["), HasSubstr("it overwrites x[")));
}

TEST_F(TraceBack, ARingThatAddsTooLongCountsATermTwice) {
  EXPECT_THAT(planted("all_reduce_ring", "step < ranks - 1", "step < ranks", "y[chunk] += inbox"),
              HasSubstr("twice"));
}

TEST_F(TraceBack, ACastThatLosesTooMuchIsNamed) {
  EXPECT_THAT(planted("all_reduce_ring", "put(y[(rank - step) % ranks],",
                      "put(y[(rank - step) % ranks].astype(bf16).astype(f32),", "astype"),
              AllOf(HasSubstr("the same terms as the reference"), HasSubstr("as bf16")));
}

TEST_F(TraceBack, ALongHistoryIsFolded) {
  const std::string program =
      replaced(shipped_kernel("all_reduce_ring"), "step < ranks - 1", "step < ranks - 2");
  const Told result = told(program, FindingKind::kMismatch, 12);
  EXPECT_THAT(result.notes, ContainsRegex("\\.\\.\\. [0-9]+ more steps on ranks"));
  EXPECT_EQ(result.astray, line_with(program, "y[chunk] = inbox"));
  EXPECT_LE(result.finding.notes.size(), 16);
}

TEST_F(TraceBack, FaultsInAMixtureOfExpertsAreFoundBehindItsProducts) {
  EXPECT_THAT(
      planted("moe", "y[t] += weight[t, k] * results", "y[t] = weight[t, k] * results", "y[t] = weight"),
      HasSubstr("it overwrites"));
  EXPECT_THAT(planted("moe", "slot[t, k] = sent[e]", "slot[t, k] = min(sent[e], 2)", "async put(x[t]"),
              HasSubstr("it overwrites x["));
  EXPECT_THAT(planted("moe", "put(relu(", "put(2 * relu(", "2 * relu"),
              HasSubstr("until this multiply it had the reference's value"));
  EXPECT_THAT(planted("moe", "put(relu(", "put(abs(", "put(abs("), HasSubstr("by relu at line"));
  EXPECT_THAT(planted("moe", "put(relu(", "put(sqrt(", "put(sqrt("), HasSubstr("the first NaN"));
}

TEST_F(TraceBack, WhereOnlyTheWrongDataIsKnownNoLineIsBlamed) {
  EXPECT_THAT(planted("moe", "n], w[i])", "n], w[0])", ""),
              ContainsRegex("it takes w\\[0, .* where the reference takes w\\[1, "));
  EXPECT_THAT(planted("moe", "put(relu(matmul(inbox[peer, i, :n], w[i]))",
                      "put(matmul(inbox[peer, i, :n], w[i])", ""),
              HasSubstr("but goes on to relu"));
  EXPECT_THAT(planted("moe", "inbox[peer, i, :n], w[i]", "inbox[peer, i, :n, :24], w[i, :24]", ""),
              ContainsRegex("it lacks x\\[[0-9]+, 24\\].* and 6 more"));
}

TEST_F(TraceBack, AWrongSumIsFoundBehindANorm) {
  EXPECT_THAT(planted("matmul_all_reduce_rmsnorm", "total[side] @ peer, add)", "total[side] @ peer)",
                      "total[side] @ peer)"),
              HasSubstr("it overwrites"));
}

// The kernel scales each term and the reference scales the sum, so no term of one is a term of the other.
TEST_F(TraceBack, SumsOfDifferentFormsGiveOnlyTheHistory) {
  const Told result = told(R"(launches 1
kernel mean(in x: f32[8], out y: f32[8]) {
  window total: f32[8] = 0
  for peer in 0..ranks { if rank != 1 { put(x * 0.25, total @ peer, add) } }
  barrier
  y[:] = total
}
reference { y[:] = all_reduce(x, sum) * 0.25 })");
  EXPECT_EQ(result.astray, 0);
  EXPECT_THAT(result.notes, AllOf(HasSubstr("traced back"), ContainsRegex("adds .* to total"),
                                  Not(HasSubstr("it lacks")), Not(HasSubstr("it takes"))));
}

TEST_F(TraceBack, AWrongConstantIsNamed) {
  const std::string program = replaced(kShift, "x + x", "3 * x");
  const Told result = told(program);
  EXPECT_EQ(result.astray, line_with(program, "3 * x"));
  EXPECT_THAT(result.notes, ContainsRegex("it uses 3 where the reference, at line [0-9]+, uses 2"));
}

TEST_F(TraceBack, ValuesThatAreRightElsewhereAreSaidToBe) {
  EXPECT_THAT(told(replaced(kShift, "(rank + 1) % ranks", "(rank + 2) % ranks")).notes,
              ContainsRegex("y\\[., 0:8\\] equals the golden of rank 2\n"));
  EXPECT_THAT(told(replaced(kShift, "y[:] = inbox", "y[:] = inbox; y[1] = inbox[3]")).notes,
              HasSubstr("y[1, 0:8] equals the golden of y[3, 0:8]\n"));
  EXPECT_THAT(told(replaced(kShift, "y[:] = inbox", "y[:] = inbox; y[2, 1:] = inbox[2, :7]")).notes,
              HasSubstr("y[2, 1:8] equals the golden of y[2, 0:7]\n"));
  const std::string stale =
      replaced(replaced(kShift, "launches 1", "launches 2"), "put(twice, inbox @ right)",
               "if launch == 0 { put(twice, inbox @ right) }");
  EXPECT_THAT(told(stale).notes, HasSubstr("equals the golden of launch 0\n"));
  EXPECT_THAT(told(replaced(kShift, "x + x", "x * x")).notes, Not(HasSubstr("equals the golden")));
}

TEST_F(TraceBack, ZerosAreNotSaidToBeAnotherRowsGolden) {
  EXPECT_THAT(
      told("kernel k(in x: f32[8], out y: f32[2, 8]) { y[:] = 0 }\nreference { y[0] = 0; y[1] = x }").notes,
      Not(HasSubstr("equals the golden")));
}

TEST_F(TraceBack, NeverWrittenDataIsFollowedThroughPutsAndGets) {
  const std::string program = R"(launches 1
kernel relay(in x: f32[8], out y: f32[8]) {
  window first: f32[8]
  window second: f32[8]
  put(x[:7], first[:7] @ (rank + 1) % ranks)
  barrier
  put(first * 2, second @ (rank + 1) % ranks)
  barrier
  get(y, second @ (rank + 1) % ranks)
}
reference { y[:] = 2 * all_gather(x)[(rank + ranks - 1) % ranks] })";
  const Told result = told(program, FindingKind::kUninitializedRead);
  EXPECT_EQ(result.astray, line_with(program, "first * 2"));
  EXPECT_THAT(result.notes, AllOf(HasSubstr("the nearest write is of first[0:7], by line 5 on rank 2"),
                                  HasSubstr("line 9 on rank 0: y[7] = second[7] on rank 1 (unwritten)"),
                                  HasSubstr("line 7 on rank 0: puts unwritten into second[7] on rank 1"),
                                  HasSubstr("nothing had written first[7] on rank 0")));
}

TEST_F(TraceBack, AWriteThatComesTooLateIsNamed) {
  const std::string program = replaced(kShift, "  put(twice", "  early = inbox + 0\n  barrier\n  put(twice");
  EXPECT_THAT(told(replaced(program, "y[:] = inbox", "y[:] = early"), FindingKind::kUninitializedRead).notes,
              HasSubstr("line 9 on rank 2 writes inbox[0, 0] on rank 0 only after it was read"));
}

TEST_F(TraceBack, ACountThatNobodySentIsFollowedFromItsScalar) {
  EXPECT_THAT(told(replaced(shipped_kernel("moe"), "0..ranks {\n    async put(sent",
                            "1..ranks {\n    async put(sent"),
                   FindingKind::kUninitializedRead)
                  .notes,
              AllOf(HasSubstr("nothing had written counts[0, 0] on rank 0"),
                    HasSubstr("on rank 1, counts[0, 0] is written by line")));
}

TEST_F(TraceBack, AnOutputThatOneRankLeavesOutNamesTheLineThatWritesItOnAnother) {
  EXPECT_THAT(told(replaced(kShift, "y[:] = inbox", "if rank != 1 { y[:] = inbox }")).notes,
              ContainsRegex("on rank 0, y.* is written by line 10 on rank 0"));
}

// Each of these moves x's elements about, so the history must end at the element that has the wrong value.
TEST_F(TraceBack, EveryWayOfMovingElementsIsFollowedToTheRightOne) {
  for (const std::string moved :
       {"transpose(x)", "transpose(x.reshape(2, 2, 4), axes=[1, 2, 0]).reshape(4, 4)",
        "concatenate(x[2:], x[:2])", "interleave(x[:, 2:], x[:, :2])", "repeat(x[2:], 2, axis=0)",
        "take(x, order, axis=1)", "take_along_axis(x, order.reshape(4, 1), axis=1)", "x[3]",
        "where(x > 0, x[1], transpose(x))", "index_put(x, x[::2], order[:2])",
        "index_add(zeros(f32[4, 4]), order, x, axis=1)",
        "put_along_axis(x, order.reshape(4, 1), x[:, 1:2], axis=1)", "triu(transpose(x))",
        "bitcast(bitcast(transpose(x), u8), f32)"}) {
    const Told result = told(fmt::format("kernel k(in x: f32[4, 4], out y: f32[4, 4]) {{ {0}; y[:] = {1} }}\n"
                                         "reference {{ {0}; y[:] = 0.001 * {1} }}",
                                         "order = 3 - arange(4)", moved),
                             FindingKind::kMismatch, 1);
    const std::string& message = result.finding.message;
    const double got = std::stod(message.substr(message.find(" is ") + 4));
    EXPECT_THAT(result.notes,
                HasSubstr(fmt::format("of rank 0 is {:.6g}\n", static_cast<double>(static_cast<float>(got)))))
        << moved;
  }
}

}  // namespace
}  // namespace flowverify::verify
