// What the findings about releases, scopes, polls and choices say. A kernel's first statement is on line 2.

#include <gmock/gmock.h>

#include "harness.h"

namespace flowverify::check {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string searched_report(int ranks, const std::string& body, const std::string& settings = "") {
  return to_text(helped_findings("kernel k() {" + body + "\n}\n" + settings, ranks));
}

std::string message_passing(const std::string& send, const std::string& receive) {
  return searched_report(2, "\nwindow w: f32[2] = 0; counter flag\nput(1, w @ 1 - rank)\n" + send + "\n" +
                                receive + "\nv = w + 1");
}

TEST(ReleaseMessage, NamesTheStoreThatNothingReleases) {
  EXPECT_THAT(
      message_passing("store(flag @ 1 - rank, 1, relaxed)", "wait(flag >= 1)"),
      AllOf(HasSubstr("nothing releases the put on line 3: the store on line 4 is relaxed"),
            HasSubstr("help: make the store on line 4 `release`"), Not(HasSubstr("nothing acquires"))));
}

TEST(ReleaseMessage, NamesTheSpinThatAcquiresNothing) {
  EXPECT_THAT(message_passing("store(flag @ 1 - rank, 1)", "while load(flag @ rank, relaxed) == 0 { }"),
              AllOf(HasSubstr("nothing acquires it: the load on line 5 is relaxed"),
                    Not(HasSubstr("nothing releases"))));
}

TEST(ReleaseMessage, NamesTheFenceThatIsTooNarrow) {
  EXPECT_THAT(message_passing("memory_fence(device); store(flag @ 1 - rank, 1, relaxed)", "wait(flag >= 1)"),
              HasSubstr("the memory_fence on line 4 has device scope, which does not reach rank"));
}

TEST(ReleaseMessage, NamesTheOperationThatIsTooNarrow) {
  EXPECT_THAT(
      message_passing("store(flag @ 1 - rank, 1, device)", "wait(flag >= 1)"),
      HasSubstr(
          "race: ranks 1 and 0 use flag on rank 0 at once, but the store on line 4 has only device scope"));
}

TEST(PollMessage, NamesTheOldValue) {
  EXPECT_THAT(searched_report(2, R"(
    window w: i32[2] = 0
    put(1, w @ 1 - rank); barrier
    put(2, w @ 1 - rank)
    v = poll(w != 0))"),
              AllOf(HasSubstr("ambiguous-wait"), HasSubstr("the put on line 4")));
}

TEST(PollMessage, SaysThatTheDataLooksLikeTheSentinel) {
  EXPECT_THAT(searched_report(2, R"(
    window w: i32[2] = 0
    put(i32([1, 0]), w @ 1 - rank)
    v = poll(w != 0))"),
              AllOf(HasSubstr("deadlock: rank 0 polls for ever for w[1]: the put on line 3 wrote it last"),
                    HasSubstr("the bits of the sentinel")));
}

TEST(ChoiceMessage, NamesTheOrderOfArrival) {
  EXPECT_THAT(searched_report(3, R"(
    counter c
    assert fetch_add(c @ 0, 1) != 0 or rank != 2)"),
              HasSubstr("on this schedule c on rank 0 is changed by rank 2, then rank "));
}

TEST(ChoiceMessage, NamesTheStaleRead) {
  EXPECT_THAT(searched_report(2, R"(
    counter data; counter flag
    store(data @ 1 - rank, 1, relaxed); store(flag @ 1 - rank, 1, relaxed)
    wait(flag >= 1, relaxed)
    assert load(data @ rank, relaxed) == 1)"),
              HasSubstr("load on line 5 reads 0 from data, and does not see rank "));
}

TEST(ChoiceMessage, NamesWhoKeepsALock) {
  EXPECT_THAT(searched_report(2, R"(
    counter held
    while exchange(held @ 0, 1) != 0 { }
    if rank == 0 { store(held @ 0, 0) })"),
              AllOf(HasSubstr("deadlock: rank 0 waits for ever"),
                    HasSubstr("rank 1's exchange on line 3 changed it last"),
                    HasSubstr("rank 1 is the first to change held on rank 0")));
}

TEST(ChoiceMessage, NamesTheValueThatASpinMisses) {
  EXPECT_THAT(
      searched_report(2, R"(
    counter c
    if rank == 0 { store(c @ 1, 1); store(c @ 1, 2) }
    if rank == 1 { while load(c @ 1) != 1 { } })"),
      HasSubstr("the 1 that rank 0's store on line 3 left would have done, but the load can miss it"));
}

TEST(Leftovers, CreditIsNoneButAGrowingSurplusIs) {
  const auto ring = [](const std::string& credit, int launches) {
    return searched_report(
        2, "\ncounter c; barrier; signal(c @ 1 - rank, add " + credit + "); wait(c >= launch); barrier",
        "launches " + std::to_string(launches));
  };
  EXPECT_EQ(ring("1", 3), "");
  EXPECT_THAT(ring("1", 1), HasSubstr("leftover-signal"));
  EXPECT_THAT(ring("2", 3), HasSubstr("leftover-signal"));
}

}  // namespace
}  // namespace flowverify::check
