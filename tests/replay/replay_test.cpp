#include "replay/replay.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "cases/fixtures.h"
#include "verify/run_job.h"

namespace flowverify::replay {
namespace {

using cases::kShift;
using cases::replaced;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

class Replay : public cases::FolderTest {
 protected:
  void store(const std::string& case_path, verify::Capture capture) const {
    fabric::run_in_process(4, [&](fabric::Fabric& job) {
      results::Writer writer(path("results.h5"), job);
      verify::Listener silent;
      verify::store_results(
          verify::run_job({.selection = {.paths = {case_path}}, .capture = capture}, job, &writer, silent),
          job, writer);
    });
  }

  Replayed replay_last_stage() const {
    const results::Reader reader(path("results.h5"));
    const results::Results results = reader.results();
    return replay_rank(reader, results, 0, results.cases.at(0).stages.back(), 1);
  }

  void expect_same_again() const {
    const Replayed replayed = replay_last_stage();
    EXPECT_THAT(replayed.differences, IsEmpty());
    EXPECT_GT(replayed.compared, 0);
    EXPECT_EQ(replayed.same, replayed.compared);
  }
};

TEST_F(Replay, NeedsNoFileButTheResults) {
  store(write("k.fv", kShift), verify::Capture::kAll);
  std::filesystem::remove(path("k.fv"));
  expect_same_again();

  std::filesystem::copy(FLOWVERIFY_SOURCE_DIR "/configs/recordings/ring_sum", path("recording"),
                        std::filesystem::copy_options::recursive);
  store(path("recording"), verify::Capture::kAll);
  std::filesystem::remove_all(path("recording"));
  expect_same_again();
}

TEST_F(Replay, TakesTheLaunchesOfTheCaseWhereItsStagesDisagree) {
  write("k.fv", kShift);
  write("later.fv", replaced(kShift, "launches 1", "launches 3"));
  store(write("k.toml", "program = 'k.fv'\nstages = ['later.fv']\nlaunches = 1"), verify::Capture::kAll);
  expect_same_again();
}

TEST_F(Replay, SaysHowToStoreTheInputsThatAPassLeavesOut) {
  store(write("k.fv", kShift), verify::Capture::kOutputs);
  EXPECT_THAT([&] { replay_last_stage(); }, ThrowsMessage<InputError>(HasSubstr("--capture all")));
}

}  // namespace
}  // namespace flowverify::replay
