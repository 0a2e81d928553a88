#include "cli/role.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "base/environment.h"
#include "cli/process.h"

namespace flowverify::cli {
namespace {

using Variables = std::vector<const char*>;

// The variables in which a kind of launcher tells a process its place. Of a list, the first that is set
// counts.
struct Launcher {
  const char* rank;
  Variables size;
  Variables job;  // names the job, or the way to reach it; a real launch always has one
  Role::Kind role;
};

const std::array<Launcher, 3> kLaunchers{{
    {"PMIX_RANK", {"OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}, {"PMIX_NAMESPACE"}, Role::Kind::kRank},
    {"PMI_RANK", {"PMI_SIZE"}, {"PMI_FD", "PMI_PORT", "PMI_CONTROL_PORT"}, Role::Kind::kRank},
    {"SLURM_PROCID", {"SLURM_STEP_NUM_TASKS"}, {"SLURM_STEP_ID"}, Role::Kind::kTaskWithoutMpi},
}};

// These lists hold shell patterns.
constexpr std::array kShells{"sh", "ash", "bash", "dash", "ksh*", "mksh", "zsh*", "*csh", "fish", "busybox"};
constexpr std::array kDebuggers{"gdb*", "*-gdb", "lldb*"};
constexpr std::array kInterpreters{"python*", "pypy*"};

constexpr std::array kLauncherPrograms{"mpirun*",    "mpiexec*",    "orte*",      "prte*", "prun",
                                       "*pmi_proxy", "slurmstepd*", "flux-shell", "palsd"};

// The name of the first one that is set, or null.
const char* first_set(const Variables& names) {
  const auto found = std::ranges::find_if(names, [](const char* name) { return !environment(name).empty(); });
  return found != names.end() ? *found : nullptr;
}

int number_in(const char* name) { return name != nullptr ? std::atoi(environment(name).c_str()) : 0; }

// A shell that was given no script and no command reads them from the user.
bool is_interactive(pid_t shell) {
  const std::vector<std::string> words = words_of(shell);
  return words.empty() || std::ranges::count(words, "-i") > 0 ||
         std::all_of(words.begin() + 1, words.end(), [](const auto& word) { return word.starts_with('-'); });
}

// Whether `parent` was launched only to run `child`, as a wrapper script, time, perf or gdb is.
bool is_wrapper(pid_t parent, pid_t child, int ranks) {
  const std::string program = program_of(parent);
  if (matches_any(program, kDebuggers)) return true;
  // What runs as a job's only task is a batch script or the like, and did not ask for a run on one rank.
  if (ranks == 1 || matches_any(program, kInterpreters)) return false;
  if (matches_any(program, kShells)) return !is_interactive(parent);
  // Any other wrapper has the command that it runs at the end of its own.
  const auto last_word = [](pid_t process) {
    const std::vector<std::string> words = words_of(process);
    if (words.empty()) return std::string();
    // A script that was found on the PATH gains its folder, so only the last part of a path is compared.
    const std::filesystem::path last = words.back();
    return (last.has_filename() ? last.filename() : last).string();
  };
  return last_word(parent) == last_word(child);
}

// Whether `origin`, which set a launcher's variables, is one, and has not merely copied them from somewhere.
// A launcher with another name, or outside this process's container, shows by its server.
bool is_launcher(pid_t origin, const Launcher& launcher) {
  const std::string program = program_of(origin);
  if (matches_any(program, kLauncherPrograms)) return true;
  if (launcher.role != Role::Kind::kRank || matches_any(program, kShells) ||
      matches_any(program, kInterpreters))
    return false;
  struct stat about {};
  if (!environment("PMI_FD").empty() && fstat(number_in("PMI_FD"), &about) == 0)
    return S_ISSOCK(about.st_mode);
  return stat(environment("PMIX_SERVER_TMPDIR").c_str(), &about) == 0;
}

// Walks up to the ancestor that set the launcher's variables, which is the first that was started without
// them.
Role role_under(const Launcher& launcher) {
  const char* job = first_set(launcher.job);
  if (job == nullptr || environment(launcher.rank).empty()) return {};
  const Role launched{launcher.role, number_in(launcher.rank), number_in(first_set(launcher.size))};
  if (launched.kind == Role::Kind::kTaskWithoutMpi && launched.ranks <= 1) return {};
  if (!environment(kLauncherVariable).empty() || environment(kIsRankVariable) == "1") return launched;
  if (environment(kIsRankVariable) == "0") return {};

  const auto inherited_them = [&](pid_t process) {
    return variable_of(process, launcher.rank) == environment(launcher.rank) &&
           variable_of(process, job) == environment(job);
  };
  bool only_wrappers = true;
  pid_t child = getpid();
  pid_t parent = getppid();
  for (; parent > 0 && inherited_them(parent); child = parent, parent = parent_of(parent))
    only_wrappers = only_wrappers && is_wrapper(parent, child, launched.ranks);

  if (!is_launcher(parent, launcher)) return {};
  if (only_wrappers) return launched;
  return {.kind = Role::Kind::kChildOfRank, .ranks = launched.ranks};
}

}  // namespace

Role find_role() {
  // One launcher may run inside another's job, as mpirun does in a shell under srun.
  Role found;
  for (const Launcher& launcher : kLaunchers) {
    const Role role = role_under(launcher);
    if (role.kind == Role::Kind::kRank) return role;
    if (found.kind == Role::Kind::kAlone) found = role;
  }
  return found;
}

}  // namespace flowverify::cli
