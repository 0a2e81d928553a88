#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>

#include "base/error.h"
#include "base/limits.h"
#include "base/suggest.h"
#include "cases/case_file.h"
#include "cli/installation.h"
#include "fabric/fabric.h"
#include "frontend/front_end.h"

namespace flowverify::cli {
namespace {

using Command = Arguments::Command;

constexpr const char* kDescription =
    "Runs multi-rank tile kernels on CPUs. One run says whether the numbers are right, whether any schedule\n"
    "can race or hang, and which compiler pass broke the kernel.";

constexpr const char* kExamples = R"(Examples:
  flowverify-dist -n 8                                ./flowverify.toml, or else the shipped suite
  flowverify-dist -n 8 all_reduce.fv --param N=100    one program
  mpirun -n 8 flowverify-dist suite.toml --junit junit.xml --html report.html
  flowverify-dist -n 384 moe.fv --ranks-per-process 48  many ranks in 8 processes
  flowverify-dist recording/ --stages first           a PyPTO recording, before any pass
  flowverify-dist print recording/ --stage ExpandFunction
  flowverify-dist report flowverify-results.h5 --html report.html
  flowverify-dist replay flowverify-results.h5 --case all_reduce --stage source --rank 3

Exit status: 0 passed, 1 an error was found, 2 bad usage or input, or a failure of MPI or the
file system, 3 no error but something was unchecked.)";

template <class Number>
bool parse_number(const std::string& text, Number& number) {
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc() && end == text.data() + text.size();
}

void add_parameter(const std::string& setting, std::vector<frontend::Parameter>& parameters) {
  const size_t equals = setting.find('=');
  const std::string name = setting.substr(0, equals);
  const std::string value = equals == std::string::npos ? "" : setting.substr(equals + 1);
  std::erase_if(parameters, [&](const frontend::Parameter& old) { return old.name == name; });
  if (int64_t whole = 0; parse_number(value, whole)) return parameters.push_back({name, whole});
  if (double real = 0; parse_number(value, real)) return parameters.push_back({name, real});
  refuse("--param takes NAME=NUMBER, not '{}'", setting);
}

// CLI11 would read 010 as octal and let -1 wrap round.
template <class Number, class Target>
CLI::Option* add_number(CLI::App& app, const std::string& flag, Target& target, Number least, Number most,
                        const std::string& help) {
  const auto set = [=, &target](const std::string& text) {
    Number number{};
    if (!parse_number(text, number) || number < least || number > most) {
      refuse("{} takes a whole number from {} to {}, not '{}'", flag, least, most, text);
    }
    target = number;
  };
  return app.add_option_function<std::string>(flag, set, help)->type_name("N");
}

// Such as "2,4,8", or "0..50" for those from 0 and below 50.
template <class Number>
std::vector<Number> numbers_in(const std::string& text, const std::string& flag, Number least, Number most) {
  std::vector<Number> numbers;
  for (const std::string& item : CLI::detail::split(text + ",", ',')) {
    const size_t dots = item.find("..");
    Number first{};
    Number end{};
    if (!parse_number(item.substr(0, dots), first) || first < least || first > most ||
        (dots != std::string::npos &&
         (!parse_number(item.substr(dots + 2), end) || end <= first || end - 1 > most))) {
      refuse("{} takes a whole number from {} to {}, or a list of them such as 2,4,8 or 1..9, not '{}'", flag,
             least, most, text);
    }
    for (Number number = first;; ++number) {
      if (std::ranges::count(numbers, number) == 0) numbers.push_back(number);
      if (numbers.size() > limits::kCases) refuse("{} lists more than {} numbers", flag, limits::kCases);
      if (dots == std::string::npos || number + 1 == end) break;
    }
  }
  return numbers;
}

// The choices are in the order of the enumeration.
template <class Enum>
void add_choice(CLI::App& app, const std::string& flag, Enum& target, const std::vector<std::string>& choices,
                const std::string& help) {
  const std::string listed = CLI::detail::join(choices, "|");
  const auto set = [=, &target](const std::string& text) {
    const auto found = std::find(choices.begin(), choices.end(), text);
    if (found == choices.end()) refuse("{} takes {}, not '{}'", flag, listed, text);
    target = static_cast<Enum>(found - choices.begin());
  };
  app.add_option_function<std::string>(flag, set, help)->type_name(listed);
}

void add_selection(CLI::App& app, Arguments& arguments) {
  verify::Options& options = arguments.options;
  const auto set_ranks = [&arguments](const std::string& text) {
    const std::vector<int> counts = numbers_in(text, "-n,--ranks", 1, limits::kRanks);
    arguments.ranks = std::ranges::max(counts);
    if (counts.size() > 1) arguments.options.selection.ranks = counts;
  };
  app.add_option_function<std::string>(
         "-n,--ranks", set_ranks, "Ranks to start; by default what the cases need, or else 4. A list sweeps")
      ->type_name("N[,N]");
  app.add_option("--case", options.selection.cases, "Only cases of this name; * and ? match any")
      ->type_name("NAME")
      ->allow_extra_args(false);
  const auto add_all = [&options](const std::vector<std::string>& settings) {
    for (const std::string& setting : settings) add_parameter(setting, options.selection.parameters);
  };
  app.add_option_function<std::vector<std::string>>("--param", add_all,
                                                    "Overrides a parameter of .fv programs")
      ->type_name("NAME=NUMBER")
      ->allow_extra_args(false);
  add_number(app, "--launches", options.selection.launches, 1, limits::kLaunches,
             "As `launches` in a case; for recordings too");
  app.add_flag("--zeroed-windows", options.selection.zeroed_windows,
               "The host zeroes a recording's data windows before each launch");
}

void add_reports(CLI::App& app, report::Request& request) {
  const auto add = [&](const char* flag, std::string& path, const char* type, const char* help) {
    app.add_option(flag, path, help)->type_name(type)->group("Reports");
  };
  add("--json", request.json, "FILE", "Verdicts and findings");
  add("--junit", request.junit, "FILE", "A test case for each case and stage");
  add("--html", request.html, "FILE", "One page that works offline");
  add("--lcov", request.lcov, "FILE", "The lines and branches that ran, as LCOV");
  add("--csv", request.csv, "DIR", "PyPTO's CSV files, in a folder for each rank");
  add("--trace", request.trace, "FILE", "An estimated timeline, for Perfetto");
  add("--cost-model", request.cost_model, "FILE", "Overrides the costs behind the timeline");
}

void add_search(CLI::App& app, cases::Selection& selection) {
  const auto set_seeds = [&selection](const std::string& text) {
    selection.seeds = numbers_in<uint64_t>(text, "--seed", 0, std::numeric_limits<int64_t>::max());
  };
  app.add_option_function<std::string>("--seed", set_seeds, "Of the random inputs (0). A list sweeps")
      ->type_name("N[,N]");
  add_number<int64_t>(app, "--explore", selection.explore, 0, cases::kMostExploredRuns,
                      "The most runs of the search for a failing input; 0 turns it off");
  const auto set_trigger = [&selection](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      try {
        selection.trigger.push_back(cases::parse_input_edit(text));
      } catch (const InputError& error) {
        refuse("--trigger '{}': {}", text, error.what());
      }
    }
  };
  app.add_option_function<std::vector<std::string>>("--trigger", set_trigger,
                                                    "Changes a drawn input, as the search does")
      ->type_name("'INPUT: CHANGE'")
      ->allow_extra_args(false);
}

