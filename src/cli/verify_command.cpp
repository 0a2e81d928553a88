#include <mpi.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <set>

#include "base/environment.h"
#include "base/error.h"
#include "cases/select_cases.h"
#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/interrupt.h"
#include "cli/launch.h"
#include "cli/launched.h"
#include "cli/log.h"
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
// Holds how many ranks this program chose to start, which the last process may have only some of.
constexpr const char* kRanksVariable = "FLOWVERIFY_RANKS";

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
  const bool leads_process = job.layout().leads_process(job.rank());
  log_as_rank(job.rank());
  spdlog::debug("started, as one of {} ranks", job.size());
  fabric::on_every_rank(job, [&] {
    if (!is_root) return;
    const bool sweeps_fewer = !arguments.options.selection.ranks.empty() && arguments.ranks < job.size();
    if (arguments.ranks != 0 && arguments.ranks != job.size() && !sweeps_fewer) {
      report::remove_earlier_reports(arguments.reports);
      refuse("-n asks for {} ranks, but the launcher started {}{}; leave one of the two out", arguments.ranks,
             job.size(),
             job.layout().per_process > 1 ? fmt::format(" in {} processes", job.layout().processes()) : "");
    }
    if (job.size() > limits::kRanks) {
      report::remove_earlier_reports(arguments.reports);
      refuse("{} ranks were started, and the limit is {}", job.size(), limits::kRanks);
    }
    report::print_text(prepare_run(arguments, job.size()));
  });
  // With no -n, only as many ranks were started as the cases allow, which would hide a fall from the usual
  // number.
  if (arguments.ranks == 0 && chose_its_ranks)
    arguments.options.ranks_offered = std::max(job.size(), kUsualRanks);
  results::Writer writer(arguments.results_file, job);
  if (leads_process)
    clean_up_on_signals(writer.unfinished_path(), is_root && environment(kLauncherVariable).empty());

  Console console(arguments.options.prints);
  results::Results results = verify::run_job(arguments.options, job, &writer, console);
  if (is_root) results.settings = settings_of(arguments.options, words);
  if (!verify::store_results(results, job, writer)) {
    const report::Request& asked = arguments.reports;
    if (is_root)
      report::write_files(results, nullptr,
                          {.json = asked.json, .junit = asked.junit, .html = asked.html, .lcov = asked.lcov});
    return Status::kBadInput;
  }
  if (leads_process) clean_up_on_signals("", false);
  spdlog::debug("the results are in {}", arguments.results_file);
  if (is_root) {
    report::write_files(results, writer.stored(), arguments.reports);
    report::print_summary(results);
    report::check_printed();
  }
  return status_of(results);
}

Status run_in_one_process(const Arguments& arguments, int ranks, std::span<char* const> words) {
  Status status = Status::kPassed;
  fabric::run_in_process(ranks, [&](fabric::Fabric& job) {
    const Status own = run_and_report(arguments, words, job, true);
    if (job.rank() == 0) status = own;
  });
  return status;
}

// The other ranks may be waiting for this one, and cannot be told.
[[noreturn]] void abort_job(int rank, const char* cause) {
  print_error(fmt::format("rank {}: {}", rank, cause));
  hand_over(Status::kBadInput);
  MPI_Abort(MPI_COMM_WORLD, static_cast<int>(Status::kBadInput));
  std::abort();
}

void start_mpi(int ranks_per_process) {
  tune_transports();
  const int wanted = ranks_per_process > 1 ? MPI_THREAD_SERIALIZED : MPI_THREAD_FUNNELED;
  int given = 0;
  if (MPI_Init_thread(nullptr, nullptr, wanted, &given) != MPI_SUCCESS) refuse("MPI could not start");
  fabric::end_job_on_errors(MPI_COMM_WORLD);
  fabric::end_job_on_errors(MPI_COMM_SELF);
  if (ranks_per_process > 1 && given < wanted)
    abort_job(0, "--ranks-per-process needs an MPI that any thread may call");
}

// Every process is full, unless the number of ranks was chosen and needs just these processes.
fabric::Layout layout_of_job(int chosen_ranks, int ranks_per_process) {
  int processes = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &processes);
  const fabric::Layout chosen{chosen_ranks, ranks_per_process};
  return chosen.processes() == processes ? chosen
                                         : fabric::Layout{processes * ranks_per_process, ranks_per_process};
}

// Collective. Only rank 0's status counts.
Status run_as_rank(const Arguments& arguments, const Role& role, std::span<char* const> words,
                   fabric::Fabric& job) {
  try {
    // Under the launcher of another MPI, each process would pass alone what only several can break.
    if (job.layout().processes() == 1 && (role.rank > 0 || role.ranks > 1)) {
      if (role.rank == 0 && job.rank() == 0) report::remove_earlier_reports(arguments.reports);
      refuse(
          "the launcher started several ranks, but MPI sees each one alone; use the mpirun of the MPI that "
          "--version names");
    }
    if (job.size() == 1 && arguments.ranks == 0)
      std::fputs("note: the launcher started only one rank, so every case runs on one\n", stderr);
    return run_and_report(arguments, words, job, !environment(kLauncherVariable).empty());
  } catch (const InputError& error) {
    if (role.rank == 0 && job.rank() == 0) print_error(error.what());
  } catch (const std::bad_alloc&) {
    abort_job(job.rank(), "out of memory");
  } catch (const std::exception& error) {
    abort_job(job.rank(), error.what());
  }
  return Status::kBadInput;
}

int run_as_process(Arguments arguments, const Role& role, std::span<char* const> words) {
  int chosen_ranks = arguments.ranks;
  if (!environment(kLauncherVariable).empty() && !environment(kCommandVariable).empty()) {
    arguments.options.command = environment(kCommandVariable);
    chosen_ranks = std::atoi(environment(kRanksVariable).c_str());
  }
  report::Request& reports = arguments.reports;
  for (std::string* path : {&reports.json, &reports.junit, &reports.html, &reports.trace, &reports.lcov})
    *path = through_launcher(*path);
  start_mpi(arguments.ranks_per_process);
  const fabric::Layout layout = layout_of_job(chosen_ranks, arguments.ranks_per_process);
  int process = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  Status status = Status::kBadInput;
  try {
    fabric::run_over_mpi(MPI_COMM_WORLD, layout, [&](fabric::Fabric& job) {
      const Status own = run_as_rank(arguments, role, words, job);
      const uint32_t of_root = fabric::any(job, job.rank() == 0 ? static_cast<uint32_t>(own) : 0);
      if (job.rank() == layout.first_rank_of(process)) status = static_cast<Status>(of_root);
    });
  } catch (const std::exception& error) {
    abort_job(layout.first_rank_of(process), error.what());
  }
  MPI_Finalize();
  if (status != Status::kPassed) shorten_mpirun_pauses(process);
  return process == 0 ? hand_over(status) : 0;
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
  start_log(arguments.verbosity);
  if (arguments.ranks_per_process > 1) share_heaps_among_ranks();
  if (role.kind == Role::Kind::kRank) return run_as_process(std::move(arguments), role, words);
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
  const int processes = fabric::Layout{ranks, arguments.ranks_per_process}.processes();
  if (processes == 1) return static_cast<int>(run_in_one_process(arguments, ranks, words));
  setenv(kCommandVariable, arguments.options.command.c_str(), 1);
  setenv(kRanksVariable, std::to_string(ranks).c_str(), 1);
  return launch_ranks(processes, words);
}

}  // namespace flowverify::cli
