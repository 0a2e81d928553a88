#include "frontend/chip/leaf_sketch.h"

#include <algorithm>
#include <utility>

#include "frontend/pypto/chip/check.h"
#include "verify/prove_order.h"

namespace flowverify::pypto::chip::sketch {
namespace {

constexpr int64_t kF32 = 7;

// Magics only rise, so that each function's tensors stay sorted and no two sketches share one by chance.
Magic next_magic() {
  static Magic last = 0;
  return ++last;
}

SyncEnd end_at(Pipe pipe) {
  return {pipe.core == Core::kCube, static_cast<int64_t>(pipe.core) - 1, static_cast<int64_t>(pipe.kind)};
}

}  // namespace

Sketch::Sketch(std::string name, GraphType type)
    : function{.name = name, .hash = std::move(name), .graph_type = type, .files = {"kernel.py"}} {}

Magic Sketch::tile(int64_t address, MemoryKind memory) {
  const Magic magic = next_magic();
  function.raws.push_back({.magic = magic, .type = kF32, .shape = {8, 64}});
  function.tensors.push_back({.magic = magic,
                              .raw = static_cast<int32_t>(function.raws.size() - 1),
                              .memory = memory,
                              .shape = {8, 64},
                              .residence = {magic, {address, address + kTileBytes}, {0, 0}}});
  return magic;
}

Magic Sketch::global() {
  const Magic magic = tile(0, MemoryKind::kGlobal);
  tensor(magic).residence.bytes = {};
  return magic;
}

Magic Sketch::incast() { return function.incasts.emplace_back(Port{global()}).tensor; }
Magic Sketch::outcast() { return function.outcasts.emplace_back(Port{global()}).tensor; }

Magic Sketch::part_of(Magic whole, int64_t first_row, int64_t rows) {
  LogicalTensor part = tensor(whole);
  part.magic = next_magic();
  part.shape[0] = rows;
  part.residence.offset[0] = first_row;
  return function.tensors.emplace_back(part).magic;
}

void Sketch::adopt(Sketch& other, Magic magic) {
  function.raws.push_back(other.raw(magic));
  function.tensors.push_back(other.tensor(magic));
  function.tensors.back().raw = static_cast<int32_t>(function.raws.size() - 1);
  std::ranges::sort(function.tensors, {}, &LogicalTensor::magic);
}

LogicalTensor& Sketch::tensor(Magic magic) {
  return *std::ranges::find(function.tensors, magic, &LogicalTensor::magic);
}
RawTensor& Sketch::raw(Magic magic) { return function.raws[tensor(magic).raw]; }

Magic Sketch::op(const std::string& opcode, const std::vector<Magic>& inputs,
                 const std::vector<Magic>& outputs) {
  const auto line = static_cast<int32_t>(function.operations.size() + 1);
  function.operations.push_back(
      {.opcode = opcode, .magic = line, .source = {0, line}, .inputs = inputs, .outputs = outputs});
  last().issue.on_second_vector_core = core == Core::kVector1;
  return outputs.empty() ? 0 : outputs.front();
}

void Sketch::sync(const std::string& opcode, Pipe from, Pipe to, int64_t id) {
  op(opcode, {}, {});
  last().source = {};
  last().issue = {.setter = end_at(from), .waiter = end_at(to), .event = id};
}

void Sketch::flag(PipeKind from, PipeKind to, int64_t id) {
  set(from, to, id);
  wait(from, to, id);
}

void Sketch::barrier(PipeKind pipe) {
  sync(pipe == PipeKind::kAll ? "BAR.ALL" : "BAR.V", {core, pipe}, {core, pipe}, -1);
}

Findings check(const std::vector<Sketch>& body, std::string_view pass, int64_t architecture) {
  Bodies bodies;
  std::vector<Function>& functions = bodies["main"];
  for (const Sketch& sketch : body) functions.push_back(sketch.function);
  if (functions.back().graph_type == GraphType::kLeaf) functions.push_back({.graph_type = GraphType::kRoot});
  Progress progress;
  progress.reach(pass);
  Recording recording;
  recording.chip = {.architecture = architecture};
  return check_stage(bodies, progress, chip_of(recording), verify::prove_order);
}

std::vector<std::string_view> kinds_of(const Findings& findings) {
  std::vector<std::string_view> kinds;
  for (const Finding& finding : findings) kinds.push_back(flowverify::name_of(finding.kind));
  return kinds;
}

std::string text_of(const Findings& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text += finding.message + "\n";
    for (const std::string& note : finding.notes) text += note + "\n";
  }
  return text;
}

}  // namespace flowverify::pypto::chip::sketch
