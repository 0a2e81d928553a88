// What waits, atomics, spins, polls, queues and assertions are lowered to, and what is refused.

#include "frontend/fv/lowered_text.h"

namespace flowverify::fv {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kShared = "counter c; counter d[2]; window w: f32[4]; window k: i32[4];";

// The statements after the declarations, without the kernel's closing brace.
std::string with_counters(std::string_view body, std::string_view functions = "") {
  const std::string text = lowered(fmt::format("{} {}", kShared, body), functions);
  const size_t begin = text.find("i32[4]; ") + std::size("i32[4];");
  return text.substr(begin, text.rfind("; }") - begin);
}

std::string refusal_with_counters(std::string_view body) {
  return refusal(fmt::format("kernel p(in x: f32[4], inout n: i64[4]) {{ {}\n{} }}", kShared, body));
}

using TextPairs = std::initializer_list<std::pair<std::string_view, std::string_view>>;

TEST(Atomics, PrintAsTheyAreWritten) {
  for (const char* text : {
           "wait(c != 0); wait(c < 2); wait(c <= 2); wait(d == 1, reset)",
           "wait(c >= 2, take, release, device); wait(c == 1, reset, acquire); wait(c >= 1, relaxed)",
           "v = wait(c >= 1); n[0] = v",
           "i = wait_any(d >= 1, take); n[i] = 1; wait_any(d != 0)",
           "v = load(d[1] @ 1 - rank, relaxed); store(c @ 0, v + 1, relaxed, device)",
           "old = fetch_add(c @ 0, -1, acquire); exchange(c @ 1, old, release)",
           "old = compare_exchange(c @ 0, 0, 1, device); n[0] = old",
           "memory_fence; memory_fence(device)",
           "async put(x, w @ 0) on rank + 1; async put(x, w @ 0, add) on 0",
           "signal(c @ 0, add -1, relaxed) on 2",
           "y = poll(w != -0.0); v: i32[2] = poll(k[0:2] == 7); u: f32 = poll(w[0] != x[1])",
           "y = poll(w != -nan)",
           "window l: i32[4, 2] = 0 atomic 8",
       }) {
    EXPECT_EQ(with_counters(std::regex_replace(text, std::regex("y ="), "y[:] =")), text);
  }
}

TEST(Atomics, HaveOneFormForEachMeaning) {
  for (const auto& [text, want] : TextPairs{
           {"wait(c > 2)", "wait(c >= 3)"},
           {"wait(c >= 2, device, take)", "wait(c >= 2, take, device)"},
           {"store(c, 1, release, system); load(c, acquire)", "store(c @ rank, 1); load(c @ rank)"},
           {"fetch_add(d[1:2] @ 0, 1, acq_rel)", "fetch_add(d[1] @ 0, 1)"},
           {"signal(c @ 0, device)", "signal(c @ 0, add 1, device)"},
           {"store(c @ 0, 1, relaxed = ranks == 2)", "store(c @ 0, 1, relaxed)"},
           {"poll(w[0] == 1)", "t7: f32 = poll(w[0] == 1)"},
           {"window l: i32[2] atomic 8 = 1", "window l: i32[2] = 1 atomic 8"},
       }) {
    EXPECT_EQ(with_counters(text), want);
  }
  EXPECT_THAT(lowered("counter c in row; store(c, 1)", "group row = rank"),
              HasSubstr("store(c @ row.rank, 1)"));
}

TEST(Atomics, GiveAValueOnlyIfItIsUsed) {
  EXPECT_EQ(with_counters("old = fetch_add(c @ 0, 1); v = wait(c >= 1); f(c)", "fn f(c) { return load(c) }"),
            "fetch_add(c @ 0, 1); wait(c >= 1); load(c @ rank)");
}

TEST(Atomics, LetSequentialOrderIgnoreTokens) {
  EXPECT_EQ(
      with_counters(
          "t = wait(c >= 1); all = join(t); for i in 0..2 { all += wait(d[i] >= 1) }; quiet after t, all"),
      "wait(c >= 1); join(); for i in 0..2 {; wait(d[i] >= 1); }; quiet");
}

TEST(Atomics, KeepTheirScalarToThemselves) {
  EXPECT_EQ(with_counters("v = load(c); if rank { v += 1 }; n[0] = v"),
            "v = load(c @ rank); v_2 = v; if rank != 0 {; v_2 = v_2 + 1; }; n[0] = v_2");
}

TEST(Atomics, RunOnlyWhereTheyAreNeeded) {
  EXPECT_THAT(with_counters("n[0] = rank == 0 and load(c)"),
              testing::StartsWith("if rank == 0 {; seen = load("));
  EXPECT_THAT(with_counters("n[0] = rank == 0 or load(c)"), HasSubstr("} else {; seen = load("));
  EXPECT_THAT(with_counters("n[0] = load(c) if rank else 0"),
              testing::StartsWith("if rank != 0 {; seen = load("));
  EXPECT_EQ(with_counters("if ranks == 1 and load(c) { quiet }; fence"), "fence");
}

TEST(Atomics, RunFromLeftToRight) {
  EXPECT_EQ(with_counters("n[0] = load(c) - load(c)"),
            "seen = load(c @ rank); seen_2 = load(c @ rank); n[0] = seen - seen_2");
  EXPECT_THAT(with_counters("n[0] = k[0] + wait(c >= 1)"),
              testing::StartsWith("loaded = k[0]; seen = wait("));
  EXPECT_THAT(with_counters("y[:] = w + poll(w != 0)"),
              testing::StartsWith("t7: f32[4] = w; t8: f32[4] = poll("));
  EXPECT_THAT(with_counters("a, b = k[0], load(c); n[a] = b"), HasSubstr("loaded = k[0]; b = load("));
}

TEST(Atomics, LeaveTheirWordsToTheProgram) {
  EXPECT_EQ(with_counters("take = 1; device = 0; on = 3; atomic = 4; relaxed = 5; memory_fence = 6; add = 7;"
                          "wait(c >= take, take); store(c @ device, add + memory_fence, relaxed);"
                          "signal(c @ 0, add atomic + relaxed) on on"),
            "wait(c >= 1, take); store(c @ 0, 13, relaxed); signal(c @ 0, add 9) on 3");
  EXPECT_THAT(with_counters("m = zeros(f32[4, 4]); y[:] = load(m @ x + 1); poll(); memory_fence",
                            "fn load(a) { return a }\nfn poll() { quiet }\nfn memory_fence() { fence }"),
              testing::AllOf(HasSubstr("matmul(m, x)"), testing::EndsWith("quiet; fence")));
}

TEST(Spins, ReadAndThenTest) {
  EXPECT_EQ(with_counters("while load(c @ 0) != 1 { }"),
            "while 1 {; seen = load(c @ 0); if !(seen != 1) {; break; }; }");
}

TEST(Spins, HaveOneReadIfItIsWrittenTwice) {
  const std::string want = "while 1 {; v = load(c @ 0); if !(v < 3) {; break; }; }; n[0] = v";
  EXPECT_EQ(with_counters("v = load(c @ 0); while v < 3 { v = load(c @ 0) }; n[0] = v"), want);
  EXPECT_EQ(with_counters("v = peek(c); while v < 3 { v = peek(c) }; n[0] = v",
                          "fn peek(c) { return load(c @ 0) }"),
            want);
  EXPECT_THAT(with_counters("v = 0; if rank { v = load(c @ 0); while v < 3 { v = load(c @ 0) } }; n[0] = v"),
              HasSubstr("seen = load(c @ 0); if !(seen < 3) {; break; }; }; v = seen; }"));
}

TEST(Spins, StayAsWrittenIfTheReadsDiffer) {
  for (const char* text :
       {"v = load(c @ 0); while v < 3 { v = load(c @ 1) }", "v = load(c); while v < 3 { v = load(c); quiet }",
        "v = 0; v = exchange(c, v); while v < 3 { v = exchange(c, v) }"}) {
    EXPECT_THAT(with_counters(text), Not(HasSubstr("break"))) << text;
  }
}

TEST(Spins, MaskEachSideOfAnExclusiveOr) {
  EXPECT_THAT(with_counters("old = fetch_add(c, 1); while (old ^ load(c)) & 8 == 0 { }"),
              HasSubstr("old & 8 ^ seen & 8 == 0"));
  EXPECT_EQ(with_counters("n[0] = 8 & (rank ^ launch ^ 9)"), "n[0] = rank & 8 ^ launch & 8 ^ 8");
}

TEST(Atomics, AreRefusedWithAReason) {
  for (const auto& [text, want] : TextPairs{
           {"wait(c == 1, take)", "it needs '>=' and not '=='"},
           {"wait(c > 1, take)", "it needs '>=' and not '>'"},
           {"wait(c >= 1, take, reset)", "can 'take' or 'reset', but not both"},
           {"wait(c >= 1, tkae)", "did you mean 'take'"},
           {"wait_any(d >= 1, reset)", "wait_any has no 'reset'"},
           {"v = wait(d >= 1); n[v] = 0", "only a wait for one counter gives a value"},
           {"wait(c >= 1, release)", "this wait only reads, so it cannot release"},
           {"load(c, release)", "this load only reads, so it cannot release"},
           {"store(c, 1, acquire)", "this store only writes, so it cannot acquire"},
           {"signal(c @ 0, add 1, acquire)", "this signal only writes, so it cannot acquire"},
           {"exchange(c, 1, acquire, release)", "write 'acq_rel', or neither"},
           {"load(c, device, system)", "cannot be both 'device' and 'system'"},
           {"load(c, device, device)", "'device' is given twice"},
           {"load(d @ 0)", "load acts on one counter, but this is a slice of 'd'"},
           {"load(k[0] @ 0)", "load needs a counter here"},
           {"store(c @ all, 1)", "store goes to one rank"},
           {"compare_exchange(c, 1)", "compare_exchange needs 'desired'"},
           {"v = store(c, 1)", "this gives no value to assign to 'v'"},
           {"memory_fence(acquire)", "always acquires and releases"},
           {"poll(w > 0)", "expected poll(window != value) or poll(window == value)"},
           {"poll(x != 0)", "poll needs a window here"},
           {"poll(w != x)", "a poll compares each element with one number"},
           {"poll(k != -0.0)", "the window holds i32, so it cannot be polled for the float"},
           {"put(x, w @ 0) on 0", "only an async put can be 'on' a queue"},
           {"store(c @ 0, 1) on 0", "only an async put or a signal can be 'on' a queue"},
           {"signal(c @ 0) on 0.5", "expected an integer"},
           {"window l: i32[8] atomic 12", "a power of two from 4 to 128 bytes, not 12"},
           {"window l: i32[8] atomic 2", "not 2"},
           {"window l: i32[8] atomic 256", "not 256"},
           {"window l: i32[8] atomic rank", "must be a constant"},
       }) {
    EXPECT_THAT(refusal_with_counters(text), HasSubstr(want)) << text;
  }
}

TEST(Atomics, AreOnlyForASequentialKernel) {
  for (const char* text :
       {"wait(c != 0)", "wait(c < 0)", "wait(c <= 0)", "wait(c >= 1, take)", "wait(c >= 1, relaxed)",
        "wait_any(d >= 1)", "load(c)", "store(c, 1)", "memory_fence", "poll(w != 0)", "signal(c @ 0, device)",
        "signal(c @ 0) on 0", "async put(x, w @ 0) on 0", "window l: i32[2] atomic 8"}) {
    EXPECT_THAT(refusal_with_counters(fmt::format("order dataflow; {}", text)),
                HasSubstr("is for sequential order"))
        << text;
  }
  EXPECT_THAT(refusal_with_counters("order dataflow; v = wait(c > 0); n[v] = 0"),
              HasSubstr("this is a token"));
  EXPECT_THAT(refusal("kernel k() {}\nreference { memory_fence }"),
              HasSubstr("a reference does not synchronise"));
}

TEST(Assertions, FailWhereControlFindsThemFalse) {
  EXPECT_EQ(with_counters("assert n[0] < 4"),
            R"(if !(n[0] < 4) {; assert false, "n[0] < 4 does not hold"; })");
  const std::string want = R"(if !(rank == 0) {; assert false, 'no "other" rank'; })";
  EXPECT_EQ(with_counters(R"(assert rank == 0, 'no "other" rank')"), want);
  EXPECT_EQ(with_counters(R"(assert(rank == 0, 'no "other" rank'))"), want);
  EXPECT_EQ(with_counters("assert ranks == 2; if ranks == 1 { assert false }; fence"), "fence");
}

TEST(Assertions, OnConstantsAreJudgedAtOnce) {
  EXPECT_THAT(refusal("fn f(n) { assert n > 2, 'too few slots' }\nkernel k() {\nf(ranks) }"),
              HasSubstr("k.fv:1:11: the assertion fails: too few slots (in the call of 'f' on line 3)"));
  EXPECT_THAT(refusal_with_counters("assert rank, 3"),
              HasSubstr("the message of an assertion is text in quotes"));
}

TEST(Assertions, LeaveTheirWordToTheProgram) {
  EXPECT_EQ(with_counters("assert = rank; assert += 1; n[0] = assert"),
            "assert = rank; assert_2 = assert + 1; n[0] = assert_2");
  EXPECT_EQ(with_counters("assert(false)", "fn assert(a) { quiet }"), "quiet");
}

}  // namespace
}  // namespace flowverify::fv
