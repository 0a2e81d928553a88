#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "frontend/pypto/names/python_source.h"
#include "frontend/pypto/recording.h"

namespace flowverify::pypto {

// The copies under a recording's sources/. Each is read when it is first asked for.
class SourceFiles {
 public:
  explicit SourceFiles(const Files& files) : files_(files) {}

  // A file that the recording lacks is empty.
  const PythonSource& operator[](std::string_view name) {
    if (const auto known = parsed_.find(name); known != parsed_.end()) return known->second;
    return parsed_.emplace(name, PythonSource(text_of("sources/" + std::string(name)))).first->second;
  }

  // The paths in the recording of those that were there.
  const std::vector<std::string>& paths_read() const { return paths_read_; }

 private:
  std::string text_of(const std::string& path) {
    try {
      std::string text = files_.read(path);
      paths_read_.push_back(path);
      return text;
    } catch (const InputError&) {
      return {};
    }
  }

  const Files& files_;
  std::map<std::string, PythonSource, std::less<>> parsed_;
  std::vector<std::string> paths_read_;
};

}  // namespace flowverify::pypto
