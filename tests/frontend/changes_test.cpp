// How stages that differ in their atomics, waits, polls and queues are described.

#include "frontend/changes.h"

#include <gmock/gmock.h>

#include "frontend/fv/compile.h"

namespace flowverify::frontend {
namespace {

std::string told_between(const std::string& before, const std::string& after) {
  const auto stage = [](const std::string& body, const std::string& path) {
    const auto read = [](const std::string& /*path*/) { return "fn f() { quiet }"; };
    return fv::compile(
               "import 'parts.fv'; kernel k(in x: f32[4]) { counter c; window w: f32[4]\n" + body + "}", path,
               {.ranks = 2, .read = read})
        .kernel;
  };
  std::string text;
  for (const std::string& line : describe_changes(stage(before, "k.fv"), stage(after, "pass.fv"), {}, {}))
    text += line;
  return text;
}

TEST(Changes, NameWhatWasWeakened) {
  EXPECT_EQ(told_between("store(c, 1)", "store(c, 1, relaxed)"),
            "pass.fv:2: a store that releases became a store that is relaxed");
  EXPECT_EQ(told_between("memory_fence", "memory_fence(device)"),
            "pass.fv:2: a memory_fence at system scope became a memory_fence at device scope");
  EXPECT_EQ(told_between("signal(c @ 0) on 1", "signal(c @ 0)"),
            "pass.fv:2: a signal in queue 1 became a signal in no queue");
  EXPECT_EQ(told_between("wait(c != 0)", "wait(c < 0)"),
            "pass.fv:2: a wait for anything but 0 became a wait for less than 0");
  EXPECT_EQ(told_between("poll(w != 0)", "poll(w == 1)"),
            "pass.fv:2: a poll for anything but 0 became a poll for 1");
  EXPECT_EQ(told_between("fetch_add(c, 1)", ""), "k.fv:2: a fetch_add on c at peer rank was dropped");
}

}  // namespace
}  // namespace flowverify::frontend
