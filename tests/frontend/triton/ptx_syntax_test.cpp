#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "frontend/triton/read/ptx.h"

namespace flowverify::triton::ptx {
namespace {

using ::testing::ElementsAre;

Operand last_ptx_operand(const std::string& text) {
  const Parsed parsed = parse(text);
  EXPECT_EQ(parsed.error, std::nullopt) << text;
  return parsed.instructions.at(0).operands.back();
}

TEST(PtxSyntax, ReadsALoopWithoutItsDeclarations) {
  const Parsed parsed = parse(R"({
      .reg .pred %done<2>;  // a comment; with a semicolon
      .reg.b32 seen, spare;
      .pragma "nounroll";
    again${:uid}: /* and
      another */ ld.acquire.sys.L1::no_allocate .b32 seen, [${1}];
      @!%done0 bra again${:uid};
      { @$2 membar.sys; }
    })");
  ASSERT_EQ(parsed.error, std::nullopt);
  ASSERT_EQ(parsed.instructions.size(), 4);
  const Instruction& load = parsed.instructions[1];
  const Instruction& branch = parsed.instructions[2];
  EXPECT_EQ(parsed.instructions[0].opcode, "");
  EXPECT_EQ(load.opcode, "ld");
  EXPECT_THAT(load.qualifiers, ElementsAre("acquire", "sys", "L1::no_allocate", "b32"));
  EXPECT_THAT(load.operands.at(1).atoms, ElementsAre(Atom("$1")));
  EXPECT_EQ(branch.guard, "%done0");
  EXPECT_TRUE(branch.guard_is_negated);
  EXPECT_THAT(branch.operands.at(0).atoms, ElementsAre(Atom(parsed.instructions[0].label)));
  EXPECT_EQ(parsed.instructions[3].guard, "$2");
  EXPECT_FALSE(parsed.instructions[3].guard_is_negated);
  EXPECT_TRUE(parsed.instructions[3].operands.empty());
}

TEST(PtxSyntax, ReadsNamesAndNumbers) {
  const std::pair<std::string, Atom> cases[] = {{"mov.u32 $0, %%tid.x;", "%tid.x"},
                                                {"mov.u32 $0, ${12:r}", "$12"},
                                                {"mov.u32 $0, 0x1eU;", 30},
                                                {"mov.u32 $0, 010;", 8},
                                                {"mov.u32 $0, 0b101;", 5},
                                                {"mov.s32 $0, -7;", -7},
                                                {"mov.u64 $0, 0xFFFFFFFFFFFFFFFF;", -1},
                                                {"mov.b32 $0, 0fBF800000;", int64_t{0xBF800000}},
                                                {"mov.f32 $0, -1.0;", int64_t{0xBF800000}},
                                                {"mov.f32 $0, 5e-1;", 0x3F000000},
                                                {"mov.f32 $0, 0d3FF0000000000000;", 0x3F800000},
                                                {"mov.f64 $0, 1.0;", 0x3FF0000000000000}};
  for (const auto& [text, atom] : cases) EXPECT_THAT(last_ptx_operand(text).atoms, ElementsAre(atom)) << text;
}

TEST(PtxSyntax, ReadsAddressesAndVectors) {
  const std::pair<std::string, int64_t> cases[] = {
      {"[$1]", 0}, {"[ $1 + 0x10 ]", 16}, {"[$1+-4]", -4}, {"[$1-4]", -4}, {"[$1+4+8]", 12}};
  for (const auto& [text, offset] : cases) {
    const Operand address = last_ptx_operand("ld.b32 $0, " + text + ";");
    EXPECT_EQ(address.kind, Operand::Kind::kAddress);
    EXPECT_THAT(address.atoms, ElementsAre(Atom("$1")));
    EXPECT_EQ(address.offset, offset) << text;
  }
  const Operand vector = last_ptx_operand("st.v4.b32 [$0], {$1,_, 3, %r};");
  EXPECT_EQ(vector.kind, Operand::Kind::kVector);
  EXPECT_THAT(vector.atoms, ElementsAre(Atom("$1"), Atom("_"), Atom(3), Atom("%r")));
}

TEST(PtxSyntax, ErrorsQuoteWhatCannotBeRead) {
  const std::pair<std::string, std::string> cases[] = {
      {"bar.sync 0; ld.b32 $0, [$1;", "expected `]` in `ld.b32 $0, [$1`"},
      {"mov.b32 $0, 1\nmov.b32 $1, 2;", "expected `;` in `mov.b32 $0, 1`"},
      {"mov.b32 $0, ;", "expected an operand in `mov.b32 $0, `"},
      {"mov.b32 $0, 09;", "the number 09 cannot be read in `mov.b32 $0, 09`"},
      {"mov.b16 $0, 1.5;", "the number 1.5 cannot be read in `mov.b16 $0, 1.5`"},
      {"ld..b32 $0;", "an opcode or a qualifier is missing in `ld..b32 $0`"},
      {"{ exit;", "a `{` is not closed in `{ exit;`"},
      {"}", "there is nothing to close in `}`"},
      {"/* a", "a comment does not end: `/* a`"},
      {".loc 1 2 3\ntrap;", "the directive is not known in `.loc 1 2 3`"},
      {"{a: exit;} {a: exit;}", "the label is defined twice in `a: exit`"},
      {".reg .b32 r; { .reg .b32 r; }", "r is declared twice in `.reg .b32 r`"}};
  for (const auto& [text, error] : cases) {
    EXPECT_EQ(parse(text).error, error);
    EXPECT_TRUE(parse(text).instructions.empty());
  }
  EXPECT_EQ(parse("{ .reg .b32 r; } { .reg .b32 r; }").error, std::nullopt);
}

}  // namespace
}  // namespace flowverify::triton::ptx
