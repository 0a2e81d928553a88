// The keys that version 2 of the manifest adds.

#include <gmock/gmock.h>

#include <array>

#include "base/error.h"
#include "frontend/pypto/read/manifest.h"

namespace flowverify::pypto {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::StrEq;
using testing::ThrowsMessage;

constexpr std::string_view kOneKernel =
    R"({"format":"flowverify-recording","version":2,"kernel":"k","ranks":2,
  "groups":[],"data":["a","b"],"later_data":[["c","d"]],"control":[],
  "arguments":[{"name":"x","slots":[0]},{"name":"y","slots":[1],"same_as":"x","unwritten":true},
               {"name":"z","slots":[2],"same_as":"y","tolerance":{"rtol":1e-5}}],
  "tolerance":{"rtol":1e-5},"stages":[{"name":"first","file":"0"},{"name":"A"},{"name":"B","file":"2"}]})";

constexpr std::string_view kTwoKernels =
    R"({"format":"flowverify-recording","version":2,"kernel":"k","ranks":3,
  "groups":[],"data":["a","b","c"],"arguments":[{"name":"x"},{"name":"y","unwritten":true}],"variants":[
  {"ranks":[0,2],"kernel":"send","arguments":[{"name":"x","slots":[4]}],"control":[{"call":"s"}],
   "stages":[{"name":"first","file":"s0"},{"name":"A","file":"s1"}]},
  {"ranks":[1],"kernel":"take","arguments":[{"name":"y","slots":[7],"format":"nz"}],"control":[{"call":"t"}],
   "stages":[{"name":"first","file":"t0"},{"name":"A","file":"t1"}]}]})";

Files manifest_with(std::string_view manifest, const std::string& from = "", const std::string& to = "") {
  std::string text(manifest);
  text.replace(text.find(from), from.size(), to);
  return {"folder", [text](const std::string& /*path*/) { return text; }};
}

void expect_refusals(std::string_view manifest, const std::vector<std::array<std::string, 3>>& edits) {
  for (const auto& edit : edits) {
    EXPECT_THAT([&] { read_recording(manifest_with(manifest, edit[0], edit[1])); },
                ThrowsMessage<InputError>(StrEq("folder/recording.json: " + edit[2])));
  }
}

TEST(Manifest, ListsLaunchesAndStagesWithNoFile) {
  const Recording recording = read_recording(manifest_with(kOneKernel));
  EXPECT_THAT(recording.data, ElementsAre(ElementsAre("a", "b"), ElementsAre("c", "d")));
  const auto file = &Recording::Stage::file;
  EXPECT_THAT(recording.stages, ElementsAre(Field(file, "0"), Field(file, std::nullopt), Field(file, "2")));
}

TEST(Manifest, EachNameOfOneMemoryPointsAtTheFirst) {
  const Recording recording = read_recording(manifest_with(kOneKernel));
  EXPECT_EQ(recording.arguments[2].same_as, "x");
  EXPECT_FALSE(recording.arguments[1].unwritten);
}

TEST(Manifest, EveryToleranceOfVersion2WasChosen) {
  EXPECT_EQ(bounds_given(read_recording(manifest_with(kOneKernel)), 2, DType::kF32).rtol, 1e-5);
}

TEST(Manifest, AVariantReadsAsAWholeRecording) {
  const Manifest manifest = read_manifest(manifest_with(kTwoKernels), 1);
  EXPECT_EQ(manifest.recording.kernel, "take");
  EXPECT_THAT(manifest.bodies, ElementsAre("t"));
  EXPECT_EQ(manifest.recording.stages[1].file, "t1");
  ASSERT_EQ(manifest.recording.arguments.size(), 1);
  const Recording::Argument& y = manifest.recording.arguments[0];
  EXPECT_THAT(y.slots, ElementsAre(7));
  EXPECT_TRUE(y.nz && y.unwritten);
}

TEST(Manifest, BadLaunchesStagesAndAliasesAreRefusedWithTheirPlace) {
  expect_refusals(
      kOneKernel,
      {{R"("version":2)", R"("version":1)", "arguments[1].same_as: it needs version 2 of the format"},
       {R"(["c","d"])", R"(["c"])", "later_data[0]: there are 1 files for 2 ranks"},
       {R"([["c","d"]])", R"(["c","d"])", "later_data[0]: expected a list"},
       {"later_data", "late_data", "late_data: unknown key; did you mean 'later_data'?"},
       {R"(,"file":"0")", "", "stages[0]: the first stage needs a 'file'"},
       {R"("file":"2")", R"("fille":"2")", "stages[2].fille: unknown key; did you mean 'file'?"},
       {R"("same_as":"x")", R"("same_as":"z")", "arguments[1].same_as: 'z' is no earlier argument"},
       {R"("same_as":"x")", R"("same_as":"y")", "arguments[1].same_as: 'y' is no earlier argument"}});
}

TEST(Manifest, BadVariantsAreRefusedWithTheirPlace) {
  expect_refusals(
      kTwoKernels,
      {{R"("version":2)", R"("version":1)", "variants: it needs version 2 of the format"},
       {"[0,2]", "[0]", "variants: rank 2 is in no variant"},
       {"[0,2]", "[0,1,2]", "variants[1].ranks[0]: rank 1 comes twice"},
       {"[0,2]", "[]", "variants[0].ranks: a variant needs a rank"},
       {R"("groups")", R"("control":[],"groups")",
        "control: a recording with variants has this only in each variant"},
       {R"({"name":"x"})", R"({"name":"x","slots":[]})",
        "arguments[0].slots: a recording with variants has this only in each variant"},
       {R"("x","slots")", R"("w","slots")",
        "variants[0].arguments[0].name: 'w' is not among the recording's arguments"},
       {R"("slots":[4])", R"("slots":[4],"unwritten":true)",
        "variants[0].arguments[0].unwritten: it belongs in the recording's arguments, not in a variant's"},
       {R"(,{"name":"A","file":"t1"})", "",
        "variants[1].stages: there are 1 stages, but the first variant has 2"},
       {R"("A","file":"t1")", R"("B","file":"t1")",
        "variants[1].stages[1]: it is B, but the first variant has A here"},
       {R"(,"file":"t1")", "",
        "variants[1].stages[1]: only one of this variant and the first has a file for A"}});
}

}  // namespace
}  // namespace flowverify::pypto
