// Compiles any bytes as a .fv file. What compiles is printed, and if it is small, it is run and analysed on
// two ranks.

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "check/analysis.h"
#include "check/search.h"
#include "frontend/fv/compile.h"
#include "frontend/fv/print/print.h"
#include "interp/run.h"

namespace flowverify {
namespace {

constexpr int kFuzzRanks = 2;
constexpr int64_t kFuzzSteps = 2000;
constexpr int64_t kFuzzSchedules = 4;
constexpr int64_t kLargestConstant = 16;

// A short file may rightly ask for gigabytes, which the fuzzer would take for a fault.
bool is_small(const ir::Program& program) {
  const auto small = [](int64_t size) { return size >= -kLargestConstant && size <= kLargestConstant; };
  for (ir::ExprId id = 0; id < program.exprs.size(); ++id) {
    if (!small(program.exprs.constant_value(id).value_or(0))) return false;
  }
  return std::all_of(program.arguments.begin(), program.arguments.end(), [](const ir::Argument& argument) {
    return argument.shape.size() <= 4 &&
           std::count(argument.shape.begin(), argument.shape.end(), ir::kUnknownSize) == 0;
  });
}

// Imports never reach the disk. There is one file of functions, and one that imports itself.
std::string read_import(const std::string& path) {
  if (path == "parts.fv") return "param N = 2\nfn meet(c, k) { signal(c @ all, add 1); wait(c >= k * N) }";
  if (path == "cycle.fv") return "import 'cycle.fv'";
  refuse("{}: there is no such file", path);
}

std::vector<trace::Trace> traces_of(const ir::Program& program, const trace::Steering& steering) {
  std::vector<trace::Trace> traces(kFuzzRanks);
  fabric::run_in_process(kFuzzRanks, [&](fabric::Fabric& fabric) {
    interp::Arguments arguments;
    for (const ir::Argument& argument : program.arguments) {
      arguments.push_back(zero_tensor(program.buffers[argument.buffer].type, Dims(argument.shape)));
    }
    traces[fabric.rank()] = check::condense(
        interp::run(program, {&arguments, 1}, fabric, {.max_steps = kFuzzSteps, .steering = steering}).trace);
  });
  return traces;
}

void print_and_run(const ir::Program& program) {
  fv::print(program);
  if (!is_small(program)) return;
  check::ScheduleSearch search(kFuzzSchedules);
  for (std::optional<trace::Steering> steering = trace::Steering(); steering; steering = search.next())
    search.add(check::analyse(program, traces_of(program, *steering), {}, search.contended()).choices);
}

}  // namespace
}  // namespace flowverify

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace flowverify;
  fv::Compiled compiled;
  try {
    compiled = fv::compile({reinterpret_cast<const char*>(data), size}, "fuzz.fv",
                           {.ranks = kFuzzRanks, .read = read_import});
  } catch (const InputError&) {
    return 0;
  }
  print_and_run(compiled.kernel);
  if (compiled.reference) print_and_run(*compiled.reference);
  return 0;
}
