#include "report/repository_paths.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/file.h"
#include "base/paths.h"

namespace flowverify::report {
namespace {

namespace fs = std::filesystem;

// A stored text has lost any byte order mark that its file began with.
bool has_text(const fs::path& path, const std::string& text) {
  const std::string start = start_of_file(path, text.size() + kByteOrderMark.size() + 1);
  return start == text || start == std::string(kByteOrderMark) + text;
}

// The recorder calls the second ops.py of a kernel ops-2.py.
std::string name_without_number(const fs::path& file) {
  const std::string stem = file.stem();
  const size_t dash = stem.find_last_not_of("0123456789");
  const bool is_numbered = dash != std::string::npos && stem[dash] == '-';
  return (is_numbered ? stem.substr(0, dash) : stem) + file.extension().string();
}

}  // namespace

RepositoryPaths::RepositoryPaths(const fs::path& workspace)
    : workspace_(workspace.empty() ? workspace : destination_of(workspace)),
      here_(destination_of(".")),
      root_(root_above(here_)) {}

fs::path RepositoryPaths::root_above(const fs::path& path) const {
  const std::optional<fs::path> repository = repository_of(path);
  if (workspace_.empty()) return repository.value_or(here_);
  // A repository inside the workspace is the job's own, unless it is a submodule of the workspace's.
  const bool is_checked_out_below =
      repository && lies_in(*repository, workspace_) && repository_of(workspace_) != workspace_;
  return is_checked_out_below ? *repository : workspace_;
}

std::string RepositoryPaths::find(const results::Case& owner, const std::string& file) {
  const auto source = std::ranges::find(owner.sources, file, &results::File::name);
  const bool has_source = source != owner.sources.end();
  const fs::path path = destination_of(file);
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored) && (!has_source || has_text(path, source->contents))) {
    const fs::path root = root_above(path);
    if (lies_in(path, root)) return path.lexically_relative(root);
  }
  return has_source ? find_by_text(owner, *source) : "";
}

// Only a file with the very same text has the lines that the sites mean. If the original has changed since it
// was recorded, that leaves the recording's own copy.
std::string RepositoryPaths::find_by_text(const results::Case& owner, const results::File& source) {
  if (!files_by_name_) list_files();
  const fs::path named = fs::path(source.name).lexically_normal();
  std::vector<fs::path> matches;
  for (const std::string& name : {named.filename().string(), name_without_number(named)}) {
    for (auto [next, end] = files_by_name_->equal_range(name); next != end; ++next) {
      if (has_text(next->second, source.contents)) matches.push_back(next->second);
    }
  }
  const auto distance = [&](const fs::path& path) {
    const fs::path recording = path.parent_path().parent_path();
    std::error_code ignored;
    const bool is_copy =
        path.parent_path().filename() == "sources" &&
        (fs::exists(recording / "recording.json", ignored) || fs::exists(recording / "triton.json", ignored));
    return std::tuple(is_copy, is_copy && recording.filename() != owner.name,
                      !path.native().ends_with("/" + named.string()), path.native().size(), path);
  };
  return matches.empty() ? "" : std::ranges::min(matches, {}, distance).lexically_relative(root_).string();
}

void RepositoryPaths::list_files() {
  constexpr size_t kMostFiles = 500'000;  // outside a repository the root could be a whole disk
  files_by_name_.emplace();
  std::error_code failure;
  for (fs::recursive_directory_iterator next(root_, fs::directory_options::skip_permission_denied, failure);
       !failure && next != end(next) && files_by_name_->size() < kMostFiles; next.increment(failure)) {
    const std::string name = next->path().filename();
    if (name == ".git") next.disable_recursion_pending();
    std::error_code ignored;
    if (!next->is_symlink(ignored)) files_by_name_->emplace(name, next->path());
  }
}

}  // namespace flowverify::report
