#pragma once

// All that lets messages speak of a recording as its author wrote it. It follows the stages as they are read.

#include <set>
#include <string>
#include <vector>

#include "frontend/pypto/names/control_headers.h"
#include "frontend/pypto/names/repeats.h"
#include "frontend/pypto/names/tensor_names.h"
#include "frontend/pypto/read/missing_stages.h"
#include "ir/program.h"

namespace flowverify::pypto {

class AuthorsWords {
 public:
  // The manifest must outlive this.
  void read_first_stage(const Files& files, const Manifest& manifest, Bodies& bodies);

  // `earlier` has the bodies that the stage numbered `stage` replaced, and `bodies` all as they are now.
  void read_later_stage(size_t stage, const Bodies& earlier, Bodies& bodies, const MissingStages& missing);

  // Gives a program PyPTO's words for advice, and adds the labels of this kernel's repeats.
  void describe_language(ir::Program& program) const;

  const TensorNames& names() const { return names_; }
  const ControlHeader& header_of(const Step& loop_or_branch) const { return headers_.at(&loop_or_branch); }

  // What a replay needs, besides the bodies, to give the same names and lines.
  const std::vector<std::string>& sources_needed() const { return sources_needed_; }
  const std::set<size_t>& stages_needed() const { return stages_needed_; }

 private:
  Repeats repeats_;
  TensorNames names_;
  ControlHeaders headers_;
  std::vector<std::string> sources_needed_;
  std::set<size_t> stages_needed_;
  std::map<std::string, size_t> last_changed_;  // by body
};

}  // namespace flowverify::pypto
