#include "verify/shell_command.h"

#include <gtest/gtest.h>

namespace flowverify::verify {
namespace {

TEST(Command, QuotesWhatAShellWouldRead) {
  const cases::Case spec{.origin = "it's $(here).toml", .selector = "-a b", .ranks = 2};
  EXPECT_EQ(command_for(spec, {.selection = {.seed = 5}}),
            R"(flowverify-dist -n 2 'it'\''s $(here).toml' --case='-a b' --seed 5)");
}

}  // namespace
}  // namespace flowverify::verify