void add_verify(CLI::App& app, Arguments& arguments) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  verify::Options& options = arguments.options;
  app.add_option("CASE", options.selection.paths, "Each is " + cases::kinds_of_case_path())->type_name("");
  add_selection(app, arguments);
  add_number(app, "--ranks-per-process", arguments.ranks_per_process, 1, fabric::kMostRanksPerProcess,
             "Ranks that each MPI process holds (1)");
  app.add_option("-o,--output", arguments.results_file, "The HDF5 results (flowverify-results.h5)")
      ->type_name("FILE");
  app.add_option("--stages", options.selection.stages,
                 "Default all; named stages are compared with the first")
      ->type_name("all|first|NAME,NAME")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_choice(app, "--capture", options.capture, {"none", "failures", "outputs", "all"},
             "Which tensors the results keep (outputs)");
  add_choice(app, "--prints", options.prints, {"show", "keep", "none"},
             "A kernel's own prints: shown, only kept in the results, or not run (show)");
  app.add_option("--saves", options.saves, "Where the tensors go that a kernel saves")->type_name("DIR");
  add_choice(app, "--compare", options.rule, {"default", "pypto"}, "The rule for comparing floats");
  app.add_flag("--protocol-only", options.selection.protocol_only,
               "An output needs no golden that could fail");
  app.add_flag("--optional-goldens", options.selection.optional_goldens,
               "An output needs no golden, but one that is given must prove something");
  add_search(app, options.selection);
  add_number<int64_t>(app, "--max-steps", options.max_steps, 1, kMost,
                      fmt::format("Steps that a rank may take in a stage ({})", limits::kDefaultSteps));
  add_number<int64_t>(
      app, "--schedules", options.selection.schedules, 1, limits::kSchedules,
      fmt::format("The most to run of a stage whose reads have choices ({})", limits::kDefaultSchedules));
  app.add_flag("--sample", options.selection.sample, "A stage may pass with only some of its schedules run");
  app.add_flag("--warnings-as-errors", options.warnings_as_errors, "A warning fails its case");
  app.add_option("--waivers", options.selection.waivers, "Known findings that may pass, with reasons")
      ->type_name("FILE");
  app.add_flag("-v,--verbose", arguments.verbosity, "Logs each case, and if given twice each stage");
  add_reports(app, arguments.reports);
}

