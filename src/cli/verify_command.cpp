#include <mpi.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "base/environment.h"
#include "base/error.h"
#include "cases/select_cases.h"
#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/interrupt.h"
#include "cli/launch.h"
#include "cli/launched.h"
#include "cli/prepare.h"
#include "fabric/errors.h"
#include "fabric/lockstep.h"
#include "fabric/mpi.h"
#include "report/progress.h"
#include "report/terminal.h"
#include "verify/run_job.h"
#include "verify/shell_command.h"

namespace flowverify::cli {
namespace {

// Holds how the user spelt this program, which mpirun replaces with its full path.
constexpr const char* kCommandVariable = "FLOWVERIFY_COMMAND";

class Console final : public verify::Listener {
 public:
  explicit Console(verify::Prints prints) : shows_prints_(prints == verify::Prints::kShow) {}

  void stage_starts(const Position& of_case, const Position& of_stage) override {
    progress_.show({of_case.name, of_case.index, of_case.count},
                   {of_stage.name, of_stage.index, of_stage.count});
  }

  void case_ends(const results::Case& result) override {
    progress_.clear();
    if (shows_prints_) report::print_text(report::prints_text(result));
    // The cases of a sweep share their file, and so its error.
    if (result.input_error.empty() || errors_shown_.insert(result.input_error).second)
      report::print_case(result);
  }

 private:
  bool shows_prints_;
  report::Progress progress_;
  std::set<std::string> errors_shown_;
};

void start_log(int rank, int verbosity) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("flowverify"));
  spdlog::set_pattern(fmt::format("[%T.%e] [rank {}] [%l] %v", rank));
  spdlog::set_level(verbosity == 0   ? spdlog::level::warn
                    : verbosity == 1 ? spdlog::level::debug
                                     : spdlog::level::trace);
}

std::vector<results::Setting> settings_of(const verify::Options& options, std::span<char* const> words) {
  std::string command = verify::shell_quoted(options.command);
  for (const char* word : words.subspan(1)) command += " " + verify::shell_quoted(word);
  std::vector<results::Setting> settings = versions();
  settings.push_back({"command", command});
  return settings;
}

// Collective. Only rank 0's status counts.
Status run_and_report(Arguments arguments, std::span<char* const> words, fabric::Fabric& job,
                      bool chose_its_ranks) {
  const bool is_root = job.rank() == 0;
  start_log(job.rank(), arguments.verbosity);
  spdlog::debug("started, as one of {} ranks", job.size());
  fabric::on_every_rank(job, [&] {
    if (!is_root) return;
    const bool sweeps_fewer = !arguments.options.selection.ranks.empty() && arguments.ranks < job.size();
    if (arguments.ranks != 0 && arguments.ranks != job.size() && !sweeps_fewer) {
      report::remove_earlier_reports(arguments.reports);
      refuse("-n asks for {} ranks, but the launcher started {}; leave one of the two out", arguments.ranks,
             job.size());
    }
    report::print_text(prepare_run(arguments, job.size()));
  });
  // With no -n, only as many ranks were started as the cases allow, which would hide a fall from the usual
  // number.
  if (arguments.ranks == 0 && chose_its_ranks)
    arguments.options.ranks_offered = std::max(job.size(), kUsualRanks);
  results::Writer writer(arguments.results_file, job);
  clean_up_on_signals(writer.unfinished_path(), is_root && environment(kLauncherVariable).empty());

  Console console(arguments.options.prints);
  results::Results results = verify::run_job(arguments.options, job, &writer, console);
  results.settings = settings_of(arguments.options, words);
  if (!verify::store_results(results, job, writer)) {
    const report::Request& asked = arguments.reports;
    if (is_root)
      report::write_files(results, nullptr,
                          {.json = asked.json, .junit = asked.junit, .html = asked.html, .lcov = asked.lcov});
    return Status::kBadInput;
  }
  clean_up_on_signals("", false);
  spdlog::debug("the results are in {}", arguments.results_file);
  if (is_root) {
    report::write_files(results, writer.stored(), arguments.reports);
    report::print_summary(results);
    report::check_printed();
  }
  return status_of(results);
}

Status run_in_one_process(const Arguments& arguments, std::span<char* const> words) {
  Status status = Status::kPassed;
  fabric::run_in_process(1,
                         [&](fabric::Fabric& job) { status = run_and_report(arguments, words, job, true); });
  return status;
}

