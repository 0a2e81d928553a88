// What every front end must do. A new one adds an example to kExamples.

#include "frontend/front_end.h"

#include <gtest/gtest.h>

#include <map>

#include "base/error.h"
#include "frontend/listing.h"

namespace flowverify::frontend {
namespace {

// A kernel for four ranks, by the key of its front end.
const std::map<std::string_view, std::string> kExamples{
    {"program", FLOWVERIFY_SOURCE_DIR "/tests/answers/second_launch.fv"},
    {"recording", FLOWVERIFY_SOURCE_DIR "/configs/recordings/ring_sum"},
    {"triton", FLOWVERIFY_SOURCE_DIR "/tests/recordings/triton_ring"},
};

TEST(FrontEnds, EachHasItsOwnKeyAndIsRecognisedInOneWay) {
  std::set<std::string_view> keys;
  for (const FrontEnd* front_end : front_ends()) {
    EXPECT_TRUE(keys.insert(front_end->case_key).second) << front_end->case_key;
    EXPECT_NE(front_end->extension.empty(), front_end->manifest.empty()) << front_end->case_key;
    EXPECT_EQ(front_end->manifest.empty() ? front_end_for_extension(front_end->extension)
                                          : front_end_for_manifest(front_end->manifest),
              front_end);
  }
  EXPECT_EQ(front_end_for_extension(""), nullptr);
  EXPECT_EQ(front_end_for_manifest(""), nullptr);
}

TEST(FrontEnds, EachMakesItsLastStageAgainFromTheFilesThatItAsksToHaveStored) {
  for (const FrontEnd* front_end : front_ends()) {
    SCOPED_TRACE(front_end->case_key);
    const Source source{front_end, kExamples.at(front_end->case_key)};
    const Settings settings{.ranks = 4};
    const std::unique_ptr<Kernel> kernel = front_end->open(source);
    const size_t last = kernel->stage_names().size() - 1;
    const Lowered lowered = kernel->lower(settings);
    const ir::Program program = lowered.stages->advance_to(last).value();
    ASSERT_EQ(lowered.arguments.size(), program.arguments.size());

    Stored stored;
    for (const std::string& file : lowered.stages->files_needed()) stored.files.insert(file);
    stored.read = [&](const std::string& file) {
      if (!stored.files.contains(file)) refuse("{} was not stored", file);
      return lowered.stages->read(file);
    };
    std::vector<ir::TensorType> types;
    types.reserve(lowered.arguments.size());
    for (const Argument& argument : lowered.arguments) types.push_back({argument.type, argument.shape});
    stored.arguments.assign(settings.ranks, types);
    const std::unique_ptr<Kernel> again = front_end->reopen(source, stored);
    EXPECT_EQ(again->stage_names(), kernel->stage_names());
    EXPECT_EQ(listing_of(again->lower(settings).stages->advance_to(last).value()), listing_of(program));

    stored.files.clear();
    EXPECT_THROW(front_end->reopen(source, stored)->lower(settings), InputError);
  }
}

}  // namespace
}  // namespace flowverify::frontend
