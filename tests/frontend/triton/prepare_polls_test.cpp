#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "frontend/triton/short_mlir.h"

namespace flowverify::triton::short_mlir {
namespace {

using ::testing::ElementsAre;

std::string reduction_by(std::string_view combiner, std::string_view result, std::string_view input,
                         int axis = 0) {
  return fmt::format(
      "{} = tt.reduce {} | axis = {} {{\n^b %x:i32 %y:i32\n%z:i32 = arith.{} %x %y\ntt.reduce.return "
      "%z\n}}\n",
      result, input, axis, combiner);
}

// Defines %waits as whether any of the four bools is true.
std::string any_lane_of(const std::string& bools) {
  return "%wide:4xi32 = arith.extui " + bools + "\n" + reduction_by("maxsi", "%most:i32", "%wide") +
         "%waits:i1 = arith.cmpi %most %zero | predicate = 1\n";
}

// `test` defines %waits from %v.
Kernel loop_over(std::string_view operands, std::string_view test, std::string_view type = "4xi32") {
  return prepared(fmt::format(R"(
      %first:{2} = tt.load {0} | isVolatile = true, operandSegmentSizes = array<i32: 1, 1, 1>
      %last:{2} = scf.while %first {{
        ^b %v:{2}
        {1}
        scf.condition %waits %v
      }} {{
        ^b %old:{2}
        %again:{2} = tt.load {0} | isVolatile = true, operandSegmentSizes = array<i32: 1, 1, 1>
        scf.yield %again
      }}
      x.use %last)",
                              operands, test, type));
}

// Such as "until != 7", or "loop" if there is no poll.
std::string poll_meaning(const Kernel& kernel) {
  if (all_named(kernel, kPoll).empty()) return "loop";
  const mlir::Operation& poll = only(kernel, kPoll);
  const bool is_argument = poll.operands[0] == kernel.body[0].arguments[3];
  return fmt::format(
      "until {} {}", poll.number("equal") == 1 ? "==" : "!=",
      is_argument ? "n"
                  : std::to_string(definition_of(kernel, poll.operands[0]).number("value").value_or(0)));
}

const std::string kIsSeven = "%hit:4xi1 = arith.cmpi %v %sevens | predicate = 0\n";
const std::string kIsNotSeven = "%hit:4xi1 = arith.cmpi %sevens %v | predicate = 1\n";

TEST(PreparePolls, KeepTheLoadsOperandsAttributesAndPlace) {
  const Kernel kernel = loop_over("%ps %mask %zeros", kIsSeven + any_lane_of("%hit"));
  ASSERT_EQ(outline(kernel), "poll use");
  const mlir::Operation& poll = only(kernel, kPoll);
  EXPECT_EQ(poll_meaning(kernel), "until != 7");
  ASSERT_EQ(poll.operands.size(), 4);
  EXPECT_EQ(poll.operands[1], kernel.body[0].arguments[5]);
  EXPECT_EQ(poll.operands[2], kernel.body[0].arguments[6]);
  EXPECT_THAT(poll.attributes.at("operandSegmentSizes").numbers, ElementsAre(1, 1, 1));
  EXPECT_THAT(lines_of(kernel.places, poll.place), ElementsAre(16));
  EXPECT_EQ(only(kernel, "x.use").operands, poll.results);
}

TEST(PreparePolls, LanesThatAreMaskedOffMustNotKeepTheLoopGoing) {
  const auto meaning = [](std::string_view operands, const std::string& test) {
    return poll_meaning(loop_over(operands, test));
  };
  const auto under = [](const std::string& mask) {
    return "%both:4xi1 = arith.andi " + mask + " %hit\n" + any_lane_of("%both");
  };
  EXPECT_EQ(meaning("%ps %mask %sevens", kIsSeven + any_lane_of("%hit")), "loop");
  EXPECT_EQ(meaning("%ps %mask", kIsSeven + any_lane_of("%hit")), "loop");
  EXPECT_EQ(meaning("%ps %mask", kIsSeven + under("%mask")), "until != 7");
  EXPECT_EQ(meaning("%ps %mask %zeros", kIsSeven + under("%mask2")), "loop");
  EXPECT_EQ(meaning("%ps", kIsSeven + under("%mask")), "loop");
  EXPECT_EQ(meaning("%ps %mask %sevens", kIsNotSeven + any_lane_of("%hit")), "until == 7");
  EXPECT_EQ(meaning("%ps %mask %zeros", kIsNotSeven + any_lane_of("%hit")), "loop");
}

TEST(PreparePolls, TheMaskMustMeetItsOwnLanes) {
  const auto after_reshape = [](const std::string& attributes) {
    return poll_meaning(loop_over("%ps %mask", kIsSeven + "%moved:4xi1 = tt.reshape %hit | " + attributes +
                                                   "\n%both:4xi1 = arith.andi %mask %moved\n" +
                                                   any_lane_of("%both")));
  };
  EXPECT_EQ(after_reshape(""), "until != 7");
  EXPECT_EQ(after_reshape("allow_reorder"), "loop");
}

TEST(PreparePolls, TheSentinelMayBeAScalar) {
  const std::string differs = "%hit:4xi1 = arith.cmpi %v %want | predicate = 1\n" + any_lane_of("%hit");
  EXPECT_EQ(poll_meaning(loop_over("%ps", "%want:4xi32 = tt.splat %n\n" + differs)), "until == n");
  EXPECT_EQ(poll_meaning(loop_over("%ps", "%want:4xi32 = tt.make_range\n" + differs)), "loop");
  EXPECT_EQ(poll_meaning(loop_over(
                "%ps", reduction_by("maxsi", "%top:i32", "%v") + "%want:4xi32 = tt.splat %top\n" + differs)),
            "loop");
}

TEST(PreparePolls, ReductionsMayGoAxisByAxis) {
  const auto by = [](std::string_view inner, std::string_view outer) {
    return poll_meaning(
        loop_over("%ps", kIsSeven + "%wide:4xi32 = arith.extui %hit\n%square:2x2xi32 = tt.reshape %wide\n" +
                             reduction_by(inner, "%rows:2xi32", "%square", 1) +
                             reduction_by(outer, "%all:i32", "%rows") +
                             "%waits:i1 = arith.cmpi %all %zero | predicate = 8"));
  };
  EXPECT_EQ(by("addi", "addi"), "until != 7");
  EXPECT_EQ(by("addi", "maxui"), "until != 7");
  EXPECT_EQ(by("minsi", "addi"), "loop");
  EXPECT_EQ(by("xori", "ori"), "loop");
}

TEST(PreparePolls, CompareBits) {
  const auto meaning = [](const std::string& type, const std::string& cast, const std::string& to,
                          const std::string& sentinel) {
    const std::string test = fmt::format(
        "%w:4x{0} = {1} %v\n%s:4x{0} = arith.constant | value = dense<{2}> : tensor<4x{0}>\n%hit:4xi1 = "
        "{3}\n",
        to, cast, sentinel,
        to[0] == 'f' ? "arith.cmpf %w %s | predicate = 1" : "arith.cmpi %w %s | predicate = 0");
    return poll_meaning(loop_over("%ps", test + any_lane_of("%hit"), "4x" + type));
  };
  EXPECT_EQ(meaning("bf16", "tt.bitcast", "i16", "0x8000"), "until != -32768");
  EXPECT_EQ(meaning("i16", "arith.extui", "i32", "32768"), "until != -32768");
  EXPECT_EQ(meaning("i16", "arith.extsi", "i32", "32768"), "loop");
  EXPECT_EQ(meaning("i32", "arith.trunci", "i16", "7"), "loop");
  EXPECT_EQ(meaning("f32", "tt.bitcast", "f32", "1.0"), "until != 1065353216");
  EXPECT_EQ(meaning("bf16", "arith.extf", "f32", "1.0"), "until != 16256");
  EXPECT_EQ(meaning("bf16", "arith.extf", "f32", "1.001"), "loop");
  EXPECT_EQ(meaning("f32", "tt.bitcast", "f32", "-0.0"), "loop");
  EXPECT_EQ(meaning("f32", "tt.bitcast", "f32", "0x7FC00000"), "loop");
}

// `compare(reduce(where(gate(v == 7), if_true, if_false)), bound)`, with each part picked at random.
struct RandomLoopTest {
  static constexpr std::array kCombiners = {"addi",  "minsi", "maxsi", "minui",
                                            "maxui", "andi",  "ori",   "xori"};
  static constexpr std::array kGates = {"", "andi", "ori", "xori"};
  static constexpr std::array kNumbers = {0, 0, 0, 1, 1, 1, -1, 2, 4, 1 << 30, INT32_MIN};
  int is_negated, gate, other, combiner, predicate;  // `other` is absent, 0 or 7
  int32_t if_true, if_false, bound;

