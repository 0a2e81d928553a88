#include "frontend/pypto/read/data_files.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "ir/common_shape.h"
#include "tensor/tensor_file.h"

namespace flowverify::pypto {
namespace {

void require_one_input(const std::string& path, const TensorFile& file, const Recording::Argument& argument) {
  const StoredTensor& own = file.at(frontend::kInputKey + argument.name);
  const StoredTensor& first = file.at(frontend::kInputKey + argument.same_as);
  if (own.type != first.type || own.shape.product() != first.shape.product()) {
    refuse("{}: '{}' is the same tensor as '{}', but their inputs are {}{} and {}{}", path, argument.name,
           argument.same_as, name_of(own.type.value()), to_string(own.shape), name_of(first.type.value()),
           to_string(first.shape));
  }
  if (!have_same_bytes(file.load(own), file.load(first)))
    refuse("{}: '{}' is the same tensor as '{}', but their inputs differ", path, argument.name,
           argument.same_as);
}

}  // namespace

bool have_same_bytes(const flowverify::Tensor& a, const flowverify::Tensor& b) {
  return a.view.count() == 0 ||
         std::memcmp(a.view.data, b.view.data, a.view.count() * size_of(a.view.type)) == 0;
}

DataPaths data_paths(const Files& files, const Recording& recording, int launches) {
  DataPaths paths = recording.data;
  if (launches > 0 && launches < std::ssize(paths)) paths.resize(launches);
  for (std::vector<std::string>& launch : paths) {
    for (std::string& file : launch) file = path_inside(files.folder, file);
  }
  return paths;
}

std::vector<Types> types_of_inputs(const Recording& recording, const DataPaths& data) {
  std::vector<Types> by_rank(recording.ranks);
  for (const std::vector<std::string>& launch : data) {
    for (size_t rank = 0; rank < launch.size(); ++rank) {
      const std::string& path = launch[rank];
      const TensorFile file = TensorFile::open(path);
      for (size_t i = 0; i < recording.arguments.size(); ++i) {
        const StoredTensor& stored = file.at(frontend::kInputKey + recording.arguments[i].name);
        if (!stored.type) refuse("{}: '{}' has the unknown type {}", path, stored.name, stored.type_name);
        if (i == by_rank[rank].size()) by_rank[rank].push_back({*stored.type, stored.shape});
        const ir::TensorType& first = by_rank[0][i];
        if (first.type != *stored.type || stored.shape.size() != first.shape.size()) {
          refuse("{}: '{}' is {}{}, but on rank 0{} it is {} with {} dimensions", path, stored.name,
                 name_of(*stored.type), to_string(stored.shape), data.size() > 1 ? " in launch 0" : "",
                 name_of(first.type), first.shape.size());
        }
        ir::widen_to_fit(stored.shape, by_rank[rank][i].shape);
        if (!recording.arguments[i].same_as.empty()) require_one_input(path, file, recording.arguments[i]);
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

}  // namespace flowverify::pypto
