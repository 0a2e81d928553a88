#pragma once

#include <cstdint>
#include <string>

#include "cli/exit_status.h"
#include "report/report.h"
#include "verify/options.h"

namespace flowverify::cli {

struct Arguments {
  enum class Command : uint8_t { kVerify, kReport, kPrint, kReplay, kShowText, kRefuse };
  Command command = Command::kVerify;
  std::string text;  // the help or the version for kShowText, and the mistake for kRefuse

  verify::Options options;
  int ranks = 0;  // 0 if not given
  int ranks_per_process = 1;
  int verbosity = 0;
  std::string results_file = "flowverify-results.h5";
  report::Request reports;

  std::string stage;  // to print or replay
  int rank = 0;       // to replay
};

// A mistake gives the command kRefuse, with the reports that were asked for.
Arguments parse_arguments(int count, const char* const* words);

}  // namespace flowverify::cli
