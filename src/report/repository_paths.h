#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "results/model.h"

namespace flowverify::report {

// Finds the files that sites name, for GitHub, which takes paths from the repository's root. A site's own
// path starts from the folder where the run was made, and a recording keeps only the file's name and its
// text.
class RepositoryPaths {
 public:
  // `workspace` is the folder that the CI job checked out, or empty.
  explicit RepositoryPaths(const std::filesystem::path& workspace);

  // Empty if the repository has no such file.
  std::string find(const results::Case& owner, const std::string& file);

 private:
  std::filesystem::path root_above(const std::filesystem::path& path) const;
  std::string find_by_text(const results::Case& owner, const results::File& source);
  void list_files();

  std::filesystem::path workspace_;
  std::filesystem::path here_;
  std::filesystem::path root_;
  std::optional<std::multimap<std::string, std::filesystem::path>> files_by_name_;  // made when first needed
};

}  // namespace flowverify::report
