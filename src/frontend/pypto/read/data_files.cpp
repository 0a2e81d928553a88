#include "frontend/pypto/read/data_files.h"

#include "base/error.h"
#include "ir/common_shape.h"
#include "tensor/tensor_file.h"

namespace flowverify::pypto {

std::vector<std::string> data_paths(const Files& files, const Recording& recording) {
  std::vector<std::string> paths;
  paths.reserve(recording.data.size());
  for (const std::string& file : recording.data) paths.push_back(path_inside(files.folder, file));
  return paths;
}

std::vector<ir::TensorType> types_of_inputs(const Recording& recording,
                                            const std::vector<std::string>& data) {
  std::vector<ir::TensorType> types;
  for (const std::string& path : data) {
    const TensorFile file = TensorFile::open(path);
    for (size_t i = 0; i < recording.arguments.size(); ++i) {
      const StoredTensor& stored = file.at(frontend::kInputKey + recording.arguments[i].name);
      if (!stored.type) refuse("{}: '{}' has the unknown type {}", path, stored.name, stored.type_name);
      if (i == types.size()) types.push_back({*stored.type, stored.shape});
      ir::TensorType& common = types[i];
      if (common.type != *stored.type || stored.shape.size() != common.shape.size()) {
        refuse("{}: '{}' is {}{}, but on rank 0 it is {} with {} dimensions", path, stored.name,
               name_of(*stored.type), to_string(stored.shape), name_of(common.type), common.shape.size());
      }
      ir::widen_to_fit(stored.shape, common.shape);
    }
  }
  return types;
}

}  // namespace flowverify::pypto
