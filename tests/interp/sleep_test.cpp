// A rank that has nothing to do sleeps through rounds. That must change nothing but the work.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "interp/harness.h"

namespace flowverify::interp {
namespace {

// Counts the rounds for which its rank is awake, and may keep it awake for all.
class Watched final : public fabric::Fabric {
 public:
  Watched(Fabric& inner, bool may_sleep) : inner_(inner), may_sleep_(may_sleep) {}

  int rank() const override { return inner_.rank(); }
  fabric::Layout layout() const override { return inner_.layout(); }
  uint32_t exchange(fabric::Parcels& parcels, uint32_t flags) override {
    ++rounds_awake;
    return inner_.exchange(parcels, flags);
  }
  fabric::Agreement sleep(fabric::Parcels& arrived) override {
    if (!may_sleep_) return {exchange(arrived, 0)};
    ++rounds_awake;
    return inner_.sleep(arrived);
  }
  void broadcast(Bytes& bytes, int root) override { inner_.broadcast(bytes, root); }
  std::unique_ptr<Fabric> first(int count) override { return inner_.first(count); }

  int rounds_awake = 0;

 private:
  Fabric& inner_;
  bool may_sleep_;
};

struct Story {
  std::vector<std::string> events;  // and last the output
  int rounds_awake = 0;
};

std::vector<Story> stories_of(const ir::Program& program, bool may_sleep) {
  std::vector<Story> stories(program.ranks);
  fabric::run_in_process(program.ranks, [&](fabric::Fabric& inner) {
    Watched fabric(inner, may_sleep);
    const Arguments arguments{zero_tensor(DType::kI32, {1})};
    const Trace trace = run(program, std::span(&arguments, 1), fabric, {}).trace;
    Story& story = stories[fabric.rank()];
    for (const Event& event : trace.events)
      story.events.push_back(fmt::format("{} at {}: {}", event.statement, event.time, event.finished));
    story.events.push_back(fmt::format("{} with {}", static_cast<int>(trace.ending),
                                       load_int(arguments[0].view.data, DType::kI32)));
    story.rounds_awake = fabric.rounds_awake;
  });
  return stories;
}

// Ranks 0 and 1 keep the rounds going. Now and then one of them does something to another rank.
ir::Program with_two_players(int ranks, int rallies, const std::string& now_and_then,
                             const std::string& others) {
  const std::string text = fmt::format(R"(kernel k(out y: i32[1]) {{
    window w: i32[1] = 0
    counter ball
    counter c
    y[0] = 0
    if rank < 2 {{
      for i in 0..{} {{
        signal(ball @ 1 - rank, add 1)
        wait(ball >= i + 1)
        other = 2 + i / 7 % (ranks - 2)
        if i % 7 == 6 and rank == i % 2 {{ {} }}
      }}
    }} else {{ {} }}
    barrier
  }})",
                                       rallies, now_and_then, others);
  return fv::compile(text, "test.fv", {.ranks = ranks}).kernel;
}

TEST(Sleep, ChangesNoEventOfARun) {
  const std::vector<std::string> deeds{"signal(c @ other, add 1)",      "put(ones(i32[1]), w @ other, add)",
                                       "y[:] = y + get(w @ other)",     "y[0] = fetch_add(c @ other, 1)",
                                       "while load(c @ other) < 0 { }", "async get(w @ other, y); quiet"};
  const std::vector<std::string> pastimes{
      "wait(c >= 1)",
      "wait(c >= 2); clear(c); wait(c == 0)",
      "y[:] = poll(w != 0)",
      "while load(c @ 2) < 1 { }",
      "y[:] = get(w @ 0); put(y + 1, w @ rank); y[:] = w",
      "parallel b in 0..2 { if b == 0 { wait(c >= 1) } else { signal(c @ rank, add 1) } }",
      "y[0] = fetch_add(c @ 2, 1)"};
  std::minstd_rand random(3);
  const auto two_of = [&](const std::vector<std::string>& choices) {
    const std::string& first = choices[random() % choices.size()];
    return first + "\n" + choices[random() % choices.size()];
  };
  int rounds_saved = 0;
  for (int trial = 0; trial < 60; ++trial) {
    const std::string deed = two_of(deeds);
    const std::string pastime = two_of(pastimes);
    const ir::Program program = with_two_players(4, 30, deed, pastime);
    const std::vector<Story> awake = stories_of(program, false);
    const std::vector<Story> asleep = stories_of(program, true);
    for (int rank = 0; rank < program.ranks; ++rank) {
      ASSERT_EQ(asleep[rank].events, awake[rank].events) << deed << "\n--\n" << pastime;
      rounds_saved += awake[rank].rounds_awake - asleep[rank].rounds_awake;
    }
  }
  EXPECT_GT(rounds_saved, 1000);
}

TEST(Sleep, AnIdleRanksWorkDoesNotGrowWithTheOthersRounds) {
  const auto rounds_of_last = [](int rallies) {
    return stories_of(with_two_players(5, rallies, "", ""), true).back().rounds_awake;
  };
  EXPECT_EQ(rounds_of_last(200), rounds_of_last(20));
}

}  // namespace
}  // namespace flowverify::interp
