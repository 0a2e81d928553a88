#include "frontend/pypto/read/data_files.h"

#include <cstring>

#include "base/error.h"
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

std::vector<Types> types_of_inputs(const Recording& recording, const DataPaths& data) {
  std::vector<std::string> names;
  names.reserve(recording.arguments.size());
  for (const Recording::Argument& argument : recording.arguments) names.push_back(argument.name);
  std::vector<Types> by_rank = frontend::types_of_inputs(names, data);
  for (const Recording::Argument& argument : recording.arguments) {
    if (argument.same_as.empty()) continue;
    for (const std::vector<std::string>& launch : data) {
      for (const std::string& path : launch) require_one_input(path, TensorFile::open(path), argument);
    }
  }
  return by_rank;
}

}  // namespace flowverify::pypto
