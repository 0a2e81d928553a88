#include "cli/process.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace flowverify::cli {
namespace {

std::string proc_file(pid_t process, const char* name) { return fmt::format("/proc/{}/{}", process, name); }

std::filesystem::path proc_link(pid_t process, const char* name) {
  std::error_code ignored;
  return std::filesystem::read_symlink(proc_file(process, name), ignored);
}

std::vector<std::string> proc_strings(pid_t process, const char* name) {
  std::vector<std::string> strings;
  std::ifstream file(proc_file(process, name), std::ios::binary);
  for (std::string next; std::getline(file, next, '\0');) strings.push_back(next);
  return strings;
}

}  // namespace

pid_t parent_of(pid_t process) {
  std::ifstream status(proc_file(process, "status"));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return std::atoi(line.c_str() + line.find(':') + 1);
  }
  return 0;
}

// Only its owner can see a process's executable, but anyone can see its name, as that of root's slurmstepd.
std::string program_of(pid_t process) {
  std::string name = proc_link(process, "exe").filename();
  if (name.empty()) std::ifstream(proc_file(process, "comm")) >> name;
  return name;
}

std::vector<std::string> words_of(pid_t process) { return proc_strings(process, "cmdline"); }

std::string variable_of(pid_t process, const std::string& name) {
  for (const std::string& entry : proc_strings(process, "environ")) {
    if (entry.starts_with(name + "=")) return entry.substr(name.size() + 1);
  }
  return {};
}

bool matches_any(const std::string& name, std::span<const char* const> patterns) {
  return std::ranges::any_of(patterns,
                             [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
}

}  // namespace flowverify::cli
