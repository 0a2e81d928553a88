#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace flowverify::cases {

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

// Gives each test a folder of its own.
class FolderTest : public ::testing::Test {
 protected:
  FolderTest() { EXPECT_NE(mkdtemp(folder_.data()), nullptr); }
  ~FolderTest() override { std::filesystem::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }

  std::string write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << text;
    return path(name);
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "flowverify-test-XXXXXX";
};

}  // namespace flowverify::cases
