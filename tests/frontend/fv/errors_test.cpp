#include <fmt/core.h>
#include <gmock/gmock.h>

#include <string>

#include "base/limits.h"
#include "frontend/fv/lowered_text.h"

namespace flowverify::fv {
namespace {

using testing::HasSubstr;

std::string repeated(std::string_view piece, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += piece;
  return text;
}

// `body` is line 2.
std::string in_kernel(std::string_view body) {
  return fmt::format("kernel k(in x: f32[4, 8], out y: f32[4]) {{ window w: f32[4]; counter c[2]\n{}\n}}",
                     body);
}

struct BadText {
  std::string_view text;
  std::string_view message;
};

TEST(Errors, ShowTheLineWithACaret) {
  EXPECT_EQ(refusal("kernel k() {\n\t总和 = 1; v = 总和 + rnak\r\n}"),
            "k.fv:2:19: unknown name 'rnak'; did you mean 'rank'?\n"
            "   总和 = 1; v = 总和 + rnak\n"
            "                    ^");
}

TEST(Errors, InStatements) {
  const BadText cases[] = {
      {"v = (1 +", "2:5: this '(' is never closed"},
      {"y[:] = x[0, :4] * (1 / ranks)", "meets a float after '/' has rounded it down"},
      {"share = rank / 2; y[:] = 0.5 * (share / 2)", "meets a float after '/' has rounded it down"},
      {"order dataflow; fence", "a fence orders nothing in dataflow order"},
      {"v = 1 2", "2:7: expected the end of the statement, but found '2'"},
      {"v = 1 ` 2", "2:7: unexpected character '`'"},
      {"v = \xFF", "2:5: the text is not valid UTF-8"},
      {"v = 12ab", "2:5: '12ab' is not a number"},
      {"v = 9223372036854775808", "does not fit in 64 bits"},
      {"v = 0 < rank < 2", "2:14: comparisons do not chain"},
      {"v = x[0..2]", "a slice is written begin:end"},
      {"// note", "a comment starts with '#'"},
      {"fence  # expect: rase", "2:18: 'rase' is no kind of finding; did you mean 'race'?"},
      {"v = matmull(x, x)", "2:5: unknown function 'matmull'; did you mean 'matmul'?"},
      {"v = sum(x, axes=0)", "2:12: sum has no 'axes'; did you mean 'axis'?"},
      {"v = sum(x, axis=0, axis=1)", "2:20: 'axis' is given twice"},
      {"v = sum(x, axis=rank)", "'axis' must be a constant integer"},
      {"v = bf16(x, mode=up)", "2:18: 'mode' must be one of auto, rint"},
      {"v = topk(x)", "topk needs 'k'"},
      {"v = x + w", "2:7: add: "},
      {"y[:] = x", "2:1: cannot assign f32[4, 8] to f32[4]"},
      {"v = x[0, 0, 0]", "too many indices: a tensor f32[4, 8] has 2 dimensions, not 3"},
      {"v = x[::-1]", "the step of a slice must be positive, but is -1"},
      {"v = x[0.5]", "2:7: expected an integer, but this is the float 0.5"},
      {"v = x.reshape(5, 5)", "reshape: "},
      {"v = [[1, 2], [3]] + x", "must have one shape, but have [2] and [1]"},
      {"v = zeros(f32[-1])", "f32[-1] has a negative size"},
      {"x[0] = 1", "'x' is an input; declare it 'inout'"},
      {"get(w @ 0, x[0, :4])", "'x' is an input"},
      {"y[[0, 1]] += 1", "2:1: a tensor of indices can pick a destination only as the last subscript"},
      {"y[[0, 1]][0] = 1", "a tensor of indices can pick a destination only"},
      {"get(w[:2] @ 0, y[[0, 1]])", "a tensor of indices can pick a destination only"},
      {"x[[0, 1]] = 1", "'x' is an input"},
      {"c[[0, 1]] = 1", "'c' is a counter"},
      {"y[[0, 1]] = x[0]", "2:1: index_put: "},
      {"y[:] = w @ 0", "'@' names a peer only in put, get, signal and the atomics"},
      {"f32 += 1", "2:1: 'f32' is no variable"},
      {"rank = 1", "2:1: 'rank' cannot be assigned"},
      {"x + 1", "which is not assigned to anything"},
      {"if x > 0 {}", "a condition is one value, but this is a tensor bool[4, 8]; use any() or all()"},
      {"if rank == 0 { v = 1 }; u = v", "'v' is set only in the block on line 2"},
      {"v = 0; for i in 0..2 { v = x }", "'v' is an integer outside this block"},
      {"v = x[0]; for i in 0..2 { v = x[0, :2] }",
       "'v' is f32[8] outside this block, so it cannot become f32[2]"},
      {"v = x[0]; for i in 0..2 { v = bf16(v) }", "cannot become bf16[8]"},
      {"v = x if rank else 1", "one side is a tensor f32[4, 8] and the other is the integer 1"},
      {"for i in 0..4 step 0 {}", "the step of a loop cannot be 0"},
      {"break", "'break' is outside any loop"},
      {"return 1", "a kernel returns no value"},
      {"put(x, w @ 0)",
       "put needs one shape on both sides, but has f32[4, 8] here and f32[4] in the window 'w'"},
      {"put(bf16(y), w @ 0)", "put needs one element type on both sides"},
      {"put(y, w)", "2:8: expected put(source, window @ peer)"},
      {"put(y, y @ 0)", "2:8: put needs a window here, but this is a tensor f32[4]"},
      {"put(y, w @ all)", "a put goes to one rank"},
      {"put(y, w @ 0, ad)", "did you mean 'add'?"},
      {"signal(w @ 0, add 1)", "signal needs a counter here"},
      {"signal(c @ 0, 1)", "expected 'add' or 'set'"},
      {"wait(c[0] + 1)", "expected a comparison, as in wait(counter >= value)"},
      {"v = c[0]", "'c' is a counter, which only signals, waits, atomics and clear can use"},
      {"if c[0] {}", "'c' is a counter"},
      {"async signal(c @ 0)", "only a put or a get can be async"},
      {"fence after w", "expected a token or a local tensor"},
      {"fence gives $1", "for kernels marked 'explicit'"},
      {"window v: f32[rank + 1]", "a size that all ranks share must be a constant integer"},
      {"window v: i32[4] = 0.5", "i32 cannot hold 0.5"},
      {"window v: u8[4] = -1", "u8 cannot hold -1"},
      {"window v: f16[4] = 1e6", "f16 cannot hold 1000000"},
      {"window v: f32[4] = 1e-60", "f32 cannot hold 1e-60"},
      {"window w: f32[4]", "2:8: 'w' is already defined"},
      {"v = all_reduce(x, sum)", "all_reduce is for the reference"},
  };
  for (const BadText& one : cases)
    EXPECT_THAT(refusal(in_kernel(one.text)), HasSubstr(one.message)) << one.text;
}

TEST(Errors, InAgents) {
  const BadText cases[] = {
      {"sync", "2:1: 'sync' is outside any 'parallel'"},
      {"parallel b in 0..2 {}; sync", "2:24: 'sync' is outside any 'parallel'"},
      {"t = zeros(f32[2]); u = atomic_add(t, 1)", "atomic_add must update its first operand in place"},
      {"t = zeros(bf16[2]); t[:] = atomic_max(t, ones(f32[2]))", "and v has the type of t"},
      {"t = zeros(f32[2]); t[[0]] = atomic_add(t[[0]], 1)", "where s has only integers and ranges"},
      {"parallel b in 0..2 { snyc }", "did you mean 'sync'?"},
      {"order dataflow; parallel b in 0..2 {}", "2:17: 'parallel' is for sequential order"},
      {"order dataflow; sync", "2:17: 'sync' is for sequential order"},
      {"parallel b in 0..4 step 2 {}", "2:25: a 'parallel' has no step"},
      {"parallel b in 0..2 { barrier }",
       "2:22: a barrier, where whole ranks meet, cannot be inside the 'parallel' on line 2"},
      {"parallel b in 0..2 { for i in 0..2 barrier {} }", "2:22: a 'for ... barrier' cannot be inside"},
      {"parallel b in 0..2 { window v: f32[1] }", "2:22: the declaration of a window cannot be inside"},
      {"parallel b in 0..2 { counter d }", "2:22: the declaration of a counter cannot be inside"},
      {"parallel b in 0..2 { if b { return } }", "2:29: 'return' cannot leave the 'parallel' on line 2"},
      {"for i in 0..2 { parallel b in 0..2 { break } }", "2:38: 'break' cannot leave the 'parallel'"},
      {"while rank { parallel b in 0..2 { continue } }", "'continue' cannot leave the 'parallel'"},
      {"n = 0; parallel b in 0..2 { n = b }", "2:29: 'n' is set outside the 'parallel' on line 2"},
      {"n = rank; parallel b in 0..2 { if b { n += 1 } }", "2:39: 'n' is set outside"},
      {"n = 0; parallel b in 0..2 { m, n = b, b }", "2:32: 'n' is set outside"},
      {"n = [0, 1]; for i in 0..2 { parallel b in 0..2 { n = [b, b] } }", "'n' is set outside"},
      {"s = 0.0; parallel b in 0..2 { s += x[b, 0] }", "'s' is set outside"},
      {"s = x[0, 0]; parallel b in 0..2 { s = x[b, 0] }", "'s' is set outside"},
      {"parallel a in 0..2 { n = a; parallel b in 0..2 { n = b } }", "'n' is set outside"},
      {"parallel a in 0..2 { parallel b in 0..2 { a = b } }", "'a' is set outside"},
      {"t = x[0]; parallel b in 0..2 { t = x[b, :2] }",
       "'t' is f32[8] outside this block, so it cannot become f32[2]"},
      {"parallel b in 0..2 { v = b }; u = v", "'v' is set only in the block on line 2"},
      {"explicit\ncall f { barrier }; parallel b in 0..2 { call f }",
       "'f' cannot be called both inside and outside"},
  };
  for (const BadText& one : cases)
    EXPECT_THAT(refusal(in_kernel(one.text)), HasSubstr(one.message)) << one.text;
}

TEST(Errors, InFunctionsThatAgentsCall) {
  const BadText cases[] = {
      {"barrier",
       "1:11: a barrier, where whole ranks meet, cannot be inside the 'parallel' on line 3 (in the call of "
       "'f' on line 3)"},
      {"counter d", "1:11: the declaration of a counter cannot be inside"},
      {"break", "'break' is outside any loop"},
      {"parallel a in 0..2 { return }", "'return' cannot leave the 'parallel' on line 1"},
      {"if rank { t = t + 1 }", "1:21: 't' refers to a tensor that agents share"},
  };
  for (const BadText& one : cases) {
    EXPECT_THAT(
        refusal(fmt::format("fn f(t) {{ {} }}\n{}", one.text, in_kernel("parallel b in 0..2 { f(y) }"))),
        HasSubstr(one.message))
        << one.text;
  }
}

TEST(Errors, InFiles) {
  const BadText cases[] = {
      {"", "k.fv:1:1: the file has no kernel"},
      {"kernal k() {}", "did you mean 'kernel'?"},
      {"kernel k() {", "1:12: this '{' is never closed"},
      {"kernel k() {}\nkernel j() {}", "2:1: a file has one kernel"},
      {"kernel k(x: f32[1]) {}", "expected 'in', 'out' or 'inout', but found 'x'"},
      {"kernel k(in x: fp32[1]) {}", "did you mean 'f32'?"},
      {"kernel k(in x: f32[rank]) {}", "an argument's size must be a constant integer"},
      {"param N = 1\nparam N = 2\nkernel k() {}", "2:7: 'N' is already defined"},
      {"param N = 1 / (ranks - 2)\nkernel k() {}", "must be a constant integer"},
      {"require ranks % 4 == 0\nkernel k() {}", "requires ranks % 4 == 0, which does not hold on 2 ranks"},
      {"group g\nkernel k() {}", "the group 'g' has no parts"},
      {"group g = [[0]]\nkernel k() {}", "rank 1 is in no part of the group"},
      {"group g = [[0, 1], [1]]\nkernel k() {}", "rank 1 is in the group twice"},
      {"fn f(a) { a = 1 }\nkernel k() { explicit\nf(ones(2)) }", "'a' is no scalar variable"},
      {"launches 0\nkernel k() {}", "launches must be 1 to"},
      {"input xx: normal(0, 1)\nkernel k(in x: f32[1]) {}", "no input named 'xx'; did you mean 'x'?"},
      {"input x: uniform(1, 1)\nkernel k(in x: f32[1]) {}", "uniform(1, 1) has no values"},
      {"tolerance rtol = -1\nkernel k() {}", "a tolerance cannot be -1"},
      {"kernel k() {}\nreference { parallel b in 0..2 {} }", "2:13: a reference has no agents"},
      {"kernel k() {}\nreference { sync }", "2:13: a reference has no agents"},
      {"fn f(t) { t[0] = 1 }\nkernel k(out y: f32[4]) { parallel b in 0..2 { f(y.reshape(2, 2)) } }",
       "a reshaped tensor cannot be written to"},
      {"kernel k() {}\nreference { window w: f32[1] }", "a reference has no windows"},
      {"kernel k(in x: f32[3]) {}\nreference { v = all_to_all(x) }", "one slice for each of the 2 ranks"},
      {"fn f() { g() }\nfn g() { f() }\nkernel k() { f() }", "2:10: 'f' calls itself"},
      {"fn f() { u = hidden }\nkernel k() { hidden = 1\nf() }",
       "only its arguments and the file's parameters (in the call of 'f' on line 3)"},
      {"fn f(a) { if a { return 1 } }\nkernel k() { v = f(rank) }", "same kind of value on every path"},
      {"fn f(a: f32[2]) {}\nkernel k() { f(zeros(f32[3])) }",
       "'a' must be f32[2], but this is a tensor f32[3]"},
  };
  for (const BadText& one : cases)
    EXPECT_THAT(refusal(std::string(one.text)), HasSubstr(one.message)) << one.text;
}

TEST(Limits, Nesting) {
  constexpr int kDeep = 20'000;
  for (const std::string& body :
       {"v = " + repeated("(", kDeep) + "1" + repeated(")", kDeep), "v = " + repeated("-", kDeep) + "1",
        "v = 1" + repeated(" + rank", kDeep), "v = 1" + repeated(" ** 1", kDeep),
        "v = x" + repeated(".T", kDeep), "v = " + repeated("1 if rank else ", kDeep) + "1",
        "v = " + repeated("not ", kDeep) + "1", repeated("if rank {", kDeep) + repeated("}", kDeep),
        repeated("if rank {} else ", kDeep) + "{}"}) {
    EXPECT_THAT(refusal(in_kernel(body)), HasSubstr("more than 200")) << body.substr(0, 40);
  }
  EXPECT_EQ(refusal(in_kernel(repeated("if rank {", 150) + "v = 1" + repeated(" + rank", 150) +
                              repeated("}", 150))),
            "it compiled");
}

TEST(Limits, Inlining) {
  std::string doubling = "fn f0() { fence }\nkernel k() { f60() }\n";
  for (int i = 1; i <= 60; ++i) doubling += fmt::format("fn f{0}() {{ f{1}(); f{1}() }}\n", i, i - 1);
  EXPECT_THAT(refusal(doubling), HasSubstr("inlined, the program has more than"));

  std::string chain = "fn f0() { fence }\nkernel k() { f1000() }\n";
  for (int i = 1; i <= 1000; ++i) chain += fmt::format("fn f{}() {{ f{}() }}\n", i, i - 1);
  EXPECT_THAT(refusal(chain), HasSubstr("inlined, this is nested more than"));
}

TEST(Limits, ValuesThatDouble) {
  EXPECT_THAT(refusal(in_kernel("v = " + repeated("abs(", 60) + "rank" + repeated(")", 60))),
              HasSubstr("scalar operators"));
  EXPECT_THAT(refusal(in_kernel("v = [1]" + repeated("; v = [v, v]", 60))), HasSubstr("a list"));
}

TEST(Limits, Tensors) {
  EXPECT_THAT(refusal(in_kernel("window v: f32[1 << 40, 1 << 40]")), HasSubstr("above the limit of 16 GiB"));
  EXPECT_THAT(refusal(in_kernel("v = zeros(f32[1, 1, 1, 1, 1, 1, 1, 1, 1])")),
              HasSubstr("may have 8 dimensions"));
  EXPECT_THAT(refusal(std::string(limits::kTextBytes + 1, ' ')), HasSubstr("above the limit of 16 MiB"));
}

TEST(Errors, AnAsyncPutNeverSendsAHiddenCopyOfPartOfAReshapedTensor) {
  EXPECT_THAT(
      refusal("kernel k(in x: f32[8]) { window w: f32[4]; t = x + 0; async put(t.reshape(2, 4)[1], w @ 0) }"),
      HasSubstr("slice first, and then reshape"));
}

}  // namespace
}  // namespace flowverify::fv
