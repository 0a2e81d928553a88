#include "cli/installation.h"

#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <sstream>

#include "base/environment.h"
#include "base/error.h"
#include "cases/case_file.h"
#include "results/writer.h"

namespace flowverify::cli {

std::string own_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string working_name(const std::string& given) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  fs::path found;
  if (given.find('/') != std::string::npos) found = given;
  std::istringstream folders(environment("PATH"));
  for (std::string folder; found.empty() && std::getline(folders, folder, ':');) {
    const fs::path candidate = fs::path(folder) / given;
    if (fs::is_regular_file(candidate, ignored) && access(candidate.c_str(), X_OK) == 0) found = candidate;
  }
  // A shell would take a first word with = for an assignment.
  const bool works = given.find('=') == std::string::npos && fs::equivalent(found, "/proc/self/exe", ignored);
  return works ? given : own_path();
}

std::string shipped_suite() {
  namespace fs = std::filesystem;
  const fs::path installed = fs::path(own_path()).parent_path() / FLOWVERIFY_INSTALLED_CONFIGS;
  for (const fs::path& folder : {installed, fs::path(FLOWVERIFY_SOURCE_CONFIGS)}) {
    if (!folder.empty() && fs::exists(folder / cases::kSuiteFile))
      return (folder / cases::kSuiteFile).lexically_normal();
  }
  refuse("no case was given, and the shipped suite is not in {}", installed.lexically_normal().string());
}

std::string mpirun_path() {
  namespace fs = std::filesystem;
  // A profiler that is preloaded defines MPI_Init too, but leaves PMPI_Init to the library.
  Dl_info library{};
  if (dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &library) != 0) {
    std::error_code missing;
    const fs::path folder = fs::canonical(fs::path(library.dli_fname).parent_path() / "../bin", missing);
    if (!missing && access((folder / "mpirun").c_str(), X_OK) == 0) return folder / "mpirun";
  }
  return access(FLOWVERIFY_MPIEXEC, X_OK) == 0 ? FLOWVERIFY_MPIEXEC : "mpirun";
}

std::vector<results::Setting> versions() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> library{};
  int length = 0;
  MPI_Get_library_version(library.data(), &length);
  const std::string mpi = library.data();
  return {{"flowverify-dist", FLOWVERIFY_VERSION},
          {"MPI", mpi.substr(0, mpi.find_first_of(",\n"))},
          {"HDF5", results::hdf5_version()}};
}

std::string version_text() {
  std::string text;
  for (const results::Setting& version : versions())
    text += fmt::format("{} {}\n", version.name, version.value);
  return text;
}

}  // namespace flowverify::cli
