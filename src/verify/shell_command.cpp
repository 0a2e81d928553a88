#include "verify/shell_command.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <string_view>

#include "fabric/fabric.h"
#include "results/text.h"

namespace flowverify::verify {
namespace {

// Reports spell out characters that could steer a terminal or a CI runner, which would change the word.
bool survives_printing(std::string_view word) {
  if (word.find("##[") != std::string_view::npos) return false;
  while (!word.empty()) {
    const results::Character next = results::first_character(word);
    if (!next.valid || results::is_hidden(next.code)) return false;
    word.remove_prefix(next.size);
  }
  return true;
}

// The shell drops a line break from the end of what printf gives, so such a name goes as a pattern for
// itself.
std::string as_pattern(const std::string& name) {
  if (!name.ends_with('\n')) return name;
  std::string pattern;
  for (const char letter : name) pattern += letter == '\n' ? std::string("[\n]") : std::string{'\\', letter};
  return pattern;
}

}  // namespace

std::string shell_quoted(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-+=.,/:@%").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return word;
  std::string quoted;
  if (!survives_printing(word)) {
    for (const unsigned char letter : word)
      quoted += std::isalnum(letter) != 0 ? std::string(1, letter) : fmt::format("\\{:03o}", letter);
    return fmt::format("\"$(printf '{}')\"", quoted);
  }
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return "'" + quoted + "'";
}

std::string as_path(const std::string& path) {
  const bool is_plain = path.starts_with('/') || path.starts_with('.') ||
                        (std::isalnum(static_cast<unsigned char>(path[0])) != 0 && path != "report" &&
                         path != "print" && path != "replay");
  return is_plain ? path : "./" + path;
}

std::string command_for(const cases::Case& spec, const Options& options) {
  std::string command = shell_quoted(options.command);
  const auto add = [&](std::string_view flag, const std::string& value) {
    command += fmt::format(" {}{}{}", flag, value.starts_with('-') ? '=' : ' ', shell_quoted(value));
  };
  // Asking for the one rank that a case fell to would make it pass.
  const int ranks = spec.protocol_untried ? spec.ranks_offered : spec.ranks;
  if (ranks > 0) add("-n", std::to_string(ranks));
  // The command is the same however this job was laid out, and any one machine can run it.
  constexpr int kMostLoneRanks = 64;
  constexpr int kProcesses = 8;
  if (ranks > kMostLoneRanks) {
    const int per_process = (ranks + kProcesses - 1) / kProcesses;
    add("--ranks-per-process", std::to_string(std::min(per_process, fabric::kMostRanksPerProcess)));
  }
  command += " " + shell_quoted(as_path(spec.origin));
  if (!spec.selector.empty()) add("--case", as_pattern(spec.selector));
  if (!spec.asked_stages.empty()) add("--stages", fmt::to_string(fmt::join(spec.asked_stages, ",")));
  for (const frontend::Parameter& given : options.selection.parameters) {
    const auto is_given = [&](const frontend::Parameter& own) { return own.name == given.name; };
    if (std::none_of(spec.parameters.begin(), spec.parameters.end(), is_given)) continue;
    const auto* real = std::get_if<double>(&given.value);
    add("--param", real != nullptr ? fmt::format("{}={:#}", given.name, *real)
                                   : fmt::format("{}={}", given.name, std::get<int64_t>(given.value)));
  }
  if (!options.selection.seeds.empty()) add("--seed", std::to_string(spec.seed));
  for (const cases::InputEdit& edit : options.selection.trigger) add("--trigger", to_text(edit));
  if (options.selection.explore) add("--explore", std::to_string(*options.selection.explore));
  if (options.selection.launches > 0) add("--launches", std::to_string(options.selection.launches));
  if (!options.selection.waivers.empty()) add("--waivers", options.selection.waivers);
  if (options.rule == compare::Rule::kPypto) add("--compare", "pypto");
  if (options.max_steps != limits::kDefaultSteps) add("--max-steps", std::to_string(options.max_steps));
  if (options.selection.schedules > 0) add("--schedules", std::to_string(options.selection.schedules));
  if (options.selection.sample) command += " --sample";
  if (options.selection.protocol_only) command += " --protocol-only";
  if (options.selection.optional_goldens) command += " --optional-goldens";
  if (options.selection.zeroed_windows) command += " --zeroed-windows";
  if (options.warnings_as_errors) command += " --warnings-as-errors";
  return command;
}

}  // namespace flowverify::verify
