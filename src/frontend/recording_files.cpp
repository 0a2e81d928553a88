#include "frontend/recording_files.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/limits.h"
#include "ir/common_shape.h"
#include "tensor/tensor_file.h"

namespace flowverify::frontend {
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

std::string shown_path(const Files& files, const std::string& path) {
  return (std::filesystem::path(files.folder) / path).string();
}

Files files_in(const std::string& folder) {
  return {folder, [folder](const std::string& path) {
            return read_text(path_inside(folder, path), limits::kJsonBytes);
          }};
}

Files stored_files(const std::string& folder, const Stored& stored, const std::string& prefix) {
  return {folder, [read = stored.read, prefix](const std::string& path) { return read(prefix + path); }};
}

std::optional<std::string> copied_source(const std::string& folder, const std::string& path) {
  try {
    return read_text(path_inside(folder, path), limits::kTextBytes);
  } catch (const InputError&) {
    return std::nullopt;  // sources are optional, and only adorn reports
  }
}

DataPaths data_paths(const Files& files, DataPaths listed, int launches) {
  if (launches > 0 && launches < std::ssize(listed)) listed.resize(launches);
  for (std::vector<std::string>& launch : listed) {
    for (std::string& file : launch) file = path_inside(files.folder, file);
  }
  return listed;
}

std::vector<Types> types_of_inputs(std::span<const std::string> arguments, const DataPaths& data) {
  std::vector<Types> by_rank(data.empty() ? 0 : data.front().size());
  for (const std::vector<std::string>& launch : data) {
    for (size_t rank = 0; rank < launch.size(); ++rank) {
      const std::string& path = launch[rank];
      const TensorFile file = TensorFile::open(path);
      for (size_t i = 0; i < arguments.size(); ++i) {
        const StoredTensor& stored = file.at(kInputKey + arguments[i]);
        if (!stored.type) refuse("{}: '{}' has the unknown type {}", path, stored.name, stored.type_name);
        if (i == by_rank[rank].size()) by_rank[rank].push_back({*stored.type, stored.shape});
        const ir::TensorType& first = by_rank[0][i];
        if (first.type != *stored.type || stored.shape.size() != first.shape.size()) {
          refuse("{}: '{}' is {}{}, but on rank 0{} it is {} with {} dimensions", path, stored.name,
                 name_of(*stored.type), to_string(stored.shape), data.size() > 1 ? " in launch 0" : "",
                 name_of(first.type), first.shape.size());
        }
        ir::widen_to_fit(stored.shape, by_rank[rank][i].shape);
      }
    }
  }
  return by_rank;
}

Types common_types(std::span<const Types> by_rank) {
  Types common = by_rank.empty() ? Types() : by_rank.front();
  for (const Types& types : by_rank) {
    for (size_t i = 0; i < std::min(common.size(), types.size()); ++i)
      ir::widen_to_fit(types[i].shape, common[i].shape);
  }
  return common;
}

}  // namespace flowverify::frontend
