#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "results/reader.h"

namespace flowverify::report {

struct KeptTensor {
  results::DataOffset data = results::kNotKept;
  DType type = DType::kF32;
  std::vector<int64_t> shape;
  auto operator<=>(const KeptTensor&) const = default;
};

// A tensor that is zero but for some parts, which lie inside it and do not overlap.
struct KeptParts {
  DType type = DType::kF32;
  std::vector<int64_t> shape;
  std::map<std::vector<int64_t>, KeptTensor> parts;  // by offset
  auto operator<=>(const KeptParts&) const = default;
};

// Copies one rank's kept tensors from the results file to .data files beside its CSV files. PyPTO's scripts
// look for them in a folder named after the stage, so each is linked there too.
class DataFiles {
 public:
  DataFiles(const results::Reader* reader, int case_index, int rank, std::filesystem::path folder)
      : reader_(reader), case_index_(case_index), rank_(rank), folder_(std::move(folder)) {}

  std::optional<Tensor> read(const KeptTensor& tensor) const;

  // The file's name, or nothing for a tensor that was not kept. Equal tensors share a file.
  std::string write(const KeptTensor& tensor, const std::string& stage);
  std::string write_whole(const KeptParts& whole, const std::string& stage);

  // A file of one f32, which is a NaN if the flag is raised and else 0. PyPTO's scripts fail any NaN.
  std::string write_flag(bool raised, const std::string& stage);

 private:
  std::string new_file(const View& dense);
  const std::string& linked(const std::string& name, const std::string& stage);

  const results::Reader* reader_;
  int case_index_;
  int rank_;
  std::filesystem::path folder_;
  std::map<KeptTensor, std::string> names_;
  std::map<KeptParts, std::string> names_of_wholes_;
  std::map<bool, std::string> names_of_flags_;
  int64_t files_ = 0;
  std::set<std::filesystem::path> links_;
};

}  // namespace flowverify::report
