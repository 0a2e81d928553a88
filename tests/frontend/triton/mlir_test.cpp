#include "frontend/triton/read/mlir.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "frontend/triton/read/mlir_budget.h"
#include "frontend/triton/short_mlir.h"

namespace flowverify::triton::mlir {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// The body starts on line 2.
std::string in_function(const std::string& body) { return "\"tt.func\"() ({\n" + body + "\n}) : () -> ()\n"; }
std::string with_type(const std::string& type) { return in_function("%0 = \"x\"() : () -> (" + type + ")"); }
std::string with_attribute(const std::string& text) {
  return in_function("\"x\"() {a = " + text + "} : () -> ()");
}
std::string with_location(const std::string& text) {
  return in_function("\"x\"() : () -> () loc(" + text + ")");
}

const Operation& first_of(const Module& module) {
  return module.functions.at(0).regions.at(0).at(0).operations.at(0);
}
Type read_type(const std::string& text, const std::string& aliases = "") {
  return parse_module(aliases + with_type(text), "k.mlir").types.at(0);
}
Attribute read_attribute(const std::string& text, const std::string& aliases = "") {
  return first_of(parse_module(with_attribute(text) + aliases, "k.mlir")).attributes.at("a");
}
std::vector<int> read_lines(const std::string& text, const std::string& aliases = "") {
  const Module module = parse_module(with_location(text) + aliases, "k.mlir");
  return short_mlir::lines_of(module.places, first_of(module).place);
}

std::string mlir_error(const std::string& text) {
  try {
    parse_module(text, "k.mlir");
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

std::string times(int count, const std::string& text) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

const std::string kTwoFunctions = R"(#first = loc("a.py":3:4)
"builtin.module"() ({
  "tt.func"() <{sym_name = "f", function_type = (i32) -> ()}> ({
  ^bb0(%n: i32 loc("n"(#first))):
    %pair:2, %last = "x.three"(%n) <{inner = 1 : i32}> {"outer.one", b} : (i32) -> (i32, f32, i1) loc(#later)
    "cf.br"(%pair#1)[^last] : (f32) -> ()  // a comment
  ^middle:
    "x.use"(%late, %x) : (i64, f32) -> ()
  ^last(%x: f32):
    %late = "x.two"() ({
      %0 = "x.a"(%pair) : (i32) -> i8
    }, {
      %0 = "x.b"() : () -> i16
      "x.use"(%0) : (i16) -> ()
    }, {
    }) : () -> i64
    "cf.br"()[^middle] : () -> ()
  }) : () -> ()
  "tt.func"() ({
  ^bb0(%n: f64):
  }) : () -> ()
}) {"ttg.num-warps" = 4 : i32} : () -> ()
#later = loc("b.py":9:1)
)";

void expect_two_functions(const Module& module) {
  ASSERT_EQ(module.functions.size(), 2);
  const Region& body = module.functions[0].regions.at(0);
  ASSERT_EQ(body.size(), 3);
  const Operation& three = body[0].operations.at(0);
  const Operation& two = body[2].operations.at(0);
  EXPECT_EQ(three.operands, body[0].arguments);
  EXPECT_EQ(three.number("inner"), 1);
  EXPECT_EQ(three.attributes.at("outer.one"), Attribute());
  EXPECT_EQ(module.places.at(three.place).file, "b.py");
  EXPECT_EQ(module.places.at(three.place).line, 9);
  EXPECT_THAT(body[0].operations.at(1).operands, ElementsAre(three.results.at(1)));
  EXPECT_THAT(body[0].operations.at(1).successors, ElementsAre(2));
  EXPECT_THAT(body[2].operations.at(1).successors, ElementsAre(1));
  EXPECT_THAT(body[1].operations.at(0).operands, ElementsAre(two.results.at(0), body[2].arguments.at(0)));
  const std::vector<Operation>& second = two.regions.at(1).at(0).operations;
  EXPECT_EQ(second.at(1).operands, second.at(0).results);
  EXPECT_THAT(two.regions.at(2), IsEmpty());
  EXPECT_EQ(module.types.at(module.functions[1].regions[0].at(0).arguments.at(0)).element, DType::kF64);
}

TEST(MlirReader, ResolvesValuesBlocksAndAliases) {
  expect_two_functions(parse_module(kTwoFunctions, "k.mlir"));
}

TEST(MlirReader, IgnoresAByteOrderMarkAndCarriageReturns) {
  std::string text = "\xEF\xBB\xBF";
  for (const char c : kTwoFunctions) text += c == '\n' ? "\r\n" : std::string(1, c);
  expect_two_functions(parse_module(text, "k.mlir"));
  EXPECT_EQ(mlir_error("\xEF\xBB\xBF  ?"), mlir_error("  ?"));
}

TEST(MlirReader, RefusesEveryTruncation) {
  for (size_t size = kTwoFunctions.find("builtin"); size + 1 < kTwoFunctions.size(); ++size) {
    const std::string start = kTwoFunctions.substr(0, size);
    EXPECT_THAT(mlir_error(start), ::testing::StartsWith("k.mlir:")) << size;
  }
}

TEST(MlirReader, ReadsTypes) {
  using Kind = Type::Kind;
  const std::pair<std::string, Type> cases[] = {
      {"i1", {Kind::kNumber, DType::kBool}},
      {"index", {Kind::kNumber, DType::kI64}},
      {"ui8", {Kind::kNumber, DType::kI8}},
      {"f8E4M3FN", {Kind::kNumber, DType::kE4M3}},
      {"f8E5M2", {Kind::kNumber, DType::kE5M2}},
      {"f8E8M0FNU", {Kind::kNumber, DType::kE8M0}},
      {"tensor<4x8xbf16, #ttg.slice<{dim = 1, parent = #b}>>", {Kind::kNumber, DType::kBF16, {4, 8}}},
      {"!tt.ptr<f16, 1>", {Kind::kPointer, DType::kF16}},
      {"!tt.ptr<!tt.ptr<f16>>", {Kind::kPointer, DType::kI64}},
      {"tensor<2x!tt.ptr<i8>>", {Kind::kPointer, DType::kI8, {2}}},
      {"!tt.tensordesc<2x4xui8, #s>", {Kind::kDescriptor, DType::kU8, {2, 4}}},
      {"!tt.tensordesc<tensor<2x4xsi32>>", {Kind::kDescriptor, DType::kI32, {2, 4}}},
      {"!tt.ptr<tensor<2x4xf32>>", {Kind::kBlockPointer, DType::kF32, {2, 4}}},
      {"tensor<2x2x2x2x1x2x2x2x2xi8>", {Kind::kNumber, DType::kI8, {256}, "", {2, 2, 2, 2, 1, 2, 2, 2, 2}}},
      {"!ttg.memdesc<3x8xf32, #s, #m, mutable, 3x16>", {Kind::kShared, DType::kF32, {3, 8}}}};
  for (const auto& [text, type] : cases) EXPECT_EQ(read_type(text), type) << text;
  EXPECT_EQ(read_type("tensor<2x!p>", "!p = !tt.ptr<f64>\n"), (Type{Kind::kPointer, DType::kF64, {2}}));
  for (const std::string text :
       {"f8E4M3FNUZ", "tensor<4xf8E5M2FNUZ>", "!tt.ptr<f8E5M2FNUZ>", "i128", "!ttg.async.token",
        "!tt.ptr<tensor<1x1x1x1x1x1x1x1x1xf32>>", "!tt.tensordesc<1x1x1x1x1x1x1x1x1xf32>", "tensor<?xf32>",
        "tensor<0xf32>", "vector<2xi8>", "(i32) -> (i1, i1)", "!x.y<\">\", (i1) -> i1>"})
    EXPECT_EQ(read_type(text), Type{.text = text});
}

TEST(MlirReader, ReadsNumbers) {
  const std::pair<std::string, std::vector<int64_t>> cases[] = {
      {"true", {1}},
      {"-1 : i1", {1}},
      {"7", {7}},
      {"255 : i8", {-1}},
      {"-9223372036854775808 : i64", {INT64_MIN}},
      {"1.5e+00 : f32", {0x3FC00000}},
      {"-0.000000e+00 : bf16", {0x8000}},
      {"1.000000e-01 : f16", {0x2E66}},
      {"4.480000e+02 : f8E4M3FN", {0x7E}},
      {"4.940660e-324 : f64", {1}},
      {"0xFF800000 : f32", {0xFF800000}},
      {"1.0 : f8E4M3FNUZ", {}},
      {"array<i32: 1, -2>", {1, -2}},
      {"array<i32>", {}},
      {"[1 : i32, 2 : i32]", {1, 2}},
      {"[{a = 1}, 2]", {}},
      {"dense<-3> : tensor<4x4xi16>", {-3}},
      {"dense<0x7FC0> : tensor<4xbf16>", {0x7FC0}},
      {"dense<[[true, false], [false, true]]> : tensor<2x2xi1>", {1, 0, 0, 1}},
      {"dense<\"0x0100FEFF\"> : tensor<2xi16>", {1, -2}},
      {"dense<\"0x0000803F\"> : tensor<8xf32>", {0x3F800000}},
      {"dense<\"0x05\"> : tensor<3xi1>", {1, 0, 1}},
      {"dense<\"0x010001\"> : tensor<3xi1>", {1, 0, 1}}};
  for (const auto& [text, numbers] : cases) EXPECT_EQ(read_attribute(text), (Attribute{numbers, text}));
}

TEST(MlirReader, ReadsTexts) {
  EXPECT_EQ(read_attribute(R"("a\0A\22\\\t//b")").text, "a\n\"\\\t//b");
  EXPECT_EQ(read_attribute("@a.b__c").text, "a.b__c");
  EXPECT_EQ(read_attribute(R"x(@"a(1,)")x").text, "a(1,)");
  EXPECT_EQ(read_attribute("unit").text, "");
  EXPECT_EQ(read_attribute("#tt.propagate_nan<none>").text, "#tt.propagate_nan<none>");
  EXPECT_EQ(read_attribute("affine_map<(d0) -> (d0)>").text, "affine_map<(d0) -> (d0)>");
  EXPECT_EQ(read_attribute("#a", "#a = #b\n#b = #ttg.shared_memory").text, "#ttg.shared_memory");
}

TEST(MlirReader, ReadsLocations) {
  EXPECT_THAT(read_lines("unknown"), IsEmpty());
  EXPECT_THAT(read_lines(R"("name")"), IsEmpty());
  EXPECT_THAT(read_lines(R"("name"("a":4:1 to :9))"), ElementsAre(4));
  EXPECT_THAT(read_lines(R"("a":4:1 to 6:2)"), ElementsAre(4));
  EXPECT_THAT(read_lines(R"(fused<"why">[unknown, "a":5:1, "a":6:1])"), ElementsAre(5));
  EXPECT_THAT(read_lines(R"(callsite(unknown at "a":2:1))"), ElementsAre(2));
  EXPECT_THAT(read_lines(R"(callsite(#inner at callsite("a":3:1 at #inner)))",
                         R"(#inner = loc(callsite("a":1:1 at "a":2:1)))"),
              ElementsAre(1, 2, 3, 1, 2));
}

TEST(MlirReader, ErrorsGiveThePlaceAndTheCause) {
  const std::string define = "%a = \"x\"() : () -> i32\n";
  const std::pair<std::string, std::string> cases[] = {
      {"", "1:1: expected an operation, but the file ends"},
      {"module {}",
       "1:1: expected an operation in MLIR's generic form, with its name in quotes, but found `module`"},
      {in_function("\"x\"(%a) : (i32) -> ()"), "2:5: %a is not defined"},
      {in_function("%a = \"x\"(%a) : (i32) -> i32"), "2:10: %a is used where it is not defined"},
      {in_function(define + define), "3:1: %a is defined twice"},
      {in_function(define + "\"x\"(%a#1) : (i32) -> ()"), "3:5: %a has no result #1"},
      {in_function(define + "\"x\"(%a) : (i64) -> ()"),
       "3:5: %a is used with another type than it is defined with"},
      {in_function(define + "\"x\"(%a) : () -> ()"), "3:11: x has 1 operands, but its type has 0"},
      {in_function("%a:2 = \"x\"() : () -> i1"), "2:16: x has 2 results, but its type has 1"},
      {in_function("\"x\"()[^b] : () -> ()"), "2:7: ^b is not a block of this region"},
      {in_function("^b:\n^b:"), "3:1: this block is defined twice"},
      {with_attribute("\"a"), "2:12: this string does not end on its line"},
      {with_attribute("\"\\q\""), "2:13: a string has an unknown escape"},
      {with_attribute("1, a = 2"), "2:15: the attribute a is given twice"},
      {with_attribute("256 : i8"), "2:12: 256 is not a value of i8"},
      {with_attribute("dense<[1]> : tensor<2xi8>"), "2:18: this constant has 1 elements, but its type has 2"},
      {with_attribute("dense<\"0x010203\"> : tensor<2xi8>"),
       "2:18: this string is not 2 elements of i8 in hexadecimal"},
      {with_location("#a"), "2:22: the alias #a is not defined"},
      {"#a = loc(#a)", "1:10: the alias #a is defined by itself"},
      {"#a = 1\n#a = 2", "2:1: the alias #a is defined twice"}};
  for (const auto& [text, error] : cases) EXPECT_EQ(mlir_error(text), "k.mlir:" + error);
}

TEST(MlirReader, LimitsTypes) {
  EXPECT_EQ(read_type("tensor<" + times(8, "8x") + "i8>").shape.product(), kTypeElements);
  EXPECT_THAT(mlir_error(with_type("tensor<" + times(25, "1x") + "i8>")),
              HasSubstr("more than 24 dimensions"));
  EXPECT_THAT(mlir_error(with_type("tensor<16777217xi8>")), HasSubstr("more than 16777216 elements"));
  EXPECT_THAT(mlir_error(with_type("tensor<99999999999999999999xi8>")), HasSubstr("is too large"));
}

TEST(MlirReader, LimitsNesting) {
  const auto regions = [](int depth) { return times(depth, "\"x\"() ({") + times(depth, "}) : () -> ()"); };
  EXPECT_EQ(mlir_error(regions(200)), "no error");
  const int deep = 100'000;
  std::string aliases;
  for (int i = 0; i < 300; ++i) aliases += fmt::format("#a{} = #a{}\n", i, i + 1);
  for (const std::string& text :
       {regions(201), aliases, with_type(times(deep, "!tt.ptr<")), with_type(times(deep, "tensor<")),
        with_type(times(deep, "() -> !x.y<")), with_attribute(times(deep, "[")),
        with_attribute(times(deep, "{")), with_attribute("dense<" + times(deep, "[")),
        with_location(times(deep, "\"n\"("))})
    EXPECT_THAT(mlir_error(text), HasSubstr("nested more than 200 deep"));
}

TEST(MlirReader, LimitsSizes) {
  EXPECT_EQ(mlir_error(std::string(kFileBytes + 1, ' ')), "k.mlir: a file of IR may have at most 64 MiB");
  std::string blocks;
  for (int i = 0; i < kRegionBlocks; ++i) blocks += fmt::format("^b{}:\n", i);
  EXPECT_EQ(mlir_error(in_function(blocks)), "no error");
  EXPECT_THAT(mlir_error(in_function(blocks + "^last:")), HasSubstr("more than 4096 blocks"));
}

TEST(MlirReader, LimitsWhatAliasesGrowTo) {
  std::string doubling = "#a0 = loc(\"a\":1:1)\n";
  for (int i = 0; i < 40; ++i) doubling += fmt::format("#a{0} = loc(callsite(#a{1} at #a{1}))\n", i + 1, i);
  EXPECT_THAT(mlir_error(doubling), HasSubstr("a chain of more than 200 calls"));
  const std::string large = "#a = \"" + std::string(1 << 20, 'a') + "\"\n";
  EXPECT_THAT(mlir_error(large + with_attribute("[" + times(300, "#a, ") + "#a]")),
              HasSubstr("more than 256 MiB"));
}

}  // namespace
}  // namespace flowverify::triton::mlir
