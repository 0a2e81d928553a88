#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "cases/fixtures.h"
#include "verify/run_job.h"

namespace flowverify::verify {

using cases::kShift;
using cases::replaced;

inline std::string without_reference(const std::string& text) {
  return text.substr(0, text.find("reference"));
}

inline results::Results run_on(int ranks, const Options& options) {
  results::Results results;
  fabric::run_in_process(ranks, [&](fabric::Fabric& job) {
    Listener silent;
    results::Results own = run_job(options, job, nullptr, silent);
    if (job.rank() == 0) results = std::move(own);
  });
  return results;
}

inline std::vector<std::string> kinds_in(const results::Stage& stage) {
  std::vector<std::string> kinds;
  kinds.reserve(stage.findings.size());
  for (const results::Judged& judged : stage.findings) kinds.emplace_back(name_of(judged.finding.kind));
  return kinds;
}

class InFolder : public cases::FolderTest {
 protected:
  // Runs k.fv, under a TOML case with these further keys.
  results::Case run(const std::string& program, const std::string& keys = "", Options options = {},
                    int ranks = 3) const {
    write("k.fv", program);
    options.selection.paths = {write("k.toml", "program = 'k.fv'\n" + keys)};
    return run_on(ranks, options).cases.at(0);
  }
};

}  // namespace flowverify::verify
