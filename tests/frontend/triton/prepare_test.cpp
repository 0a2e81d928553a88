#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "frontend/triton/short_mlir.h"

namespace flowverify::triton::short_mlir {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string private_function(std::string_view name, std::string_view body) {
  return fmt::format("tt.func | sym_name = \"{}\", sym_visibility = \"private\" {{\n{}\n}}\n", name, body);
}

std::string prepare_error(std::string_view body, std::string_view functions = "") {
  try {
    prepared(body, functions);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

TEST(PrepareCalls, AreInlinedWithFreshValuesAndTheirCallers) {
  const Kernel kernel = prepared(R"(
      %a:i32 = tt.call %n | callee = @outer
      %b:i32 = tt.call %a | callee = @outer
      tt.store %p %b)",
                                 private_function("outer", R"(^b %x:i32
      %y:i32 = tt.call %x | callee = @twice
      tt.return %y)") + private_function("twice", R"(^b %x:i32
      %y:i32 = arith.addi %x %x
      tt.return %y
      ^unreachable
      %z:i32 = ub.poison
      tt.return %z)"));
  ASSERT_EQ(outline(kernel), "addi addi store");
  const auto sums = all_named(kernel, "arith.addi");
  EXPECT_THAT(lines_of(kernel.places, sums[0]->place), ElementsAre(107, 102, 1));
  EXPECT_THAT(lines_of(kernel.places, sums[1]->place), ElementsAre(107, 102, 2));
  EXPECT_EQ(sums[1]->operands[0], sums[0]->results[0]);
  EXPECT_EQ(only(kernel, "tt.store").operands[1], sums[1]->results[0]);
}

TEST(PrepareCalls, KeepSeveralBlocksAsABodyInOrder) {
  const std::string pick = private_function("pick", R"(^entry %f:i1 %x:i32
      cf.cond_br %f ^early ^middle
      ^last %y:i32
      tt.return %y
      ^middle
      %z:i32 = arith.muli %x %x
      cf.br %z ^last
      ^early
      tt.return %x)");
  const std::string call = "%a:i32 = tt.call %c %n | callee = @pick\n";
  const Kernel kernel = prepared(call + "tt.store %p %a", pick);
  EXPECT_EQ(outline(kernel), "body{cond_br ^ ^ muli br ^} store");
  EXPECT_TRUE(only(kernel, kInlinedBody).regions[0][0].arguments.empty());
  EXPECT_THAT(only(kernel, "cf.cond_br").successors, ElementsAre(1, 2));
  EXPECT_THAT(only(kernel, "cf.br").successors, ElementsAre(3));
  EXPECT_EQ(outline(prepared(call, pick)), "");
}

TEST(PrepareCalls, ThatCannotBeInlinedAreRefused) {
  const std::string call = "tt.call | callee = @f\n";
  EXPECT_EQ(prepare_error(call),
            "k.mlir: the operation \"tt.call\" from k.py:1 calls f, which is not defined");
  EXPECT_THAT(prepare_error(call, private_function("f", call + "tt.return")),
              HasSubstr("which is recursive"));
  EXPECT_THAT(prepare_error(call, private_function("f", "^b %x:i8\ntt.return")),
              HasSubstr("takes other arguments"));
  EXPECT_THAT(prepare_error("%a:i8 = " + call, private_function("f", "tt.return")),
              HasSubstr("gives other results"));
  EXPECT_EQ(prepare_error("", "tt.func | sym_name = \"g\" {\ntt.return\n}"),
            "k.mlir: a kernel needs one public function, but this has 2");
}

TEST(PrepareCalls, AreLimitedInDepthAndInGrowth) {
  const auto error = [](int depth, int calls) {
    std::string functions =
        private_function("f0", "x.leaf | a = \"" + std::string(100'000, 'a') + "\"\ntt.return");
    for (int i = 0; i < depth; ++i) {
      const std::string call = fmt::format("tt.call | callee = @f{}\n", i);
      functions += private_function(fmt::format("f{}", i + 1), call + (calls == 2 ? call : "") + "tt.return");
    }
    return prepare_error(fmt::format("tt.call | callee = @f{}", depth), functions);
  };
  EXPECT_EQ(error(198, 1), "no error");
  EXPECT_THAT(error(199, 1), HasSubstr("nested more than 200 deep"));
  EXPECT_THAT(error(60, 2), HasSubstr("more than 256 MiB"));
}

TEST(PrepareStructure, RefusesMalformedControlFlow) {
  const std::pair<std::string, std::string> cases[] = {
      {"scf.while", "must have two regions"},
      {"scf.if %n {\nscf.yield\n} {\n}", "needs a condition of type i1"},
      {"%a:i32 = scf.if %c {\nscf.yield %n\n} {\n}", "needs a region of one block that ends with scf.yield"},
      {"scf.if %c {\ntt.return\n} {\n}", "must end a function"},
      {"%a:i32 = scf.for %zero %n %one %n {\n^b %i:i32 %x:i32\nscf.yield %c\n}",
       "number or types do not fit"},
      {"scf.for %zero %n %one {\nscf.yield\n}", "number or types do not fit"},
      {"cf.br %n ^b\n^b", "number or types do not fit"},
      {"cf.br ^entry\n^b", "branches to the first block"},
      {"tt.return", "must end its block"},
      {"x.y\n^b", "cannot end a block of a function"},
      {"flowverify.poll", "has a reserved name"},
      {"cf.cond_br %c ^a ^b\n^a\n%x:i32 = x.y\ncf.br ^b\n^b\ntt.store %p %x", "not defined on every path"}};
  for (const auto& [body, error] : cases) EXPECT_THAT(prepare_error(body), HasSubstr(error)) << body;
}

TEST(PrepareDeadCode, KeepsOnlyWhatHasAnEffect) {
  const Kernel kernel = prepared(R"(
      %wide:i64 = arith.extsi %n
      %a:i32 = tt.load %p | isVolatile = false
      %b:i32 = tt.elementwise_inline_asm | pure = true
      %d:i32 = tt.extern_elementwise %a | pure = true
      scf.for %zero %n %one {
        ^b %i:i32
        scf.yield
      }
      %e:i32 = tt.load %p | isVolatile = true
      %f:i32 = tt.elementwise_inline_asm | pure = false
      %g:i32 = tt.extern_elementwise
      %h:i32 = new.thing
      scf.while {
        %flag:i1 = tt.load %p
        scf.condition %flag
      } {
        scf.yield
      })");
  EXPECT_EQ(outline(kernel), "load elementwise_inline_asm extern_elementwise thing while{load}{}");
  EXPECT_FALSE(kernel.is_used[only(kernel, "new.thing").results[0]]);
  EXPECT_TRUE(kernel.is_used[kernel.body[0].arguments[0]]);
  EXPECT_FALSE(kernel.is_used[kernel.body[0].arguments[3]]);
}

TEST(PrepareDeadCode, RemovesNoOps) {
  EXPECT_EQ(outline(prepared(R"(
      %a:4xi32 = arith.bitcast %ones
      %b:4xi32 = ttg.convert_layout %a
      %f:4xf32 = tt.bitcast %b
      %r:*i32 = tt.bitcast %p
      x.use %r %f)")),
            "bitcast use");
}

TEST(PrepareDeadCode, ForCarriesOnlyWhatChangesAndIsUsed) {
  const Kernel kernel = prepared(R"(
      %dead:i32 %same:i32 %sum:i32 %reset:i32 = scf.for %zero %n %one %zero %n %zero %one {
        ^b %i:i32 %d:i32 %s:i32 %t:i32 %r:i32
        %d2:i32 = arith.muli %d %d
        %s2:i32 = scf.for %zero %n %one %s {
          ^b %j:i32 %inner:i32
          %either:i32 = scf.if %c {
            scf.yield %inner
          } {
            scf.yield %inner
          }
          scf.yield %either
        }
        %t2:i32 = arith.addi %t %s2
        %r2:i32 = arith.constant | value = 1 : i32
        scf.yield %d2 %s2 %t2 %r2
      }
      x.use %same %sum %reset)");
  ASSERT_EQ(outline(kernel), "for{addi} use");
  const mlir::Operation& loop = only(kernel, "scf.for");
  const mlir::ValueId n = kernel.body[0].arguments[3];
  ASSERT_EQ(loop.results.size(), 1);
  EXPECT_THAT(only(kernel, "x.use").operands, ElementsAre(n, loop.results[0], loop.operands[2]));
  EXPECT_THAT(only(kernel, "arith.addi").operands, ElementsAre(loop.regions[0][0].arguments.at(1), n));
}

TEST(PrepareDeadCode, KeepsValuesThatChangePlaces) {
  const Kernel kernel = prepared(R"(
      %a:i32 %b:i32 = scf.for %zero %n %one %zero %one {
        ^b %i:i32 %x:i32 %y:i32
        scf.yield %y %x
      }
      x.use %a)");
  EXPECT_EQ(only(kernel, "scf.for").results.size(), 2);
}

TEST(PrepareDeadCode, WhileCarriesOnlyWhatChangesAndIsUsed) {
  const Kernel kernel = prepared(R"(
      %r:i32 %s:i32 %t:i32 = scf.while %zero %n %zero {
        ^b %i:i32 %end:i32 %tries:i32
        %more:i1 = arith.cmpi %i %end | predicate = 2
        scf.condition %more %tries %end %i
      } {
        ^b %tries2:i32 %end2:i32 %i2:i32
        tt.store %p %end2
        %i3:i32 = arith.addi %i2 %one
        %tries3:i32 = arith.subi %tries2 %one
        scf.yield %i3 %end2 %tries3
      })");
  EXPECT_EQ(outline(kernel), "while{cmpi}{store addi}");
  EXPECT_EQ(only(kernel, "scf.while").operands.size(), 1);
  EXPECT_EQ(only(kernel, "scf.while").results.size(), 1);
  EXPECT_EQ(only(kernel, "tt.store").operands[1], kernel.body[0].arguments[3]);
}

TEST(PrepareDeadCode, IfGivesOnlyWhatIsUsed) {
  const Kernel kernel = prepared(R"(
      %a:i32 %b:i32 = scf.if %c {
        %x:i32 = arith.muli %n %n
        scf.yield %x %one
      } {
        scf.yield %n %zero
      }
      x.use %b)");
  EXPECT_EQ(outline(kernel), "if{}{} use");
  EXPECT_EQ(only(kernel, "scf.if").results, only(kernel, "x.use").operands);
}

TEST(TritonFlattening, MergesTheAxesThatAnOperationDoesNotNeed) {
  const Kernel kernel = short_mlir::prepared(R"(
    %v:2x2x2x2x2x2x2x2x4xi32 = tt.splat %n
    %w:2x2x2x2x2x2x2x4x2xi32 = tt.trans %v | order = array<i32: 0, 1, 3, 4, 5, 6, 7, 8, 2>
    tt.print %w)");
  EXPECT_EQ(short_mlir::outline(kernel), "splat reshape trans reshape print");
  EXPECT_EQ(kernel.types[short_mlir::only(kernel, "tt.trans").operands[0]].shape, (Dims{4, 2, 128, 1}));
  EXPECT_EQ(kernel.types[short_mlir::only(kernel, "tt.print").operands[0]].shape, Dims{1024});
}

TEST(TritonFlattening, NamesWhatItCannotRewrite) {
  const Kernel kernel = short_mlir::prepared(R"(
    %v:2x2x2x2x2x2x2x2x2xi32 = tt.splat %n
    %w:2x2x2x2x2x2x2x2x2xi32 = tt.gather %v %v | axis = 0 : i32
    %x:2x2x2x2x2x2x2x2x2xi32 = tt.trans %w | order = array<i32: 9>
    tt.print %x)");
  EXPECT_EQ(short_mlir::outline(kernel),
            "splat gather of more than 8 dimensions trans of more than 8 dimensions print");
}

}  // namespace
}  // namespace flowverify::triton::short_mlir
