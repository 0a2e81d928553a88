#include "verify/shell_command.h"

#include <gtest/gtest.h>

namespace flowverify::verify {
namespace {

TEST(Command, QuotesWhatAShellWouldRead) {
  const cases::Case spec{.origin = "it's $(here).toml", .selector = "-a b", .ranks = 2, .seed = 5};
  EXPECT_EQ(command_for(spec, {.selection = {.seeds = {5}}}),
            R"(flowverify-dist -n 2 'it'\''s $(here).toml' --case='-a b' --seed 5)");
}

TEST(Command, CarriesTheSearchOfSchedules) {
  EXPECT_EQ(command_for({.origin = "lock.fv"}, {.selection = {.schedules = 500, .sample = true}}),
            "flowverify-dist lock.fv --schedules 500 --sample");
}

}  // namespace
}  // namespace flowverify::verify
