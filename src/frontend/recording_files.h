#pragma once

// The folder of a recording, of any front end. It is untrusted: whatever is malformed is an InputError.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "frontend/front_end.h"

namespace flowverify::frontend {

// Where a recording's files come from. Paths are relative to its folder.
struct Files {
  std::string folder;                                        // as messages name it
  std::function<std::string(const std::string& path)> read;  // throws InputError
};

// `path` joined to `folder`. Refuses one that leads outside it, by `..` or by a link.
std::string path_inside(const std::string& folder, const std::string& path);

// A file of the recording, as messages name it.
std::string shown_path(const Files& files, const std::string& path);

Files files_in(const std::string& folder);

// A recording as a results file has kept it, with `prefix` before the name of each file.
Files stored_files(const std::string& folder, const Stored& stored, const std::string& prefix = "");

// The text of a source file that the folder has a copy of, or nothing if that cannot be read.
std::optional<std::string> copied_source(const std::string& folder, const std::string& path);

using DataPaths = std::vector<std::vector<std::string>>;  // of inputs and goldens, by launch and then rank
using Types = std::vector<ir::TensorType>;                // by argument

// Joins the files of the first `launches` launches to the folder, or all if there are fewer or that is 0.
DataPaths data_paths(const Files& files, DataPaths listed, int launches);

// A manifest gives no types or shapes, so they come from the recorded inputs, which must agree in their
// element types and numbers of dimensions. This gives each rank's, with ir::kUnknownSize where its launches
// differ.
std::vector<Types> types_of_inputs(std::span<const std::string> arguments, const DataPaths& data);

// The types that those of several ranks have in common, with ir::kUnknownSize where they differ.
Types common_types(std::span<const Types> by_rank);

}  // namespace flowverify::frontend
