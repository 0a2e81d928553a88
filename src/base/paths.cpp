#include "base/paths.h"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>

namespace flowverify {

namespace fs = std::filesystem;

fs::path destination_of(const fs::path& path) {
  constexpr int kMostLinks = 40;  // as in Linux, which then reports a loop
  std::error_code failure;
  fs::path reached = fs::absolute(path, failure);
  for (int links = 0; links < kMostLinks; ++links) {
    const fs::path target = fs::read_symlink(reached, failure);
    if (failure) break;
    reached = reached.parent_path() / target;
  }
  const fs::path canonical = fs::weakly_canonical(reached, failure);
  return failure ? reached : canonical;
}

bool is_same_place(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored) || destination_of(one) / "" == destination_of(other) / "";
}

bool is_open_as(const fs::path& path, int descriptor) {
  struct stat named {};
  struct stat opened {};
  return stat(path.c_str(), &named) == 0 && fstat(descriptor, &opened) == 0 &&
         named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  const fs::path below = path.lexically_relative(folder);
  return !below.empty() && *below.begin() != "..";
}

std::string start_of_file(const fs::path& path, size_t most) {
  std::error_code failure;
  const uintmax_t size = fs::file_size(path, failure);
  if (failure) return {};
  std::string start(std::min<uintmax_t>(size, most), '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  return start;
}

std::optional<fs::path> repository_of(const fs::path& inside) {
  for (fs::path folder = inside;; folder = folder.parent_path()) {
    std::error_code ignored;
    if (fs::exists(folder / ".git", ignored)) return folder;
    if (!folder.has_relative_path()) return std::nullopt;
  }
}

}  // namespace flowverify
