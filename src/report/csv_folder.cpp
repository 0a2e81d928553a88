#include "report/csv_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <map>
#include <set>
#include <string_view>

#include "base/paths.h"
#include "report/csv_phases.h"
#include "report/output.h"
#include "results/file_layout.h"

namespace flowverify::report {
namespace {

namespace fs = std::filesystem;

using FolderNames = std::set<std::string>;

constexpr std::string_view kTensorPrefix = "tensor~";
constexpr std::string_view kTensorSuffix = ".data";

fs::file_type own_type(const fs::path& path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored).type();
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code failure;
  for (fs::directory_iterator next(folder, failure); !failure && next != end(next); next.increment(failure))
    entries.push_back(next->path());
  return entries;
}

bool is_numbered(std::string_view name, std::string_view prefix, std::string_view suffix) {
  return name.size() > prefix.size() + suffix.size() && name.starts_with(prefix) && name.ends_with(suffix) &&
         std::all_of(name.begin() + prefix.size(), name.end() - suffix.size(),
                     [](char letter) { return letter >= '0' && letter <= '9'; });
}

bool has_tensor_name(const fs::path& path) {
  return is_numbered(path.filename().native(), kTensorPrefix, kTensorSuffix);
}

bool starts_as(const fs::path& path, std::string_view start) {
  return own_type(path) == fs::file_type::regular && start_of_file(path, start.size()) == start;
}

// One rank's folder. A tensor's file is raw data, so it is known by the CSV files that name it, or by the
// hard link to it that this program makes in a stage's folder.
class RankSurvey {
 public:
  explicit RankSurvey(fs::path folder) : folder_(std::move(folder)) {
    const bool has_brief = take_sheet(kBriefFile, "NO.,A>PHASE_NAME,B>PHASE_NAME,PATH_FUNC:func_magicname,");
    const bool has_metainfo = take_sheet(kMetainfoFile, "NO.,PHASE_NAME,PATH_FUNC:func_magicname,");
    const fs::path log = folder_ / kLogFile;
    const bool log_is_empty = own_type(log) == fs::file_type::regular && start_of_file(log, 1).empty();
    sort_out(log, starts_as(log, "[VERIFY:") || (log_is_empty && (has_brief || has_metainfo)));

    const std::vector<fs::path> entries = entries_of(folder_);
    for (const fs::path& entry : entries) {
      if (own_type(entry) == fs::file_type::directory) take_stage_folder(entry);
    }
    for (const fs::path& entry : entries) {
      const std::string name = entry.filename();
      if (has_tensor_name(entry)) sort_out(entry, cells_.contains(name) || linked_.contains(name));
    }
  }

  // Tensors come before the CSV files that name them, so that a removal which is cut short can be resumed.
  void list_ours(std::vector<fs::path>& files) const {
    files.insert(files.end(), ours_.rbegin(), ours_.rend());
  }

  void refuse_what_is_in_the_way(const FolderNames& stages) const {
    for (const std::string& stage : stages) {
      const fs::file_type type = own_type(folder_ / stage);
      if (type != fs::file_type::not_found && type != fs::file_type::directory)
        refuse_foreign(folder_ / stage);
    }
    for (const fs::path& path : foreign_) {
      if (path.parent_path() == folder_ || stages.contains(path.parent_path().filename()))
        refuse_foreign(path);
    }
  }

 private:
  void sort_out(const fs::path& path, bool is_recognised) {
    const fs::file_type type = own_type(path);
    if (type == fs::file_type::not_found) return;
    (is_recognised && type == fs::file_type::regular ? ours_ : foreign_).push_back(path);
  }

  bool take_sheet(const char* name, std::string_view header) {
    const bool is_ours = starts_as(folder_ / name, header);
    sort_out(folder_ / name, is_ours);
    if (!is_ours) return false;
    std::ifstream sheet(folder_ / name);
    for (std::string row; std::getline(sheet, row);) {
      for (size_t begin = 0, end = 0; end != std::string::npos; begin = end + 1) {
        end = row.find_first_of(",;\"", begin);
        cells_.insert(row.substr(begin, end - begin));
      }
    }
    return true;
  }