void add_subcommands(CLI::App& app, Arguments& arguments) {
  const auto add = [&](Command command, const char* name, const char* help) -> CLI::App& {
    return *app.add_subcommand(name, help)->footer("")->callback([&arguments, command] {
      arguments.command = command;
    });
  };
  const auto add_results = [&](CLI::App& command) {
    command.add_option("RESULTS", arguments.results_file, "The HDF5 file of a run")
        ->type_name("")
        ->required();
  };
  CLI::App& report = add(Command::kReport, "report", "Makes reports from stored results");
  add_results(report);
  add_reports(report, arguments.reports);

  CLI::App& print = add(Command::kPrint, "print", "Shows a stage of a case as .fv text");
  print.add_option("CASE", arguments.options.selection.paths, "As for a run")->type_name("")->required();
  print.add_option("--stage", arguments.stage, "By default the first")->type_name("NAME");
  add_selection(print, arguments);

  CLI::App& replay =
      add(Command::kReplay, "replay", "Reruns one rank of one stage in one process, for a debugger");
  add_results(replay);
  replay.add_option("--case", arguments.options.selection.cases, "May be left out if there is only one")
      ->type_name("NAME")
      ->expected(1);
  replay.add_option("--stage", arguments.stage, "By default the first bad stage, or else the first")
      ->type_name("NAME");
  add_number(replay, "--rank", arguments.rank, 0, limits::kRanks - 1, "By default 0");
  app.require_subcommand(0, 1);
}

void refuse_leftovers(const CLI::App& app) {
  const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
  for (const std::string& word : app.remaining(/*recurse=*/true)) {
    if (word == "--") continue;
    std::vector<std::string> flags;
    for (const CLI::Option* option : command.get_options()) flags.push_back(option->get_name());
    const std::string hint = did_you_mean(word.substr(0, word.find('=')), {flags.begin(), flags.end()});
    refuse("unknown argument '{}'{}", word, hint.empty() ? "; see --help" : hint);
  }
}

bool is_named_like_input(const std::filesystem::path& path) {
  constexpr std::array kOtherInputs{".toml", ".npy", ".safetensors"};
  return frontend::front_end_for_extension(path.extension().native()) != nullptr ||
         frontend::front_end_for_manifest(path.filename().native()) != nullptr ||
         std::ranges::count(kOtherInputs, path.extension()) > 0;
}

// Such as after `--html *.fv`, where the report's own name is forgotten.
void refuse_to_overwrite_inputs(const Arguments& arguments) {
  const report::Request& reports = arguments.reports;
  const std::string results = arguments.command == Command::kVerify ? arguments.results_file : "";
  for (const std::filesystem::path path :
       {results, reports.json, reports.junit, reports.html, reports.trace, reports.lcov}) {
    if (is_named_like_input(path))
      refuse("{}: that is the name of an input, so no results or report will be written there",
             path.string());
  }
}

void fill_in_defaults(Arguments& arguments) {
  verify::Options& options = arguments.options;
  arguments.reports.results_file = arguments.results_file;
  options.every_row = options.capture == verify::Capture::kAll || !arguments.reports.csv.empty() ||
                      !arguments.reports.trace.empty();
}

// A run that is refused still removes earlier reports. The mistake may have stopped the parser before it
// stored their paths.
Arguments refusal(const CLI::App& app, const std::string& mistake) {
  if (!app.get_subcommands().empty()) return {.command = Command::kRefuse, .text = mistake};
  const auto path_of = [&](const char* flag) {
    const CLI::Option* option = app.get_option_no_throw(flag);
    return option == nullptr || option->results().empty() ? "" : option->results().back();
  };
  return {.command = Command::kRefuse,
          .text = mistake,
          .reports = {.json = path_of("--json"),
                      .junit = path_of("--junit"),
                      .html = path_of("--html"),
                      .csv = path_of("--csv"),
                      .trace = path_of("--trace"),
                      .lcov = path_of("--lcov")}};
}

}  // namespace

Arguments parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  arguments.options.command = working_name(words[0]);
  CLI::App app(kDescription, "flowverify-dist");
  app.footer(kExamples)->allow_extras();
  app.get_formatter()->column_width(40);
  app.set_version_flag("--version", version_text,
                       "Names this program's version, and the MPI and HDF5 in use");
  add_verify(app, arguments);
  add_subcommands(app, arguments);
  try {
    app.parse(count, words);
    refuse_leftovers(app);
    refuse_to_overwrite_inputs(arguments);
  } catch (const CLI::CallForVersion& version) {
    return {.command = Command::kShowText, .text = version.what()};
  } catch (const CLI::CallForHelp&) {
    return {.command = Command::kShowText, .text = app.help()};
  } catch (const CLI::ParseError& error) {
    return refusal(app, fmt::format("{}; see --help", error.what()));
  } catch (const InputError& error) {
    return refusal(app, error.what());
  }
  fill_in_defaults(arguments);
  return arguments;
}

}  // namespace flowverify::cli
