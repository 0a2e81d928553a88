#pragma once

#include <vector>

#include "interp/run.h"
#include "results/case_data.h"
#include "results/model.h"

namespace flowverify::verify {

// Keeps every tensor that an operation reads or writes.
class Capturer final : public interp::Observer {
 public:
  Capturer(const ir::Program& program, results::CaseData& kept) : program_(program), kept_(kept) {}

  bool wants(ir::StatementId) const override { return true; }
  void saw(const interp::Step& step, const trace::Trace& so_far) override;

  std::vector<results::Capture> take() { return std::move(rows_); }

 private:
  void add(results::Capture row, const View& view, ir::BufferId buffer);

  const ir::Program& program_;
  results::CaseData& kept_;
  std::vector<results::Capture> rows_;
};

}  // namespace flowverify::verify
