#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "frontend/triton/short_mlir.h"

namespace flowverify::triton::short_mlir {
namespace {

using ::testing::ElementsAre;

// `first` defines %first and `again` defines %again.
Kernel spin_with(std::string_view first, std::string_view again, std::string_view afterwards = "") {
  return prepared(fmt::format(R"({}
      %last:i32 = scf.while %first {{
        ^b %v:i32
        %waits:i1 = arith.cmpi %v %one | predicate = 1
        scf.condition %waits %v
      }} {{
        ^b %old:i32
        {}
        scf.yield %again
      }}
      {})",
                              first, again, afterwards));
}

const std::string kFirstLook = "%first:i32 = tt.atomic_cas %p %one %zero | sem = 2\n";
const std::string kNextLook = "%again:i32 = tt.atomic_cas %p %one %zero | sem = 2\n";
const std::string kBlockBarrier = "ttg.barrier\n";
const std::string kGuardedSpin = "cmpi if{while{atomic_cas cmpi}{}}{}";

std::string look_through_table(std::string_view name, std::string_view between = "") {
  return fmt::format(
      "%{0}_base:*i32 = tt.load %table\n{1}%{0}_at:*i32 = tt.addptr %{0}_base %n\n"
      "%{0}:i32 = tt.atomic_cas %{0}_at %one %zero\n",
      name, between);
}

TEST(PrepareSpins, AFirstLookJoinsItsLoop) {
  const Kernel kernel = spin_with(kFirstLook, kNextLook, "tt.store %q %last");
  ASSERT_EQ(outline(kernel), "while{atomic_cas cmpi}{} store");
  const mlir::Operation& atomic = only(kernel, "tt.atomic_cas");
  EXPECT_THAT(lines_of(kernel.places, atomic.place), ElementsAre(9));
  EXPECT_TRUE(only(kernel, "scf.while").operands.empty());
  EXPECT_THAT(only(kernel, "scf.condition").operands,
              ElementsAre(only(kernel, "arith.cmpi").results[0], atomic.results[0]));
}

TEST(PrepareSpins, EveryKindOfAtomicHasFirstLooks) {
  for (const std::string read :
       {"tt.atomic_rmw %p %zero", "tt.atomic_load %p", "tt.load %p | isVolatile = true",
        "tt.elementwise_inline_asm %p | pure = false"}) {
    EXPECT_EQ(outline(spin_with("%first:i32 = " + read, "%again:i32 = " + read)),
              "while{" + read.substr(3, read.find(' ') - 3) + " cmpi}{}");
  }
}

TEST(PrepareSpins, AFirstLookMayLoadItsAddressAndComputeWithItsValue) {
  EXPECT_EQ(outline(spin_with(look_through_table("a") + "%first:i32 = arith.andi %a %n",
                              look_through_table("b") + "%again:i32 = arith.andi %b %n")),
            "load addptr while{atomic_cas andi cmpi}{}");
}

TEST(PrepareSpins, AFirstLookThatDiffersStays) {
  for (const std::string first : {"%first:i32 = tt.atomic_cas %q %one %zero | sem = 2",
                                  "%first:i32 = tt.atomic_cas %p %one %one | sem = 2",
                                  "%first:i32 = tt.atomic_cas %p %one %zero | sem = 1"})
    EXPECT_EQ(outline(spin_with(first, kNextLook)), "atomic_cas " + kGuardedSpin) << first;
  EXPECT_EQ(outline(spin_with(kFirstLook + "tt.store %q %n", kNextLook)), "atomic_cas store " + kGuardedSpin);
  EXPECT_EQ(outline(spin_with(kFirstLook, kNextLook, "x.use %first")), "atomic_cas " + kGuardedSpin + " use");
  EXPECT_EQ(outline(spin_with(kFirstLook + "%data:i32 = tt.load %q", kNextLook, "x.use %data")),
            "atomic_cas load " + kGuardedSpin + " use");
  EXPECT_EQ(
      outline(spin_with(look_through_table("first", "tt.store %table %q\n"), look_through_table("again"))),
      "load store addptr atomic_cas cmpi if{load addptr while{atomic_cas cmpi}{}}{}");
}

TEST(PrepareSpins, BarriersOrderNoMoreThanTheyDid) {
  const std::string in_assembly = "%x:i32 = tt.elementwise_inline_asm | asm_string = \"bar.sync 0;\"\n";
  EXPECT_EQ(outline(spin_with(kFirstLook + kBlockBarrier, kNextLook + kBlockBarrier)),
            "while{atomic_cas barrier cmpi}{}");
  EXPECT_EQ(outline(spin_with(kFirstLook, kNextLook + kBlockBarrier)), "while{atomic_cas cmpi}{barrier}");
  EXPECT_EQ(outline(spin_with(kFirstLook, in_assembly + kNextLook)),
            "while{atomic_cas cmpi}{elementwise_inline_asm}");
  EXPECT_EQ(outline(spin_with(kFirstLook + kBlockBarrier, kNextLook)), "atomic_cas barrier " + kGuardedSpin);
}

TEST(PrepareSpins, ALoadIsHoistedOnlyToWhereItWouldRun) {
  const auto starting_at = [](const std::string& value) {
    return outline(spin_with("%first:i32 = arith.bitcast " + value, look_through_table("again")));
  };
  EXPECT_EQ(starting_at("%zero"), "load addptr while{atomic_cas cmpi}{}");
  EXPECT_EQ(starting_at("%n"), "cmpi if{load addptr while{atomic_cas cmpi}{}}{}");
  EXPECT_EQ(starting_at("%one"), "cmpi if{load addptr while{atomic_cas cmpi}{}}{}");
}

TEST(PrepareSpins, AGuardGivesTheFirstValueIfTheLoopDoesNotRun) {
  const Kernel kernel = spin_with("%first:i32 = arith.bitcast %n", kNextLook, "x.use %last");
  const mlir::Operation& guard = only(kernel, "scf.if");
  EXPECT_EQ(guard.results, only(kernel, "x.use").operands);
  EXPECT_EQ(guard.regions[0][0].operations.back().operands, only(kernel, "scf.while").results);
  EXPECT_THAT(guard.regions[1][0].operations.back().operands, ElementsAre(kernel.body[0].arguments[3]));
}

TEST(PrepareSpins, HoistingKeepsReadsInOrder) {
  const std::string zero = "%first:i32 = arith.bitcast %zero";
  EXPECT_EQ(outline(spin_with(zero, kBlockBarrier + look_through_table("again"))),
            "barrier load addptr while{atomic_cas cmpi}{barrier}");
  EXPECT_EQ(outline(spin_with(
                zero, "%a:i32 = tt.atomic_load %p\n%b:i32 = tt.load %q\n%again:i32 = arith.addi %a %b")),
            "while{atomic_load load addi cmpi}{}");
  EXPECT_EQ(outline(spin_with(zero, look_through_table("again") + "tt.store %table %q")),
            "while{cmpi}{load addptr atomic_cas store}");
  EXPECT_EQ(outline(spin_with(zero, "%at:*i32 = tt.addptr %p %old\n%again:i32 = tt.atomic_load %at")),
            "while{addptr atomic_load cmpi}{}");
}

TEST(PrepareSpins, ALoopThatIgnoresItsAtomicIsNoSpin) {
  EXPECT_EQ(outline(spin_with("%first:i32 = arith.bitcast %n",
                              "%unused:i32 = tt.atomic_rmw %p %old\n%again:i32 = arith.addi %old %one")),
            "while{cmpi}{atomic_rmw addi}");
}

TEST(PrepareSpins, AFlagIsNotCarried) {
  const Kernel kernel = prepared(R"(
      %true:i1 = arith.constant | value = true
      %false:i1 = arith.constant | value = false
      %end:i1 = scf.while %true {
        ^b %go:i1
        scf.condition %go %go
      } {
        ^b %still:i1
        %v:i32 = tt.atomic_load %p
        %done:i1 = arith.cmpi %v %one | predicate = 0
        %next:i1 = arith.select %done %false %still
        scf.yield %next
      })");
  EXPECT_EQ(outline(kernel), "while{atomic_load cmpi select}{}");
  EXPECT_TRUE(only(kernel, "scf.while").operands.empty());
  EXPECT_EQ(definition_of(kernel, only(kernel, "arith.select").operands[2]).number("value"), 1);
}

}  // namespace
}  // namespace flowverify::triton::short_mlir
