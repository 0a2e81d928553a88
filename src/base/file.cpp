#include "base/file.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/error.h"

namespace flowverify {

std::string read_text(const std::string& path, int64_t max_bytes) {
  std::error_code failure;
  const auto size = static_cast<int64_t>(std::filesystem::file_size(path, failure));
  if (failure) refuse("{}: cannot read it: {}", path, failure.message());
  if (size > max_bytes) refuse("{}: it has {} bytes, and the limit is {}", path, size, max_bytes);

  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), size)) {
    refuse("{}: cannot read it: {}", path, std::strerror(errno));
  }
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

}  // namespace flowverify
