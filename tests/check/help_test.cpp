// Every piece of help is followed, word for word, in the kernel's text. The finding must then be gone, with
// no deadlock and no other error in its place. FLOWVERIFY_PROGRAMS says how many programs each test tries.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <random>
#include <regex>
#include <set>
#include <sstream>

#include "generator.h"
#include "harness.h"
#include "source_editor.h"
#include "words/generator.h"

namespace flowverify::check {
namespace {

uint32_t programs_to_help(uint32_t otherwise) {
  const char* const value = std::getenv("FLOWVERIFY_PROGRAMS");
  return value != nullptr ? std::stoul(value) : otherwise;
}

bool is_an_error(const Finding& finding) { return severity_of(finding.kind) == Severity::kError; }

// The kind, and the lines and calls of the two sites at fault, by their old numbers.
std::string identity_of(const Finding& finding, const std::function<int(int)>& old_line) {
  std::vector<std::vector<int>> places;
  for (const Site& site : std::span(finding.sites).first(std::min<size_t>(finding.sites.size(), 2))) {
    places.push_back({old_line(site.line)});
    if (!site.calls.empty())
      places.back().push_back(old_line(std::stoi(site.calls.substr(site.calls.find(':') + 1))));
  }
  std::ranges::sort(places);
  std::string identity(name_of(finding.kind));
  // Two lines can be at fault both for their scope and for their order.
  if (finding.message.ends_with("only device scope")) identity += " of scope";
  for (const std::vector<int>& place : places) identity += fmt::format(" {}", fmt::join(place, "<"));
  return identity;
}

class HelpCensus {
 public:
  void follow_all_help(const std::string& text, int ranks) {
    const std::vector<Finding> findings = helped_findings(text, ranks);
    for (const Finding& finding : findings) {
      errors_ += is_an_error(finding) ? 1 : 0;
      if (finding.kind == FindingKind::kDeadlock) {
        EXPECT_FALSE(finding.diagram.edges.empty()) << text;
      }
      for (const std::string& note : finding.notes) {
        if (!note.starts_with("help:")) continue;
        SCOPED_TRACE(fmt::format("on {} ranks:\n{}{}", ranks, text, to_text({&finding, 1})));
        EXPECT_NO_THROW(follow(text, ranks, findings, finding, note));
        ++helped_;
      }
    }
  }

  // Giving no help at all would pass too, so each test says what it must have seen.
  void expect_to_have_seen(const std::vector<std::string>& edits) {
    fmt::print("{} of {} errors had help:", helped_, errors_);
    for (const auto& [edit, count] : edits_) fmt::print(" {} {},", count, edit);
    fmt::print("\n");
    for (const std::string& edit : edits) EXPECT_GT(edits_[edit], 0) << edit;
  }

 private:
  void follow(const std::string& text, int ranks, std::span<const Finding> before, const Finding& finding,
              const std::string& help) {
    const judge::EditedSource edited = judge::follow_help(text, help);
    for (const std::string& edit : edited.done) ++edits_[edit];
    const Searched after = search_text(edited.text, ranks);
    SCOPED_TRACE(fmt::format("after the help:\n{}{}", edited.text, to_text(after.findings)));
    EXPECT_FALSE(has(after.findings, FindingKind::kDeadlock));
    EXPECT_LT(std::ranges::count_if(after.findings, is_an_error), std::ranges::count_if(before, is_an_error));
    const std::string mended = identity_of(finding, [](int line) { return line; });
    for (const Finding& left : after.findings)
      EXPECT_NE(identity_of(left, [&](int line) { return edited.old_lines.at(line); }), mended);
  }

