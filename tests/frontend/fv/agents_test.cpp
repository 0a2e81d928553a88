// What `parallel` and `sync` are lowered to. Races are judged on the accesses of the lowered program, so
// these tests hold it to the accesses that the source names.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "frontend/fv/lowered_text.h"

namespace flowverify::fv {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Agents, NestAndMeet) {
  EXPECT_THAT(lowered("parallel a in 1..n[0] { parallel b in range(2) { y[2 * a + b] = 1; sync }; sync() }"),
              HasSubstr("parallel a in 1..n[0] {; parallel b in 0..2 {; y[2 * a + b] = 1; sync; }; sync; }"));
}

TEST(Agents, LeaveTheirWordsToTheProgram) {
  EXPECT_THAT(lowered("parallel = 2; parallel += 1; parallel b in 0..parallel { sync = b + 1; y[sync] = 0 }"),
              HasSubstr("parallel b in 0..3 {; sync_2 = b + 1; y[sync_2] = 0; }"));
  EXPECT_THAT(lowered("sync(1); parallel b in 0..2 { parallel(b) }",
                      "fn sync(i) { fence }\nfn parallel(i) { quiet }"),
              HasSubstr("fence; parallel b in 0..2 {; i = b; quiet; }"));
}

TEST(Agents, WriteASharedTensorInPlace) {
  for (const char* assignment : {"t = x[:n[b]]", "t = x[:n[b]] + 1", "t, u = x[:n[b]], 1",
                                 "if b { t = x[:2] }", "parallel c in 0..2 { t = x[:n[c]] }"}) {
    const std::string text = lowered(fmt::format("t = x[:n[0]]; parallel b in 0..2 {{ {} }}", assignment));
    const std::string inside = text.substr(text.find("parallel"));
    EXPECT_THAT(inside, HasSubstr("; t = ")) << assignment;
    EXPECT_THAT(inside, Not(HasSubstr("alias"))) << assignment;
  }
}

TEST(Agents, MayResizeAPrivateTensor) {
  EXPECT_THAT(lowered("parallel b in 0..2 { t = x[:n[0]]; if b { t = x[:n[1]] } }"), HasSubstr("alias t = "));
}

TEST(Agents, LeaveAConstantFromOutsideAlone) {
  EXPECT_THAT(lowered("i = 3; parallel b in 0..2 { for i in 0..2 { i += b } }; y[i] = 0"),
              HasSubstr("}; y[3] = 0"));
}

TEST(Agents, MayLeaveTheirOwnLoopsAndFunctions) {
  EXPECT_THAT(
      lowered("parallel b in 0..2 { while true { f(b); break } }", "fn f(b) { if b { return }; sync }"),
      HasSubstr("call f {; if b_2 != 0 {; return; }; sync; }; break"));
}

TEST(Agents, LoadAScalarBeforeALaterCallInItsStatement) {
  EXPECT_THAT(lowered("parallel b in 0..2 { y[b] = n[b] * 2 + meet() }", "fn meet() { sync; return 1 }"),
              HasSubstr("loaded = n[b] * 2; sync; y[b] = loaded + 1"));
}

TEST(Agents, ReadOnlyTheirSliceOfAReshapedTensor) {
  EXPECT_THAT(lowered("window w: f32[2]; parallel b in 0..2 { v = y.reshape(2, 2)[b]; async put(v, w @ 0) }"),
              HasSubstr("v: f32[2] = view(y, [2, 2])[b, 0:2]"));
}

TEST(Agents, ReadAReshapedArgumentAtTheCall) {
  const std::string text = lowered("parallel b in 0..2 { f(y.reshape(2, 2)) }", "fn f(t) { sync; v = t[0] }");
  EXPECT_THAT(text, HasSubstr("t3: f32[2, 2] = view(y, [2, 2]); sync; v: f32[2] = t3[0, 0:2]"));
}

}  // namespace
}  // namespace flowverify::fv
