#include "verify/prints/run_prints.h"

#include <fmt/core.h>

#include <filesystem>
#include <memory>
#include <utility>

#include "base/error.h"
#include "fabric/lockstep.h"
#include "verify/prints/printer.h"

namespace flowverify::verify {
namespace {

constexpr int64_t kMostPrintedBytes = int64_t{4} << 20;  // of one case, in equal shares for its ranks

// With several ranks, each has a folder like the one that PyPTO gives a process. `rank` may be a pattern.
std::filesystem::path folder_of_saves(const std::string& folder, int ranks, const std::string& rank) {
  if (folder.empty()) return {};
  return (ranks == 1 ? std::filesystem::path(folder) : std::filesystem::path(folder) / ("rank" + rank)) /
         "tensor";
}

// Such as "[rank 2] ". It names only what there are several of.
std::string mark_of(int rank, int ranks, int64_t launch, size_t launches) {
  if (launches == 1) return ranks == 1 ? "" : fmt::format("[rank {}] ", rank);
  return ranks == 1 ? fmt::format("[launch {}] ", launch)
                    : fmt::format("[rank {}, launch {}] ", rank, launch);
}

// A line that is marked like the others lets grep pick out a rank's whole text.
std::string with_marked_lines(const std::string& text, const std::string& mark) {
  std::string marked = mark;
  for (const char letter : text) {
    marked += letter;
    if (letter == '\n') marked += mark;
  }
  return marked;
}

void add_texts(const std::vector<Printed>& by_rank, size_t launches, results::Case& result) {
  const int ranks = static_cast<int>(by_rank.size());
  int64_t left_out = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    for (const Printed::Text& each : by_rank[rank].texts)
      result.prints.push_back(with_marked_lines(each.text, mark_of(rank, ranks, each.launch, launches)));
    left_out += by_rank[rank].left_out;
  }
  if (left_out == 0) return;
  result.prints.push_back(fmt::format(
      "note: the ranks share {} MiB of text, so {} of the prints {} left out; choose fewer with `cond`",
      kMostPrintedBytes >> 20, left_out, left_out == 1 ? "was" : "were"));
}

void tell_of_saves(const std::vector<Printed>& by_rank, const std::string& folder, results::Case& result) {
  int64_t saves = 0;
  int64_t saved = 0;
  std::string why_not;
  for (const Printed& printed : by_rank) {
    saves += printed.saves;
    saved += printed.saved;
    if (why_not.empty()) why_not = printed.why_not_saved;
  }
  const auto tensors = [](int64_t count) { return fmt::format("{} tensor{}", count, count == 1 ? "" : "s"); };
  if (saved > 0) {
    result.prints.push_back(fmt::format("note: saved {} in {}", tensors(saved),
                                        folder_of_saves(folder, std::ssize(by_rank), "*").string()));
  }
  if (saved == saves) return;
  if (folder.empty()) why_not = "name a folder with --saves DIR";
  result.prints.push_back(fmt::format("note: did not save {}: {}", tensors(saves - saved),
                                      why_not.empty() ? "the run stopped too early" : why_not));
}

}  // namespace

PrintPlan plan_prints(const frontend::Stages& stages) {
  try {
    std::optional<frontend::Printing> printing = stages.printing();
    if (!printing) return {};
    ir::Program& program = printing->program;
    if (!program.unsupported.empty()) {
      const ir::Unsupported& first = program.unsupported.front();
      return {.why_not =
                  fmt::format("{}:{}: {}", program.files[first.where.file], first.where.line, first.what)};
    }
    program.provenance = {};
    return {.printing = encode(*printing)};
  } catch (const InputError& error) {
    return {.why_not = error.what()};
  }
}

void run_prints(const PrintPlan& plan, const Executor& executor, const std::string& folder,
                bool should_finish, results::Case& result) {
  if (!plan.why_not.empty())
    result.prints.push_back("note: the kernel's prints and saves cannot be run: " + plan.why_not);
  if (plan.printing.empty()) return;

  fabric::Fabric& fabric = executor.fabric;
  auto printing = decode<frontend::Printing>(plan.printing);
  Printer printer(printing, kMostPrintedBytes / fabric.size(),
                  folder_of_saves(folder, fabric.size(), std::to_string(fabric.rank())));
  const bool finished =
      executor.run(std::make_shared<ir::Program>(std::move(printing.program)), {&printer}).finished();
  const std::vector<Printed> by_rank = fabric::to_root(fabric, std::move(printer).finish());
  if (fabric.rank() != 0) return;
  add_texts(by_rank, executor.inputs.size(), result);
  tell_of_saves(by_rank, folder, result);
  if (should_finish && !finished) {
    result.prints.emplace_back(
        "note: the run that prints did not end, so later prints and saves are missing; it may need a larger "
        "--max-steps");
  }
}

}  // namespace flowverify::verify
