#include "verify/explore/influence.h"

#include <gmock/gmock.h>

#include "frontend/fv/compile.h"

namespace flowverify::verify {
namespace {

// Whether `n` steers a kernel with this body. `x` is only ever data.
bool is_steered_by_n(const std::string& body) {
  const std::string text =
      "kernel k(in n: i32[4], in x: f32[4], out y: f32[4]) {\n window w: i32[4] = 0\n window d: f32[4]\n "
      "counter c\n" +
      body + "\n}";
  const std::vector<Influence> influence =
      influence_of_arguments(fv::compile(text, "k.fv", {.ranks = 2}).kernel);
  EXPECT_FALSE(influence[1].steers) << body;
  return influence[0].steers;
}

TEST(Influence, FindsEachWayOfSteering) {
  for (const char* body : {
           "if n[0] > 1 { y[:] = x }",
           "for i in 0..n[0] { y[:] = x }",
           "parallel i in 0..n[0] { y[i] = x[i] }",
           "y[:n[0]] = 1",
           "y[0] = x[n[0]]",
           "y[:] = take(x, n, axis=0)",
           "put(x, d @ n[0])",
           "signal(c @ 0, add n[0])",
           "wait(c >= n[0])",
           "fetch_add(c @ 0, n[0])",
           "assert n[0] < 5",
           "y[:] = f32(100 / n[0])",
           "y[:] = f32(arange(4) / n)",
           "put(n, w @ 0); v = poll(w != 0)",
           "put(n + 1, w @ 0); barrier; t = get(w @ 1); if sum(t) > 0 { y[:] = x }",
           "a = 0\n for i in 0..2 { y[a] = 1; a = i64(n[i]) }",
           "t = zeros(i32[4])\n for i in 0..2 { y[t[0]] = 1; t = n }",
       }) {
    EXPECT_TRUE(is_steered_by_n(body)) << body;
  }
}

TEST(Influence, DataIsNoSteering) {
  for (const char* body : {
           "y[:] = x * f32(n)",
           "y[:] = where(n > 0, x, -x)",
           "a = i64(n[0]); y[:] = x * f32(a)",
           "put(n, w @ 1 - rank); barrier; y[:] = x + f32(w)",
       }) {
    EXPECT_FALSE(is_steered_by_n(body)) << body;
  }
}

}  // namespace
}  // namespace flowverify::verify
