#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "verify/job.h"

namespace flowverify::verify {

// Each rank ends with twice its left neighbour's x. Tests plant faults in it with `replaced`.
inline const std::string kShift = R"(param N = 8; launches 1
kernel shift(in x: f32[4, N], out y: f32[4, N]) {
  window inbox: f32[4, N]
  counter arrived[1]
  right = (rank + 1) % ranks
  twice = x + x
  put(twice, inbox @ right)
  signal(arrived[0] @ right, add 1)
  wait(arrived[0] >= 1)
  y[:] = inbox
}
reference {
  y[:] = 2 * all_gather(x)[(rank + ranks - 1) % ranks]
}
)";

inline std::string replaced(std::string text, const std::string& old_part, const std::string& new_part) {
  const size_t at = text.find(old_part);
  EXPECT_NE(at, std::string::npos) << old_part;
  return text.replace(at, old_part.size(), new_part);
}

inline std::string without_reference(const std::string& text) {
  return text.substr(0, text.find("reference"));
}

inline results::Results run_on(int ranks, const Options& options) {
  results::Results results;
  fabric::run_in_process(ranks, [&](fabric::Fabric& job) {
    Listener deaf;
    results::Results own = run_job(options, job, nullptr, deaf);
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

// Gives each test a folder of its own.
class InFolder : public ::testing::Test {
 protected:
  InFolder() { EXPECT_NE(mkdtemp(folder_.data()), nullptr); }
  ~InFolder() override { std::filesystem::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }

  std::string write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << text;
    return path(name);
  }

  // Runs k.fv, under a TOML case with these further keys.
  results::Case run(const std::string& program, const std::string& keys = "", Options options = {},
                    int ranks = 3) const {
    write("k.fv", program);
    options.paths = {write("k.toml", "program = 'k.fv'\n" + keys)};
    return run_on(ranks, options).cases.at(0);
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "flowverify-test-XXXXXX";
};

}  // namespace flowverify::verify
