#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "report/diff.h"
#include "report/escape.h"
#include "report/terminal.h"
#include "report/writers.h"

namespace flowverify::report {
namespace {

using results::Judged;
using results::Verdict;
using testing::HasSubstr;
using testing::Not;

Judged race(const std::string& message, int second_line = 1) {
  return {{FindingKind::kRace, message, {{0, "k.fv", 2, "peer = 1"}, {1, "k.fv", second_line}}, {"a note"}}};
}

results::Case case_with(std::vector<std::vector<Judged>> findings_by_stage) {
  results::Case made{.name = "k", .ranks = 2, .verdict = Verdict::kFail, .command = "flowverify-dist k.fv"};
  made.sources = {{"k.fv", "  put(x, w @ 0)\r\n\ty = w\r\n"}};
  for (std::vector<Judged>& findings : findings_by_stage) {
    const std::string name = "s" + std::to_string(made.stages.size());
    if (made.first_bad_stage.empty() && !findings.empty()) made.first_bad_stage = name;
    made.stages.push_back({.name = name,
                           .verdict = findings.empty() ? Verdict::kPass : Verdict::kFail,
                           .findings = std::move(findings)});
  }
  return made;
}

std::string annotations_of(const results::Case& finished) {
  return github_annotations(finished, [](const std::string& file) { return "kernels/" + file; });
}

TEST(Terminal, APassIsOneLine) {
  const results::Case passed{.name = "ring", .ranks = 8, .seconds = 0.25, .stages = {{"a"}, {"b"}}};
  EXPECT_EQ(case_text(passed, Colour::kOff), "PASS  ring  (8 ranks, 2 stages, 0.25 s)\n");
  EXPECT_THAT(case_text(passed, Colour::kOn), HasSubstr("\x1b[1;32mPASS\x1b[0m"));
}

TEST(Terminal, ShowsACauseOnceThoughLaterStagesRewordIt) {
  const results::Case failed = case_with({{}, {race("on w")}, {race("on w")}, {race("on a tile of w")}});
  EXPECT_EQ(case_text(failed, Colour::kOff), R"(FAIL  k  (2 ranks, 4 stages, 0.00 s)

error[race]: on w
  --> k.fv:2   rank 0, peer = 1   y = w
  --> k.fv:1   rank 1             put(x, w @ 0)
  a note
  in stage s1 and 2 later stages

first bad stage: s1

to reproduce: flowverify-dist k.fv

)");
}

TEST(Terminal, KeepsDifferentCausesApart) {
  const results::Case failed = case_with({{race("on v"), race("on w")}, {race("on w"), race("on v", 2)}});
  std::vector<std::vector<int>> stages;
  for (const Cause& cause : causes_of(failed)) stages.push_back(cause.stages);
  EXPECT_EQ(stages, (std::vector<std::vector<int>>{{0}, {0, 1}, {1}}));
}

TEST(Terminal, FollowsACauseThroughStagesThatAreOtherFiles) {
  results::Case failed = case_with({{race("on w")}, {race("on w", 7)}, {race("on a tile", 7)}});
  for (const int stage : {1, 2}) failed.stages[stage].findings[0].finding.sites[0].file = "tiled.fv";
  ASSERT_EQ(causes_of(failed).size(), 1);
  EXPECT_THAT(causes_of(failed)[0].stages, testing::ElementsAre(0, 1, 2));
}

TEST(Terminal, ListsAWaivedFindingWithItsReason) {
  Judged waived = race("on w");
  waived.standing = Judged::Standing::kWaived;
  waived.reason = "known";
  const results::Case passed = case_with({{waived}});
  EXPECT_THAT(case_text(passed, Colour::kOff), HasSubstr("waived[race]: on w"));
  EXPECT_THAT(case_text(passed, Colour::kOff), HasSubstr("  waived: known\n"));
  EXPECT_THAT(annotations_of(passed), testing::StartsWith("::notice file=kernels/k.fv,line=2,"));
}

TEST(Terminal, UsersTextSteersNeitherATerminalNorARunner) {
  results::Case failed = case_with({{race("\x1b[2J\n::error::x ##[error]")}});
  failed.stages[0].findings[0].finding.notes = {" ::stop-commands::x"};
  const std::string text = case_text(failed, Colour::kOff);
  EXPECT_THAT(text, HasSubstr(R"(error[race]: \x1b[2J\n::error::x #\x23[error])"));
  EXPECT_THAT(text, HasSubstr(R"( \x3a:stop-commands::x)"));
}

results::Case unchecked_case(const std::string& reason) {
  results::Case made = case_with({{}});
  made.verdict = Verdict::kUnchecked;
  made.stages[0].why_unchecked = reason;
  if (!reason.empty()) made.stages[0].verdict = Verdict::kUnchecked;
  return made;
}

TEST(Annotations, SayWhyAStageIsUnchecked) {
  EXPECT_EQ(annotations_of(unchecked_case("no golden")),
            "::error file=kernels/k.fv,title=unchecked%3A k::no golden\n");
}

TEST(Annotations, MakeAnUnsupportedFindingOneError) {
  results::Case stopped = unchecked_case("");
  stopped.stages[0].findings = {
      {{FindingKind::kUnsupported, "a lock", {{0, "k.fv", 2}}}, Severity::kUnchecked}};
  EXPECT_EQ(annotations_of(stopped),
            "::error file=kernels/k.fv,line=2,title=unchecked%3A unsupported in k::a lock\n");
}

TEST(Annotations, SayWhyACaseIsUncheckedThoughItsStagesPass) {
  results::Case alone = unchecked_case("");
  alone.notes = {"it fell to one rank"};
  EXPECT_THAT(annotations_of(alone),
              HasSubstr("::error file=kernels/k.fv,title=unchecked%3A k::it fell to one rank\n"));
}

TEST(Annotations, PutAPlaceOutsideTheRepositoryInTheMessage) {
  EXPECT_EQ(github_annotations(case_with({{race("on w", 2)}}), [](const std::string&) { return ""; }),
            "::error title=race in k::on w%0Aa note%0Aat k.fv:2\n");
}

TEST(Junit, AnUncheckedStageIsAnErrorWithItsReasonInTheBody) {
  const std::string report = junit_report({.cases = {unchecked_case("y < golden")}});
  EXPECT_THAT(report, HasSubstr(R"(errors="1" skipped="0")"));
  EXPECT_THAT(report,
              HasSubstr(R"(<error message="y &lt; golden" type="unchecked">unchecked: y &lt; golden)"));
}

TEST(Junit, AnUncheckedCaseIsAnErrorThoughItsStagesPass) {
  results::Case alone = unchecked_case("");
  alone.notes = {"it fell to one rank"};
  EXPECT_THAT(
      junit_report({.cases = {alone}}),
      testing::ContainsRegex("<error message=\"it fell to one rank\".*it fell to one rank.*</error>"));
}

TEST(Annotations, EscapeTheirPropertiesAndMessages) {
  results::Case failed = case_with({{race("100%\r", 2)}});
  failed.name = "a,b:c\n";
  EXPECT_EQ(annotations_of(failed),
            "::error file=kernels/k.fv,line=2,title=race in a%2Cb%3Ac%0A::100%25\\r%0Aa note\n");
}

TEST(Junit, FailsACaseThatMissesWhatItExpects) {
  results::Case failed = case_with({{}});
  failed.notes = {"expected a race"};
  EXPECT_THAT(junit_report({.cases = {failed}}), HasSubstr(R"(<failure message="expected a race")"));
}

TEST(Junit, AStageThatFindsWhatItExpectsAndIsThenStoppedIsAnError) {
  results::Case stopped = case_with({{race("on w")}});
  stopped.verdict = Verdict::kUnchecked;
  stopped.stages[0].findings[0].standing = Judged::Standing::kExpected;
  stopped.stages[0].findings.push_back({{FindingKind::kUnsupported, "past the limit"}, Severity::kUnchecked});
  EXPECT_THAT(junit_report({.cases = {stopped}}),
              HasSubstr(R"(<error message="past the limit" type="unsupported">)"));
}

TEST(Junit, PassesACaseThatFindsWhatItExpects) {
  results::Case passed = case_with({{race("on w")}});
  passed.verdict = Verdict::kPass;
  passed.stages[0].findings[0].standing = Judged::Standing::kExpected;
  EXPECT_THAT(junit_report({.cases = {passed}}), Not(HasSubstr("<failure")));
}

TEST(Escape, SpellsOutWhatIsNotText) {
  EXPECT_EQ(printable("全\t\xff\xc0\xaf\xed\xa0\x80\xe5\x85"), R"(全\t\xff\xc0\xaf\xed\xa0\x80\xe5\x85)");
  EXPECT_EQ(printable("\u009b\u2028\uffff"), R"(\u009b\u2028\uffff)");
  EXPECT_EQ(markup_text("<a b=\"&\">\x01\n"), "&lt;a b=&quot;&amp;&quot;&gt;\\x01\n");
  EXPECT_EQ(json_string("\"\\\n"), R"("\"\\\\n")");
  EXPECT_EQ(shortened("全部全部", 4), "全部...");
}

TEST(Escape, NoCsvFieldIsAFormula) {
  EXPECT_EQ(csv_text("plain"), "plain");
  EXPECT_EQ(csv_text("=1+1"), "'=1+1");
  EXPECT_EQ(csv_text("\t@x"), "'\t@x");
  EXPECT_EQ(csv_text("-a,\"b\"\n"), "\"'-a,\"\"b\"\"\n\"");
}

std::string side_of(const std::vector<DiffLine>& diff, DiffLine::Change without) {
  std::string text;
  for (const DiffLine& line : diff) {
    if (line.change != without) text += std::string(line.text) + '\n';
  }
  return text;
}

std::string diff_text(std::string_view before, std::string_view after, int context) {
  std::string text;
  for (const DiffLine& line : diff_listings(before, after, context)) {
    text += static_cast<char>(line.change) + std::string(line.text);
  }
  return text;
}

TEST(Diff, ShowsOnlyWhatIsNearAChange) {
  EXPECT_EQ(diff_text("a\nb\nc\nd\ne\nf\ng\n", "a\nB\nc\nd\ne\nf\n", 1), " a-b+B c@ f-g");
}

TEST(Diff, IgnoresCommentsAndRenumberingButNotASwap) {
  const std::string before = "t1 = x gives $1  # at a.fv:1\nt2 = y\nz = t1 - t2 after $1\n";
  EXPECT_EQ(diff_text(before, "t2 = x gives $5    # at b.fv:1\nt3 = y\nz = t2 - t3 after $5\n", 0), "");
  EXPECT_EQ(diff_text(before, "t2 = x gives $5\nt3 = y\nz = t3 - t2 after $5\n", 0),
            "-z = t1 - t2 after $1+z = t3 - t2 after $5");
}

TEST(Diff, HoldsBothTexts) {
  std::mt19937 random(1);
  const auto random_lines = [&] {
    std::string text;
    for (auto lines = random() % 30; lines > 0; --lines) text += std::to_string(random() % 20) + '\n';
    return text;
  };
  for (int trial = 0; trial < 300; ++trial) {
    const std::string before = random_lines();
    const std::string after = random_lines();
    const std::vector<DiffLine> diff = diff_listings(before, after, 100);
    EXPECT_EQ(side_of(diff, DiffLine::Change::kAdded), before);
    EXPECT_EQ(side_of(diff, DiffLine::Change::kRemoved), after);
  }
}

TEST(Html, StaysSmallFor64RanksBy40StagesOfEverything) {
  constexpr int kRanks = 64;
  std::vector<std::vector<Judged>> findings(40);
  for (int line = 0; line < 400; ++line) findings[line % 40].push_back(race(std::string(300, '<'), line));
  results::Case large = case_with(findings);
  large.ranks = kRanks;
  int64_t serial = 1'000'000;
  for (results::Stage& stage : large.stages) {
    for (int link = 0; link < kRanks * kRanks; ++link)
      stage.traffic.push_back({link / kRanks, link % kRanks, ++serial, 1, 1});
    stage.operations.assign(600, {.opcode = "ADD", .text = std::string(200, 'x')});
  }
  const std::string page = html_report({.cases = {large}}, load_cost_model(""));
  EXPECT_LT(page.size(), 5'000'000);
  EXPECT_THAT(page.substr(page.rfind(R"("name":"s39")"), 400), HasSubstr(R"("detail")"));
}

}  // namespace
}  // namespace flowverify::report
