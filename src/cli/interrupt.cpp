#include "cli/interrupt.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <string_view>

namespace flowverify::cli {
namespace {

// A handler can be given nothing but globals.
std::array<char, PATH_MAX> file_to_remove{};
volatile std::sig_atomic_t speaks = 0;

void clean_up_and_end(int signal) {
  unlink(file_to_remove.data());
  if (speaks != 0) {
    constexpr std::string_view kMessage =
        "error: the job was stopped by a signal; earlier results are unchanged\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void clean_up_on_signals(const std::string& unfinished_file, bool speak) {
  file_to_remove.fill('\0');
  unfinished_file.copy(file_to_remove.data(), file_to_remove.size() - 1);
  speaks = speak ? 1 : 0;
  for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGXCPU}) std::signal(signal, clean_up_and_end);
}

}  // namespace flowverify::cli
