#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/fv/read/syntax.h"

namespace flowverify::fv {

// Reads a kernel's file and all that it imports, and owns the texts that their tree points into.
class Sources {
 public:
  Sources(std::string_view text, const std::string& path, ReadFile read);

  // Call this once. It throws SourceError.
  File parse();

  // By Position::file.
  const std::deque<SourceFile>& files() const { return files_; }

 private:
  void parse_file(int32_t number);
  void import(std::string_view written, Position at);
  std::string read_import(const std::string& path, Position at);
  bool leads_to(int32_t importer, int32_t file) const;
  void drop_replaced_parameters();
  void refuse_repeated_functions() const;
  std::string place(Position at) const;

  ReadFile read_;
  std::deque<SourceFile> files_;
  std::vector<std::string> identities_;  // for each file, its path without `.` and `..`
  std::vector<int32_t> importers_;       // for each file, the one that first imported it
  std::vector<int32_t> open_;            // the files that are being parsed, the innermost last
  int64_t bytes_ = 0;
  File tree_;
};

}  // namespace flowverify::fv
