#include "frontend/fv/compile.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "base/error.h"
#include "frontend/fv/print/print.h"

namespace flowverify::fv {
namespace {

using testing::ElementsAre;

constexpr std::string_view kSettingsText = R"(
param M = 2
param N = M * ranks
param EPSILON = 1e-3
require N % 4 == 0
launches M + 1
group pair = rank / 2
input x: normal(1, EPSILON)
tolerance rtol = 0.5
tolerance y: atol = EPSILON

# expect: leftover-signal
kernel k(in x: f32[N], out y: f32[N], out z: f32[N]) {
  y[:] = x  # expect: race, mismatch
}
reference { y[0] = 1 }
)";

TEST(Compile, ReadsTheSettings) {
  const Compiled compiled = compile(kSettingsText, "k.fv", {.ranks = 4});
  EXPECT_EQ(compiled.launches, 3);
  EXPECT_THAT(compiled.has_golden, ElementsAre(false, true, false));
  EXPECT_THAT(compiled.kernel.groups.at(1).parts, ElementsAre(ElementsAre(0, 1), ElementsAre(2, 3)));
  EXPECT_EQ(compiled.inputs.at(0).distribution, InputHint::Distribution::kNormal);
  EXPECT_EQ(compiled.inputs.at(0).b, 1e-3);
  EXPECT_EQ(compiled.tolerances.at(0).bounds.rtol, 0.5);
  EXPECT_EQ(compiled.tolerances.at(1).argument, "y");
  EXPECT_EQ(compiled.tolerances.at(1).bounds.rtol, std::nullopt);
  using testing::FieldsAre;
  EXPECT_THAT(compiled.expected,
              ElementsAre(FieldsAre(FindingKind::kLeftoverSignal, 0), FieldsAre(FindingKind::kRace, 14),
                          FieldsAre(FindingKind::kMismatch, 14)));
}

TEST(Compile, LetsOptionsReplaceParametersAndGroups) {
  const Compiled compiled = compile(
      kSettingsText, "k.fv", {2, {{"M", int64_t{6}}, {"EPSILON", int64_t{1}}}, {{"pair", {{1}, {0}}}}});
  EXPECT_THAT(compiled.kernel.arguments.at(0).shape, ElementsAre(12));
  EXPECT_EQ(std::get<double>(compiled.parameters.at(2).value), 1.0);
  EXPECT_THAT(compiled.kernel.groups.at(1).parts, ElementsAre(ElementsAre(1), ElementsAre(0)));
  EXPECT_THROW(compile(kSettingsText, "k.fv", {2, {{"M", 2.5}}}), InputError);
}

TEST(Compile, NamesAnUnmetRequirement) {
  EXPECT_EQ(unmet_requirement(kSettingsText, "k.fv", {.ranks = 3}), "N % 4 == 0");
  EXPECT_EQ(unmet_requirement(kSettingsText, "k.fv", {3, {{"M", int64_t{4}}}}), std::nullopt);
}

TEST(Compile, IgnoresLineEndingsTabsAndAByteOrderMark) {
  const Compiled clean = compile(kSettingsText, "k.fv", {.ranks = 2});
  for (const char* ending : {"\r\n", "\r"}) {
    std::string odd = "\xEF\xBB\xBF";
    for (const char byte : kSettingsText.substr(0, kSettingsText.size() - 1)) {
      odd += byte == '\n' ? ending : byte == ' ' ? "\t" : std::string(1, byte);
    }
    const Compiled compiled = compile(odd, "k.fv", {.ranks = 2});
    EXPECT_EQ(print(compiled.kernel), print(clean.kernel));
    EXPECT_EQ(compiled.expected.size(), clean.expected.size());
  }
}

TEST(Compile, MakesNoNeedlessCopies) {
  const ir::Program kernel = compile(R"(
kernel k(in x: f32[4, 8], out y: f32[4, 8]) {
  window w: f32[ranks, 2, 8]
  put(x[rank * 2:(rank + 1) * 2], w[rank] @ 0)
  y[:2] = get(w[0] @ 1)
  y[2] = x[0] + w[1, 1]
  y += x.reshape(32)[:8]
})",
                                     "k.fv", {.ranks = 2})
                                 .kernel;
  EXPECT_THAT(
      statement_texts(kernel),
      ElementsAre("window w: f32[2, 2, 8]", "put(x[rank * 2:rank * 2 + 2, 0:8], w[rank, 0:2, 0:8] @ 0)",
                  "get(w[0, 0:2, 0:8] @ 1, y[0:2, 0:8])", "y[2, 0:8] = add(x[0, 0:8], w[1, 1, 0:8])",
                  "y = add(y, view(x, [32])[0:8])"));
}

// Only then does the race check see just the elements that the indices name.
TEST(Compile, RunsAnIndexedUpdateInPlace) {
  const std::pair<std::string, std::string> cases[] = {
      {"y[i] = 1.5", "y = index_put(y, f16(1.5), i)"},
      {"y[2][i] = 0", "y[2, 0:8] = index_put(y[2, 0:8], f16(0), i)"},
      {"y[i] = x", "y = index_put(y, t3, i)"},
      {"n, y[i] = 1, 2", "y = index_put(y, f16(2), i)"},
      {"y[:] = index_put(y, x, i)", "y = index_put(y, t3, i)"},
      {"y = y.index_add(i, 1)", "y = index_add(y, i, f16(1))"},
      {"y[0] = put_along_axis(y[0], i, 1)", "y[0, 0:8] = put_along_axis(y[0, 0:8], i, f16(1))"},
      {"t = x[:i[0]]; t = index_put(t, 1, i)", "t = index_put(t, f32(1), i)"},
  };
  for (const auto& [source, last] : cases) {
    const std::string text = "kernel k(in x: f32[8], in i: i32[2], inout y: f16[4, 8]) { " + source + " }";
    EXPECT_EQ(statement_texts(compile(text, "k.fv", {}).kernel).back(), last) << source;
  }
}

TEST(Compile, KnowsEveryOperationByName) {
  for (const ir::Operation& operation : ir::operations()) {
    try {
      compile("kernel k() { v = " + std::string(operation.name) + "() }", "k.fv", {});
      ADD_FAILURE() << operation.name << " took no inputs";
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr(std::string(operation.name) + " needs '"));
    }
  }
}

}  // namespace
}  // namespace flowverify::fv