// The other ranks may be waiting for this one, and cannot be told.
[[noreturn]] void abort_job(int rank, const char* cause) {
  print_error(fmt::format("rank {}: {}", rank, cause));
  hand_over(Status::kBadInput);
  MPI_Abort(MPI_COMM_WORLD, static_cast<int>(Status::kBadInput));
  std::abort();
}

std::unique_ptr<fabric::Fabric> join_job(const Role& role) {
  tune_transports();
  int thread_level = 0;
  if (MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &thread_level) != MPI_SUCCESS)
    refuse("MPI could not start");
  fabric::end_job_on_errors(MPI_COMM_WORLD);
  fabric::end_job_on_errors(MPI_COMM_SELF);
  try {
    return fabric::open_mpi_fabric(MPI_COMM_WORLD);
  } catch (const std::exception& error) {
    abort_job(role.rank, error.what());
  }
}

int run_as_rank(Arguments arguments, const Role& role, std::span<char* const> words) {
  const bool by_own_launcher = !environment(kLauncherVariable).empty();
  if (by_own_launcher && !environment(kCommandVariable).empty())
    arguments.options.command = environment(kCommandVariable);
  report::Request& reports = arguments.reports;
  for (std::string* path : {&reports.json, &reports.junit, &reports.html, &reports.trace, &reports.lcov})
    *path = through_launcher(*path);
  std::unique_ptr<fabric::Fabric> job = join_job(role);
  const int rank = job->rank();
  Status status = Status::kBadInput;
  try {
    // Under the launcher of another MPI, each process would pass alone what only several can break.
    if (job->size() == 1 && (role.rank > 0 || role.ranks > 1)) {
      if (role.rank == 0) report::remove_earlier_reports(arguments.reports);
      refuse(
          "the launcher started several ranks, but MPI sees each one alone; use the mpirun of the MPI that "
          "--version names");
    }
    if (job->size() == 1 && arguments.ranks == 0)
      std::fputs("note: the launcher started only one rank, so every case runs on one\n", stderr);
    status = run_and_report(arguments, words, *job, by_own_launcher);
  } catch (const InputError& error) {
    if (role.rank == 0) print_error(error.what());
  } catch (const std::bad_alloc&) {
    abort_job(rank, "out of memory");
  } catch (const std::exception& error) {
    abort_job(rank, error.what());
  }
  const bool passed = fabric::any(*job, rank == 0 && status != Status::kPassed ? 1 : 0) == 0;
  job.reset();
  MPI_Finalize();
  if (!passed) shorten_mpirun_pauses(rank);
  return rank == 0 ? hand_over(status) : 0;
}

int ranks_wanted(const verify::Options& options) {
  int ranks = 1;
  for (const cases::Case& spec : cases::select_cases(options.selection, kUsualRanks)) {
    if (spec.error.empty() && spec.skipped.empty()) ranks = std::max(ranks, spec.ranks);
  }
  return ranks;
}

}  // namespace

int verify_command(Arguments arguments, const Role& role, std::span<char* const> words) {
  if (role.kind == Role::Kind::kRank) return run_as_rank(std::move(arguments), role, words);
  if (role.rank != 0) return 0;  // the first task speaks for all

  // A mistake is refused here, before any rank starts. Rank 0 prepares again, and announces a default case.
  Arguments prepared = arguments;
  prepare_run(prepared, arguments.ranks > 0 ? arguments.ranks : kUsualRanks);
  if (role.kind == Role::Kind::kTaskWithoutMpi)
    refuse("srun started these tasks without MPI; give it --mpi=pmix, or use mpirun");
  if (role.kind == Role::Kind::kChildOfRank && role.ranks != 1) {
    std::fprintf(stderr,
                 "note: the launcher's ranks belong to the program that runs this one, so this run has its "
                 "own; if that program is only a wrapper, set %s=1\n",
                 kIsRankVariable);
  }
  const int ranks = arguments.ranks > 0 ? arguments.ranks : ranks_wanted(prepared.options);
  if (ranks == 1) return static_cast<int>(run_in_one_process(arguments, words));
  setenv(kCommandVariable, arguments.options.command.c_str(), 1);
  return launch_ranks(ranks, words);
}

}  // namespace flowverify::cli
