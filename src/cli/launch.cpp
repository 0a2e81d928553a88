#include "cli/launch.h"

#include <fcntl.h>
#include <mpi.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "base/error.h"
#include "cli/installation.h"
#include "cli/outer_job.h"
#include "cli/role.h"

namespace flowverify::cli {
namespace {

constexpr int kStatusSignal = SIGUSR1;
// A rank on another host cannot signal. It exits with its status plus this, apart from MPI's own statuses.
constexpr int kFromAfar = 100;

std::string host_prefix() {
  utsname names{};
  uname(&names);
  return std::string(names.nodename) + ":";
}

// The process of the launch_ranks that started this rank, if that is on this host, and else 0.
pid_t local_launcher() {
  const std::string launcher = environment(kLauncherVariable);
  const std::string here = host_prefix();
  return launcher.starts_with(here) ? std::atoi(launcher.c_str() + here.size()) : 0;
}

std::vector<std::string> mpirun_command(int ranks, std::span<char* const> arguments) {
  std::vector<std::string> words{mpirun_path()};
#ifdef OPEN_MPI
  words.insert(words.end(), {"--oversubscribe", "--bind-to", "none"});
  if (geteuid() == 0) words.emplace_back("--allow-run-as-root");
#endif
  words.insert(words.end(), {"-n", std::to_string(ranks), own_path()});
  words.insert(words.end(), arguments.begin() + 1, arguments.end());
  return words;
}

[[noreturn]] void become(std::vector<std::string> command, const sigset_t& signal_mask, int output) {
  // In a group of its own, mpirun hears of Ctrl-C once. A second one would make it leave without cleaning up.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  sigprocmask(SIG_SETMASK, &signal_mask, nullptr);
  std::vector<char*> words(command.size() + 1);
  std::transform(command.begin(), command.end(), words.begin(),
                 [](std::string& word) { return word.data(); });
  execvp(words[0], words.data());
  print_error(fmt::format("cannot start {}: {}", command[0], std::strerror(errno)));
  std::_Exit(static_cast<int>(Status::kBadInput));
}

// Prints the next block from a pipe. False at its end, or if it has nothing now.
bool pass_on(int pipe) {
  std::array<char, 1 << 16> block{};
  const ssize_t size = read(pipe, block.data(), block.size());
  if (size > 0) report::print_text({block.data(), static_cast<size_t>(size)});
  return size > 0;
}

// Prints what comes from `output`, a pipe or -1, until a signal is pending at `signals`. A thread cannot do
// this: mpirun would get a SIGTERM for each thread of a killed parent, and at the second it skips cleaning
// up.
void pass_on_until_signal(int output, int signals) {
  std::array<pollfd, 2> awaited{{{signals, POLLIN}, {output, POLLIN}}};
  while (poll(awaited.data(), awaited.size(), -1) > 0 && awaited[0].revents == 0) {
    if (!pass_on(output)) return;
  }
}

int wait_for(pid_t mpirun, const sigset_t& signals, int output) {
  const int pending = signalfd(-1, &signals, SFD_CLOEXEC);
  std::optional<int> handed_over;
  int stopped_by = 0;
  int ending = 0;
  // Of pending signals the lowest comes first, so a status that was handed over is seen before SIGCHLD.
  for (siginfo_t heard{}; heard.si_signo != SIGCHLD || waitpid(mpirun, &ending, WNOHANG) != mpirun;) {
    pass_on_until_signal(output, pending);
    if (sigwaitinfo(&signals, &heard) < 0 || heard.si_signo == SIGCHLD) continue;
    if (heard.si_signo == kStatusSignal) {
      if (heard.si_code == SI_QUEUE) handed_over = heard.si_value.sival_int;
    } else if (stopped_by == 0) {
      stopped_by = heard.si_signo;
      kill(mpirun, SIGTERM);
    }
  }
  close(pending);
  while (pass_on(output)) continue;
  constexpr int kSignalled = 128;
  if (stopped_by != 0) {
    // Open MPI 5 no longer passes on what the ranks say once it has been told to stop.
    print_error("the job was stopped by a signal");
    return kSignalled + stopped_by;
  }
  const int status = WIFEXITED(ending) ? WEXITSTATUS(ending) : kSignalled + WTERMSIG(ending);
  if (status > kFromAfar && status <= kFromAfar + static_cast<int>(Status::kUnchecked))
    return status - kFromAfar;
  // Any other status is MPI's own word for a job that did not start or did not end well.
  const bool broke_down = status != 0 && handed_over.value_or(0) == 0;
  if (broke_down) return status > kSignalled ? status : static_cast<int>(Status::kBadInput);
  return handed_over.value_or(0);
}

}  // namespace

int launch_ranks(int ranks, std::span<char* const> arguments) {
  // Each process would otherwise start ranks of its own, without end.
  if (!environment(kLauncherVariable).empty())
    refuse("{} is set, but no launcher has told this process its rank", kLauncherVariable);
  forget_outer_job();
  setenv(kLauncherVariable, (host_prefix() + std::to_string(getpid())).c_str(), 1);
  sigset_t signals, before;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGCHLD, kStatusSignal}) sigaddset(&signals, signal);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &signals, &before);
  // mpirun does not say when it cannot write its output, so all but a terminal's passes through this process.
  const bool relays = isatty(STDOUT_FILENO) == 0;
  setenv(kTerminalVariable, relays ? "" : "1", 1);
  std::array<int, 2> ends{-1, STDOUT_FILENO};
  const pid_t child = relays && pipe2(ends.data(), O_CLOEXEC) != 0 ? -1 : fork();
  if (child < 0) refuse("cannot start mpirun: {}", std::strerror(errno));
  if (child == 0) become(mpirun_command(ranks, arguments), before, ends[1]);
  if (relays) {
    close(ends[1]);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
  }
  const int status = wait_for(child, signals, ends[0]);
  report::check_printed();
  return status;
}

std::string through_launcher(const std::string& path) {
  const std::filesystem::path named = path;
  const bool is_descriptor = named.parent_path() == "/dev/fd" || named.parent_path() == "/proc/self/fd";
  if (!is_descriptor || local_launcher() == 0 || std::atoi(named.filename().c_str()) <= STDERR_FILENO)
    return path;
  return fmt::format("/proc/{}/fd/{}", local_launcher(), named.filename().string());
}

int hand_over(Status status) {
  const pid_t process = local_launcher();
  const int code = static_cast<int>(status);
  if (process > 0 && sigqueue(process, kStatusSignal, {.sival_int = code}) == 0) return 0;
  return environment(kLauncherVariable).empty() || code == 0 ? code : kFromAfar + code;
}

}  // namespace flowverify::cli
