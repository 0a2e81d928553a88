#pragma once

// The programs of a case, whether they are written in .fv or recorded.

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cases/case.h"
#include "frontend/fv/compile.h"
#include "frontend/pypto/recording.h"
#include "ir/program.h"

namespace flowverify::cases {

class Stages {
 public:
  virtual ~Stages() = default;

  // Stages must come in order, and any may be left out. Gives nothing if the program is the last one again.
  // Throws InputError.
  virtual std::optional<ir::Program> advance_to(size_t stage) = 0;

  // What must be read again to make the program of the stage reached, and the contents of one of those.
  virtual std::vector<std::string> files_needed() const = 0;
  virtual std::string read(const std::string& file) const = 0;

  // The text of a file that Program::files names, if it is at hand.
  virtual std::optional<std::string> source_text(const std::string& file) const = 0;
};

std::vector<std::string> stage_names(const Case& written);
std::vector<std::string> stage_names(const pypto::Recording& recording);

using ReadFile = std::function<std::string(const std::string& path)>;
std::string read_program_file(const std::string& path);

struct CompiledFile {
  std::string path;
  std::string text;
  fv::Compiled compiled;
};

// Of two parameters with one name, the later holds.
fv::Options compile_options(const Case& written);

// One for each stage. Refuses a stage whose arguments are not those of the first.
std::vector<CompiledFile> compile_stages(const Case& written, const ReadFile& read);
std::set<std::string> parameters_declared(const std::vector<CompiledFile>& files);

std::unique_ptr<Stages> written_stages(std::vector<CompiledFile> files);
std::unique_ptr<Stages> recorded_stages(pypto::Files files, std::vector<ir::TensorType> arguments);

}  // namespace flowverify::cases