  // Copying the whole folder breaks the hard links. Each tensor then has a twin, in the folder of a stage
  // that the CSV files name.
  void take_stage_folder(const fs::path& stage) {
    for (const fs::path& entry : entries_of(stage)) {
      if (!has_tensor_name(entry)) continue;
      const std::string name = entry.filename();
      std::error_code ignored;
      const fs::path twin = folder_ / name;
      const bool is_stage = cells_.contains(stage.filename());
      const bool is_linked = own_type(entry) == fs::file_type::regular &&
                             own_type(twin) == fs::file_type::regular &&
                             (fs::equivalent(entry, twin, ignored) ||
                              (is_stage && fs::file_size(entry, ignored) == fs::file_size(twin, ignored)));
      if (is_linked) linked_.insert(name);
      sort_out(entry, is_linked || (is_stage && cells_.contains(name)));
    }
  }

  fs::path folder_;
  std::set<std::string> cells_;   // of the CSV files
  std::set<std::string> linked_;  // names of tensors
  std::vector<fs::path> ours_;
  std::vector<fs::path> foreign_;  // these have names that this program uses
};

// The folder of each case, with the folders of its stages.
std::map<std::string, FolderNames> folders_needed(const std::vector<CaseOutline>& cases) {
  std::map<std::string, FolderNames> needed;
  results::Namer case_names;
  for (const CaseOutline& outline : cases) {
    FolderNames& stages = needed[case_names(outline.name)];
    for (const std::string& stage : outline.stages) stages.insert(results::Namer()(stage));
    for (const std::string& phase : phase_names(outline.stages)) stages.insert(results::Namer()(phase));
  }
  return needed;
}

// The folders that name a case's passes. If they are `needed`, anything else in their way is refused.
void list_pass_folders(const fs::path& case_folder, bool needed, std::vector<fs::path>& found) {
  const auto is_folder = [&](const fs::path& path) {
    const fs::file_type type = own_type(path);
    if (needed && type != fs::file_type::directory && type != fs::file_type::not_found) refuse_foreign(path);
    return type == fs::file_type::directory;
  };
  const fs::path strategy = case_folder / kPassFolders;
  if (!is_folder(strategy.parent_path()) || !is_folder(strategy)) return;
  for (const fs::path& entry : entries_of(strategy)) {
    if (entry.filename().native().starts_with("Pass_") && is_folder(entry) && entries_of(entry).empty())
      found.push_back(entry);
  }
}

}  // namespace

FolderLock::FolderLock(const fs::path& folder)
    : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ >= 0) flock(descriptor_, LOCK_EX);
}

FolderLock::~FolderLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

CaseOutline outline_of(const results::Case& owner) {
  CaseOutline outline{owner.name};
  for (const results::Stage& stage : owner.stages) outline.stages.push_back(stage.name);
  return outline;
}

std::vector<CaseOutline> outlines_of(const results::Results& results) {
  std::vector<CaseOutline> outlines;
  outlines.reserve(results.cases.size());
  for (const results::Case& each : results.cases) outlines.push_back(outline_of(each));
  return outlines;
}

std::vector<fs::path> earlier_csv_files(const fs::path& folder, const std::vector<CaseOutline>& coming) {
  const std::map<std::string, FolderNames> needed = folders_needed(coming);
  std::vector<fs::path> files;
  for (const fs::path& case_folder : entries_of(folder)) {
    const auto stages = needed.find(case_folder.filename());
    const auto can_enter = [&](const fs::path& path) {
      const bool is_folder = own_type(path) == fs::file_type::directory;
      if (stages == needed.end()) return is_folder;
      if (!is_folder) refuse_foreign(path);
      check_writable_folder(path);
      return true;
    };
    if (!can_enter(case_folder)) continue;
    list_pass_folders(case_folder, stages != needed.end(), files);
    for (const fs::path& rank_folder : entries_of(case_folder)) {
      if (!is_numbered(rank_folder.filename().native(), "rank", "") || !can_enter(rank_folder)) continue;
      const RankSurvey survey(rank_folder);
      if (stages != needed.end()) survey.refuse_what_is_in_the_way(stages->second);
      survey.list_ours(files);
    }
  }
  return files;
}

void remove_csv_files(const fs::path& folder, const std::vector<fs::path>& files) {
  for (const fs::path& file : files) {
    if (std::remove(file.c_str()) != 0 && errno != ENOENT) refuse_path(file, errno);
    fs::path inner = file.lexically_relative(folder).parent_path();
    while (!inner.empty() && rmdir((folder / inner).c_str()) == 0) inner = inner.parent_path();
  }
}

}  // namespace flowverify::report
