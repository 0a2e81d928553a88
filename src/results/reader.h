#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "results/model.h"
#include "tensor/view.h"

namespace flowverify::results {

// Reads a results file in one process, with or without MPI_Init. Throws InputError for a file that is
// missing, damaged, of another kind or of a later format. It goes on reading the file that it opened, even if
// another takes its path.
class Reader {
 public:
  explicit Reader(const std::string& path) : Reader(path, path) {}
  Reader(const std::string& path, const std::string& name);  // messages call it `name`
  ~Reader();

  Results results() const;

  // What CaseData::keep was given on that rank, in the case at that position of Results::cases.
  Tensor tensor(int case_index, int rank, DataOffset data, DType type,
                const std::vector<int64_t>& shape) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Whether some release of this program wrote the file. One that HDF5 cannot open does not count.
bool is_results_file(const std::string& path);

}  // namespace flowverify::results
