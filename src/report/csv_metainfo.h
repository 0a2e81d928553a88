#pragma once

// verify_graph_data_metainfo.csv, which lists the tensors of one rank for PyPTO's scripts to compare.

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "report/csv_data.h"
#include "report/csv_numbers.h"
#include "report/csv_sheet.h"
#include "results/model.h"

namespace flowverify::report {

// Whether the case was run with `--capture all`, without which the file has no rows.
bool has_operations_tensors(const results::Case& owner);

class MetainfoSheet {
 public:
  MetainfoSheet(const results::Case& owner, int rank, DataFiles& data);

  const std::string& text() const { return sheet_.text(); }

 private:
  struct Inputs {
    std::vector<std::string> files;
    std::vector<std::string> shapes;
    std::vector<std::string> storages;
  };
  struct Filed {
    std::string file;
    std::vector<int64_t> shape;
  };

  void add_probes(const results::Stage& probed);
  void add_probe(const results::Stage& probed, const results::Probe& probe, const std::string& whole_file);
  Inputs inputs_of(const results::Probe& probe) const;
  std::string file_of_stored_part(const results::Stage& probed, const results::Probe& store);

  void add_captures(const results::Stage& ran);
  void add_run(const results::Stage& ran, std::span<const results::Capture> tensors);

  void add_outcome(const results::Stage& stage);
  void add_launch_row(int32_t launch, int64_t number, const std::string& name, const KeptTensor& tensor,
                      const std::string& file);

  void set_body(const results::Stage& stage, const std::string& body, int32_t position);
  void set_inputs(const Inputs& inputs);
  void end_row(const std::string& file);

  const results::Case& case_;
  int rank_;
  DataFiles& data_;
  Sheet sheet_;
  TensorNumbers numbers_;
  std::string phase_;  // of the stage at hand
  // The latest row of each tensor in that stage, by body, loop indices, call of a leaf and number.
  std::map<std::tuple<std::string, std::string, int64_t, int64_t>, Filed> latest_;
};

}  // namespace flowverify::report
