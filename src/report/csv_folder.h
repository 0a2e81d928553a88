#pragma once

// Tells what this program wrote in a --csv folder from what the user keeps there. Symbolic links inside the
// folder are the user's, and are never followed. These throw InputError.

#include <filesystem>
#include <string>
#include <vector>

#include "results/model.h"

namespace flowverify::report {

inline constexpr const char* kBriefFile = "verify_graph_result_brief.csv";
inline constexpr const char* kMetainfoFile = "verify_graph_data_metainfo.csv";
inline constexpr const char* kLogFile = "verify_graph_result_brief.log";

// The names of a case that is about to be reported, which decide the folders that it needs.
struct CaseOutline {
  std::string name;
  std::vector<std::string> stages;
};
CaseOutline outline_of(const results::Case& owner);
std::vector<CaseOutline> outlines_of(const results::Results& results);

// Has jobs that share a folder take turns in it, where the file system has locks and the folder exists.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

// The files and the empty folders that earlier runs made, for any case. Refuses anything else that is in the
// way of `coming`.
std::vector<std::filesystem::path> earlier_csv_files(const std::filesystem::path& folder,
                                                     const std::vector<CaseOutline>& coming);

// Removes those, and the folders below `folder` that this leaves empty.
void remove_csv_files(const std::filesystem::path& folder, const std::vector<std::filesystem::path>& files);

}  // namespace flowverify::report
