#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <new>

#include "base/error.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/launched.h"

namespace flowverify::cli {
namespace {

// A write that fails then gives an error, and neither ends the process nor lands in another file.
void make_output_safe() {
  for (const int signal : {SIGXFSZ, SIGPIPE}) std::signal(signal, SIG_IGN);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(standard, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

Status run_alone(const Arguments& arguments) {
  switch (arguments.command) {
    case Arguments::Command::kReport: return report_command(arguments);
    case Arguments::Command::kPrint: return print_command(arguments);
    case Arguments::Command::kReplay: return replay_command(arguments);
    case Arguments::Command::kRefuse:
      report::remove_earlier_reports(arguments.reports);
      throw InputError(arguments.text);
    default: report::print_text(arguments.text); return Status::kPassed;
  }
}

int run(std::span<char* const> words) {
  make_output_safe();
  try {
    const Role role = find_role();
    // Under a launcher, one rank speaks for all.
    const bool speaks = role.rank == 0;
    if (speaks && role.kind != Role::Kind::kAlone) keep_colour_for_terminals();
    const Arguments arguments = parse_arguments(static_cast<int>(words.size()), words.data());
    if (arguments.command == Arguments::Command::kVerify) return verify_command(arguments, role, words);
    if (!speaks) return 0;
    const Status status = run_alone(arguments);
    report::check_printed();
    return static_cast<int>(status);
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return static_cast<int>(Status::kBadInput);
}

}  // namespace
}  // namespace flowverify::cli

int main(int argc, char** argv) {
  return flowverify::cli::guard_exit_status([&] {
    return flowverify::cli::run({argv, static_cast<size_t>(argc)});
  });
}