  explicit RandomLoopTest(std::mt19937& random)
      : is_negated(random() % 2),
        gate(random() % 4),
        other(random() % 3),
        combiner(random() % 8),
        predicate(random() % 10),
        if_true(kNumbers[random() % kNumbers.size()]),
        if_false(kNumbers[random() % kNumbers.size()]),
        bound(kNumbers[random() % kNumbers.size()]) {}

  std::string text() const {
    return (is_negated != 0 ? kIsNotSeven : kIsSeven) +
           (gate == 0 ? "%gated:4xi1 = arith.bitcast %hit"
                      : fmt::format("%gated:4xi1 = arith.{} %hit %mask", kGates[gate])) +
           fmt::format(R"(
             %yes:4xi32 = arith.constant | value = dense<{}> : tensor<4xi32>
             %no:4xi32 = arith.constant | value = dense<{}> : tensor<4xi32>
             %bound:i32 = arith.constant | value = {} : i32
             %each:4xi32 = arith.select %gated %yes %no
             {}%waits:i1 = arith.cmpi %all %bound | predicate = {})",
                       if_true, if_false, bound, reduction_by(kCombiners[combiner], "%all:i32", "%each"),
                       predicate);
  }

  // Each bit stands for a lane.
  bool goes_on(unsigned mask, unsigned sevens) const {
    const unsigned hit = is_negated != 0 ? ~sevens : sevens;
    const unsigned gated = std::array{hit, hit & mask, hit | mask, hit ^ mask}[gate];
    uint32_t a = (gated & 1) != 0 ? if_true : if_false;
    for (int lane = 1; lane < 4; ++lane) {
      const uint32_t b = (gated >> lane & 1) != 0 ? if_true : if_false;
      const bool is_less = static_cast<int32_t>(a) < static_cast<int32_t>(b);
      a = std::array{a + b,          is_less ? a : b, is_less ? b : a, std::min(a, b),
                     std::max(a, b), a & b,           a | b,           a ^ b}[combiner];
    }
    const auto s = static_cast<int32_t>(a);
    const auto u = static_cast<uint32_t>(bound);
    return std::array{a == u,     a != u,  (s < bound), s <= bound, (s > bound),
                      s >= bound, (a < u), a <= u,      (a > u),    a >= u}[predicate];
  }

