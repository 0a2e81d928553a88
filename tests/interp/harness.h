#pragma once

#include <string>
#include <vector>

#include "fabric/fabric.h"
#include "frontend/fv/compile.h"
#include "interp/run.h"

namespace flowverify::interp {

// A .fv kernel that has run, with zeros for all its arguments.
struct Ran {
  Ran(const std::string& text, int ranks, const Options& options = {})
      : Ran(fv::compile(text, "test.fv", {.ranks = ranks}).kernel, options) {}

  static Ran reference(const std::string& text, int ranks) {
    return Ran(*fv::compile(text, "test.fv", {.ranks = ranks}).reference, {});
  }

  Ran(ir::Program compiled, const Options& options)
      : program(std::move(compiled)), arguments(program.ranks), traces(program.ranks) {
    fabric::run_in_process(program.ranks, [&](fabric::Fabric& fabric) {
      Arguments& mine = arguments[fabric.rank()];
      for (const ir::Argument& argument : program.arguments) {
        mine.push_back(zero_tensor(program.buffers[argument.buffer].type, Dims(argument.shape)));
      }
      traces[fabric.rank()] = run(program, std::span(&mine, 1), fabric, options).trace;
    });
  }

  std::vector<double> output(int rank) const {
    const View& view = arguments[rank].back().view;
    std::vector<double> values(view.count());
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = load_double(view.data + i * size_of(view.type), view.type);
    return values;
  }

  // "kind:line: message"
  std::vector<std::string> faults(int rank) const {
    std::vector<std::string> lines;
    for (const Fault& fault : traces[rank].faults) {
      lines.push_back(std::string(name_of(fault.kind)) + ":" + std::to_string(fault.sites[0].line) + ": " +
                      fault.message);
    }
    return lines;
  }

  Ending ending() const { return traces[0].ending; }

  ir::Program program;
  std::vector<Arguments> arguments;
  std::vector<Trace> traces;
};

}  // namespace flowverify::interp
