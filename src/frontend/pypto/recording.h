#pragma once

// A recording of one launch of a PyPTO kernel. It is untrusted: whatever is malformed is an InputError.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bounds.h"
#include "frontend/front_end.h"
#include "frontend/pypto/read/release.h"
#include "frontend/recording_files.h"
#include "ir/program.h"

namespace flowverify::pypto {

inline constexpr const char* kManifest = "recording.json";

using frontend::Files;
using frontend::files_in;
using frontend::path_inside;
using frontend::shown_path;

// As frontend::stored_files, but a stage file that was not stored reads as one that changes nothing.
Files stored_recording(const std::string& folder, const frontend::Stored& stored,
                       const std::string& prefix = "");

// The text of a file that Program::files names, if the folder has a copy under sources/.
std::optional<std::string> source_text(const std::string& folder, const std::string& file);

// What the manifest says, apart from control flow.
struct Recording {
  struct Argument {
    std::string name;
    std::vector<int64_t> slots;
    Bounds tolerance;        // its own; see `bounds_given`
    bool unwritten = false;  // it holds nothing before the launch, whatever its input says
    bool nz = false;         // the graph pads it to whole fractals; its data is row-major all the same
    std::string same_as;     // the first argument that is the same memory, if that is another
  };
  // One compilation, and the ranks that run it.
  struct Variant {
    std::vector<int32_t> ranks;
    std::string kernel;
    std::vector<size_t> arguments;  // their positions among those of the whole recording
  };
  struct Stage {
    std::string name;
    std::optional<std::string> file;  // none for a pass that ran but was not recorded
  };
  struct Chip {
    int64_t architecture = 0;                 // as PyPTO numbers them, such as 2201
    std::map<std::string, int64_t> memories;  // their sizes in bytes, by name
  };
  int64_t version = 1;  // of the format
  std::string kernel;
  int32_t ranks = 1;
  std::vector<ir::Group> groups;
  std::vector<Argument> arguments;  // in the order of Program::arguments
  Bounds tolerance;
  // Safetensors files, by launch and then rank. There is at least one launch. Open them through path_inside.
  std::vector<std::vector<std::string>> data;
  std::vector<Stage> stages;  // never empty, the first has a file, and no two have one name
  std::optional<Chip> chip;   // that it was compiled for, if the recorder noted it
  Release release;
  // None if all ranks run one compilation. Otherwise `stages` are the first variant's, and no argument has
  // slots.
  std::vector<Variant> variants;
};

Recording read_recording(const Files& files);

// The bounds that the user chose for an argument whose tensors have that type.
Bounds bounds_given(const Recording& recording, size_t argument, DType type);

class StageWriter;
class WindowPool;

// "combine/", or "combine-2/" if that is `taken`.
std::string prefix_for_kernel(std::string kernel, std::span<const std::string> taken);

// Turns stages into programs. It keeps only the newest form of each body, so stages must come in order.
class Importer {
 public:
  // `arguments` has one type for each of the recording's, with ir::kUnknownSize where ranks differ.
  // In a chain, `prefix` goes before the names of its bodies and source files in the program.
  // Of a recording with variants it imports one, whose own the `arguments` then are. Variants share their
  // source files, so only their bodies get the prefix.
  Importer(Files files, std::vector<ir::TensorType> arguments, std::string prefix = "", size_t variant = 0);
  Importer(Importer&&) noexcept;
  ~Importer();

  // Reads the stage files up to this one, which must have been recorded. False if none of them changed a body
  // since the last call, so that the program is the last one again.
  bool advance_to(size_t stage);

  // Whether the stages that the last `advance_to` read changed anything that has a meaning, even if the
  // program does not show it.
  bool dump_changed() const;

  // The program of the stage reached. A graph that is well formed but wrong imports, and fails when it runs.
  ir::Program program(const frontend::Settings& settings = {}) const {
    return program_of({this, 1}, settings);
  }

  // The same for kernels that run one after another, on the same ranks. Arguments of one name are one tensor,
  // and come in the order in which the kernels first name them.
  // Prints are left out, unless there is a `printing` to list them in.
  static ir::Program program_of(std::span<const Importer> chain, const frontend::Settings& settings,
                                frontend::Printing* printing = nullptr);

  // See Stages::printing.
  static std::optional<frontend::Printing> printing_of(std::span<const Importer> chain,
                                                       const frontend::Settings& settings);

  // Adds the stage reached to the writer's current block.
  void lower(StageWriter& writer, WindowPool& windows, frontend::Printing* printing = nullptr) const;

  // Whether the stage reached has a print or a save.
  bool prints() const;

  // How the kernel's windows are bound; see `binding_pattern_of`. Some stage must have been reached.
  const std::string& binding_pattern() const;

  // Whether the kernel writes to that argument. Some stage must have been reached.
  bool writes(size_t argument) const;

  // What is wrong with the stage reached that its program does not show; see Stages::inspect.
  std::vector<Finding> inspect(const frontend::OrderJudge& judge);

  // The manifest, the stage files that hold a body of the stage reached, and the files that give its names
  // and lines. To import that stage again, `Files::read` may answer "{}" for any other file.
  std::vector<std::string> files_needed() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace flowverify::pypto