  int errors_ = 0;
  int helped_ = 0;
  std::map<std::string, int> edits_;
};

// All ranks run the same lines of these, as in real kernels and unlike in the generators' programs.
constexpr std::array kSoundKernels{R"(launches 2
kernel ring() {
  window inbox: f32[2, 4] = 0
  counter arrived
  counter freed
  for round in 0..2 {
    wait(freed >= 2 * launch + round)
    async put(zeros(f32[4]), inbox[0] @ (rank + 1) % ranks)
    fence
    signal(arrived @ (rank + 1) % ranks, add 1)
    wait(arrived >= 2 * launch + round + 1)
    got = inbox[0] + 1
    signal(freed @ (rank + ranks - 1) % ranks, add 1)
  }
})",
                                   R"(launches 2
fn meet(flags, value) {
  signal(flags[rank] @ all, set value)
  wait(flags == value)
}
kernel pull() {
  window own: f32[4] = 0
  counter start[ranks]
  counter end[ranks]
  got = zeros(f32[ranks, 4])
  own[:] = 1
  meet(start, launch + 1)
  for peer in 0..ranks {
    async get(own @ peer, got[peer])
  }
  quiet
  total = got + 1
  meet(end, launch + 1)
})",
                                   R"(launches 2
kernel blocks() {
  window inbox: f32[2, 4] = 0
  counter arrived
  staged = zeros(f32[2, 4])
  parallel block in 0..2 {
    staged[block] = 1
    sync
    put(staged[1 - block], inbox[block] @ (rank + 1) % ranks)
    signal(arrived @ (rank + 1) % ranks, add 1)
  }
  wait(arrived >= 2 * launch + 2)
  got = inbox + 1
  barrier
})",
                                   R"(kernel flags() {
  window inbox: f32[3, ranks, 4] = 0
  counter flag[ranks]
  for round in 0..3 {
    for peer in 0..ranks {
      put(zeros(f32[4]), inbox[round, rank] @ peer)
      signal(flag[rank] @ peer, set round + 1)
      fence
    }
    for peer in 0..ranks {
      wait(flag[peer] >= round + 1)
      got = inbox[round, peer] + 1
    }
  }
})"};

// Drops, swaps, guards or weakens one statement.
std::string with_a_slip(const std::string& text, std::mt19937& random) {
  static const std::regex kStep(
      R"(\s+(async |put|signal|wait|fence|quiet|sync|barrier|meet|got = inbox|own\[).*)");
  static const std::vector<std::pair<std::regex, std::string>> kSlips{
      {std::regex(R"((2 \* )?launch \+ )"), ""},
      {std::regex(R"(round \+ )"), ""},
      {std::regex(">="), "=="},
      {std::regex(R"(^(\s+)put)"), "$1async put"},
      {std::regex(R"(\+ 2\))"), "+ 1)"},
      {std::regex(R"(^\s+(signal|sync|barrier).*)"), "if rank > 0 {\n$&\n}"},
      {std::regex(R"(\(end)"), "(start"}};
  std::vector<std::string> lines;
  std::vector<size_t> steps;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line); lines.push_back(line)) {
    if (std::regex_match(line, kStep)) steps.push_back(lines.size());
  }
  while (true) {
    const size_t at = steps[random() % steps.size()];
    const size_t slip = random() % (kSlips.size() + 2);
    const std::string old = lines[at];
    if (slip < kSlips.size()) {
      lines[at] = std::regex_replace(old, kSlips[slip].first, kSlips[slip].second);
    } else if (slip == kSlips.size()) {
      lines[at].clear();
    } else if (std::ranges::count(steps, at + 1) > 0) {
      std::swap(lines[at], lines[at + 1]);
    }
    if (lines[at] != old) return fmt::format("{}\n", fmt::join(lines, "\n"));
  }
}

TEST(Help, MendsKernelsWithASlipOrTwo) {
  HelpCensus census;
  std::set<std::string> tried;
  for (uint32_t seed = 0; seed < programs_to_help(160); ++seed) {
    std::mt19937 random(seed);
    std::string text = with_a_slip(kSoundKernels[seed % kSoundKernels.size()], random);
    if (random() % 3 == 0) text = with_a_slip(text, random);
    if (tried.insert(text).second) census.follow_all_help(text, 2 + static_cast<int>(random() % 2));
  }
  census.expect_to_have_seen(
      {"put fence", "put quiet", "put barrier", "move above", "move below", "add to value", "at least"});
}

TEST(Help, MendsGeneratedProtocols) {
  HelpCensus census;
  for (uint32_t seed = 0; seed < programs_to_help(300); ++seed) {
    judge::Protocol protocol = judge::generate(seed).protocol;
    census.follow_all_help(judge::write_out(protocol), static_cast<int>(protocol.ranks.size()));
  }
  census.expect_to_have_seen({"put fence", "put quiet", "depend", "move above", "move below"});
}

TEST(Help, MendsGeneratedProgramsWithAtomicsAndPolls) {
  HelpCensus census;
  for (uint32_t seed = 0; seed < programs_to_help(200); ++seed) {
    word_judge::Program program = word_judge::generate(seed).program;
    census.follow_all_help(word_judge::write_out(program), static_cast<int>(program.ranks.size()));
  }
  census.expect_to_have_seen({"order", "scope", "put memory_fence", "put sync"});
}

TEST(Help, HasSoundKernelsToStartFrom) {
  for (const char* text : kSoundKernels) EXPECT_FALSE(has_error(search_text(text, 3).findings)) << text;
}

}  // namespace
}  // namespace flowverify::check
