#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/limits.h"
#include "frontend/pypto/recording.h"

namespace flowverify::pypto {
namespace {

bool stays_inside(const std::filesystem::path& folder, const std::filesystem::path& path) {
  std::error_code failure;
  const auto root = std::filesystem::canonical(folder, failure);
  if (failure) refuse("{}: cannot read it: {}", folder.string(), failure.message());
  const auto target = std::filesystem::weakly_canonical(root / path, failure);
  return !failure && path.is_relative() && path.native().find('\0') == std::string::npos &&
         std::mismatch(root.begin(), root.end(), target.begin(), target.end()).first == root.end() &&
         std::find(path.begin(), path.end(), "..") == path.end();
}

}  // namespace

std::string path_inside(const std::string& folder, const std::string& path) {
  if (!stays_inside(folder, path)) refuse("{}: the path '{}' leads outside the recording", folder, path);
  return (std::filesystem::path(folder) / path).string();
}

Files files_in(const std::string& folder) {
  return {folder, [folder](const std::string& path) {
            return read_text(path_inside(folder, path), limits::kJsonBytes);
          }};
}

// A stage file is not stored if later ones replace all of its bodies, so it reads as one that changes none.
Files stored_files(const std::string& folder, const frontend::Stored& stored, const std::string& prefix) {
  return {folder, [stored, prefix](const std::string& path) -> std::string {
            return stored.files.contains(prefix + path) || path == kManifest ? stored.read(prefix + path)
                                                                             : "{}";
          }};
}

std::optional<std::string> source_text(const std::string& folder, const std::string& file) {
  try {
    return read_text(path_inside(folder, "sources/" + file), limits::kTextBytes);
  } catch (const InputError&) {
    return std::nullopt;  // sources are optional, and only adorn reports
  }
}

}  // namespace flowverify::pypto