  bool is_poll(bool until_equal) const {
    for (unsigned state = 0; state < 256; ++state) {
      const unsigned mask = state & 15;
      const unsigned sevens = state >> 4;
      if (other != 0 && (sevens & ~mask) != (other == 2 ? ~mask & 15 : 0)) continue;
      if (goes_on(mask, sevens) != ((mask & (until_equal ? ~sevens : sevens)) != 0)) return false;
    }
    return true;
  }
};

TEST(PreparePolls, AgreeWithRunningTheTestOnEveryStateOfTheLanes) {
  std::mt19937 random(1);
  int polls = 0;
  int missed = 0;
  for (int round = 0; round < 10'000; ++round) {
    const RandomLoopTest test(random);
    const std::string exact = test.is_poll(false) ? "until != 7" : test.is_poll(true) ? "until == 7" : "loop";
    if (exact == "loop" && round % 16 != 0) continue;  // most are plain loops, and a sample of them is enough
    const std::string operands = std::array{"%ps %mask", "%ps %mask %zeros", "%ps %mask %sevens"}[test.other];
    const std::string found = poll_meaning(loop_over(operands, test.text()));
    if (found != "loop") {
      ASSERT_EQ(found, exact) << operands << "\n" << test.text();
    }
    if (exact != "loop") ++(found == exact ? polls : missed);
  }
  EXPECT_GT(polls, 100);
  EXPECT_LT(missed, polls / 2);
}

}  // namespace
}  // namespace flowverify::triton::short_mlir
