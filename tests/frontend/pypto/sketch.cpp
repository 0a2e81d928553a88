#include "frontend/pypto/sketch.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "check/analysis.h"
#include "interp/run.h"

namespace flowverify::pypto::sketch {
namespace {

template <class T>
std::string list(const std::vector<T>& items) {
  return fmt::format("[{}]", fmt::join(items, ","));
}

std::string each(const Scalars& scalars, std::string_view prefix) {
  std::string text;
  for (const Scalar& scalar : scalars) text += fmt::format(",{}{}", prefix, scalar.json());
  return text;
}

std::string expressions(const Scalars& scalars) {
  return fmt::format("[{}]", scalars.empty() ? "" : each(scalars, "").substr(1));
}

std::string view_attribute(const Scalars& offset) {
  return fmt::format(R"(,"attr":[23,0,{}{},0])", offset.size(), each(offset, ""));
}

std::string copy_attribute(bool out, const Scalars& offset, const Scalars& valid) {
  const std::string unread = each(Scalars(2 * offset.size(), 0), "1,");
  return fmt::format(R"(,"attr":[{},0,{}{}{},{}{}])", int{out}, offset.size(), each(offset, "1,"), unread,
                     valid.size(), each(valid, "1,"));
}

std::string scalar_attribute(double value) {
  return fmt::format(R"("SCALAR":{{"data_type":7,"value":{:f}}})", value);
}

}  // namespace

Scalar symbol(const std::string& name) { return Scalar(fmt::format(R"(1,"{}")", name)); }

Scalar call(const std::string& name, const Scalars& arguments) {
  std::string items = fmt::format(R"(2,16,{},1,"RUNTIME_{}")", arguments.size() + 1, name);
  for (const Scalar& argument : arguments) items += "," + argument.items;
  return Scalar(items);
}

Scalar binary(int op, const Scalar& a, const Scalar& b) {
  return Scalar(fmt::format("2,{},{},{}", op, a.items, b.items));
}

int Graph::tensor(const Shape& shape, const TensorOptions& options) {
  const int magic = next_tensor_++;
  const int raw = options.raw < 0 ? magic : options.raw;
  raws_.try_emplace(
      raw, fmt::format(R"({{"rawmagic":{},"datatype":{},"rawshape":{}{}}})", raw, options.type,
                       list(options.raw_shape.empty() ? shape : options.raw_shape),
                       options.owner < 0 ? "" : fmt::format(R"(,"actual_rawmagic":{})", options.owner)));
  tensors_.push_back(fmt::format(
      R"({{"magic":{},"rawtensor":{},"shape":{},"offset":{},"dynoffset":{},"dynvalidshape":{},"mem_type":{{"asis":{}}}}})",
      magic, raw, list(shape), list(Shape(shape.size())), expressions(options.offset),
      expressions(options.valid), options.memory));
  return magic;
}

int Graph::incast(const Shape& shape, int slot, const TensorOptions& options) {
  incasts_.push_back(fmt::format("[{},[{}]]", next_tensor_, slot));
  return tensor(shape, options);
}

int Graph::outcast(const Shape& shape, int slot, const TensorOptions& options) {
  outcasts_.push_back(fmt::format("[{},[{}]]", next_tensor_, slot));
  return tensor(shape, options);
}

int Graph::op(const std::string& opcode, const std::vector<int>& inputs, const std::vector<int>& outputs,
              const std::string& attributes, const std::string& more) {
  const size_t line = operations_.size() + 1;
  operations_.push_back(fmt::format(
      R"({{"opcode":"{}","opmagic":{},"file":"kernel.py","line":{},"ioperands":{},"ooperands":{},"op_attr":{{{}}}{}}})",
      opcode, 10000 + line, line, list(inputs), list(outputs), attributes, more));
  return outputs.empty() ? -1 : outputs[0];
}

int Graph::view(int from, int to, const Scalars& offset, const std::string& opcode,
                const std::string& attributes) {
  return op(opcode, {from}, {to}, attributes, view_attribute(offset));
}

int Graph::assemble(int from, int to, const Scalars& offset, const std::string& attributes) {
  return view(from, to, offset, "ASSEMBLE", attributes);
}

int Graph::copy_in(int from, int to, const Scalars& offset, const Scalars& valid) {
  return op("COPY_IN", {from}, {to}, "", copy_attribute(false, offset, valid));
}

int Graph::copy_out(int from, int to, const Scalars& offset, const std::string& attributes) {
  return op("COPY_OUT", {from}, {to}, attributes, copy_attribute(true, offset, {}));
}

int Graph::adds(int from, int to, double value) { return op("ADDS", {from}, {to}, scalar_attribute(value)); }
int Graph::fill(int to, double value) { return op("VEC_DUP", {}, {to}, scalar_attribute(value)); }

void Graph::call_leaf(const std::string& name, const std::vector<int>& inputs,
                      const std::vector<int>& outputs, const Scalars& arguments) {
  op("CALL", inputs, outputs, "",
     fmt::format(R"(,"calleehash":"{}","attr":[0,1,{}{},0])", name, arguments.size(), each(arguments, "")));
}

void Graph::reverse_listing() { std::reverse(operations_.begin(), operations_.end()); }

std::string Graph::json() const {
  std::vector<std::string> raws;
  for (const auto& [magic, raw] : raws_) raws.push_back(raw);
  return fmt::format(R"({{"func_magicname":"{0}","hash":"{0}","funcmagic":1,"functype":1,"graphtype":{1},)"
                     R"("operations":{2},"tensors":{3},"rawtensors":{4},"incasts":{5},"outcasts":{6}}})",
                     name_, graph_type_, list(operations_), list(tensors_), list(raws), list(incasts_),
                     list(outcasts_));
}

std::string run_body(const std::string& name) { return fmt::format(R"({{"call":"{}"}})", name); }

std::string loop(const std::string& index, const Scalar& end, const std::string& steps) {
  return fmt::format(R"({{"for":"{}","begin":[0,0],"end":{},"step":[0,1],"body":[{}]}})", index, end.json(),
                     steps);
}

std::vector<std::string_view> Result::kinds() const {
  std::vector<std::string_view> names;
  for (const Finding& finding : findings) names.push_back(name_of(finding.kind));
  return names;
}

std::map<std::string, std::string> Kernel::texts() const {
  std::map<std::string, std::string> files;
  std::vector<std::string> listed_stages;
  for (const Stage& stage : stages) {
    std::vector<std::string> bodies;
    for (const auto& [name, graphs] : stage) {
      std::vector<std::string> functions;
      for (const Graph& graph : graphs) functions.push_back(graph.json());
      bodies.push_back(fmt::format(R"("{}":{})", name, list(functions)));
    }
    const size_t index = files.size();
    listed_stages.push_back(
        fmt::format(R"({{"name":"{}","file":"{}.json"}})",
                    passes.contains(index) ? passes.at(index) : fmt::format("stage{}", index), index));
    files.emplace(fmt::format("{}.json", files.size()), fmt::format("{{{}}}", fmt::join(bodies, ",")));
  }
  std::vector<std::string> listed_arguments;
  for (const Argument& argument : arguments) {
    listed_arguments.push_back(fmt::format(R"({{{}"name":"{}","slots":[{}]}})", argument.more, argument.name,
                                           listed_arguments.size()));
  }
  std::vector<int> everyone;
  while (std::ssize(everyone) < ranks) everyone.push_back(static_cast<int>(everyone.size()));
  files[kManifest] = fmt::format(
      R"({{"format":"flowverify-recording","version":2,"kernel":"k","ranks":{},"groups":[[{}]],"arguments":{},)"
      R"("tolerance":{{"rtol":0,"atol":0}},"data":{},"control":[{}],"stages":{},"producer":"{}"}})",
      ranks, list(everyone), list(listed_arguments), list(std::vector<std::string>(ranks, R"("data")")),
      control, list(listed_stages), producer);
  return files;
}

Importer Kernel::importer(std::map<std::string, std::string> texts) const {
  std::vector<ir::TensorType> types;
  for (const Argument& argument : arguments) types.push_back({argument.type, argument.shape});
  const auto read = [texts = std::move(texts)](const std::string& path) {
    if (!texts.contains(path)) refuse("there is no file {}", path);
    return texts.at(path);
  };
  return {{"folder", read}, types};
}

ir::Program Kernel::program(size_t stage) const {
  Importer reader = importer(texts());
  reader.advance_to(stage);
  return reader.program(settings);
}

Result Kernel::run(size_t stage) const {
  const ir::Program imported = program(stage);
  Result result{.ranks = std::vector<std::map<std::string, Numbers>>(ranks)};
  for (const ir::Unsupported& unsupported : imported.unsupported) {
    result.findings.push_back({.kind = FindingKind::kUnsupported, .message = unsupported.what});
  }
  if (!result.findings.empty()) return result;

  std::vector<trace::Trace> traces(ranks);
  fabric::run_in_process(ranks, [&](fabric::Fabric& fabric) {
    const auto element = [](const Tensor& tensor, int64_t i) {
      return tensor.view.data + i * size_of(tensor.view.type);
    };
    interp::Arguments tensors;
    for (const Argument& argument : arguments) {
      if (const int32_t same = imported.arguments[tensors.size()].same_as; same != ir::kNone) {
        tensors.push_back(tensors[same]);
        tensors.back().view = dense_view(tensors[same].view.data, argument.type, argument.shape);
        continue;
      }
      tensors.push_back(zero_tensor(argument.type, argument.shape));
      for (int64_t i = 0; i < argument.shape.product(); ++i) {
        store_double(element(tensors.back(), i), argument.type,
                     argument.first + static_cast<double>(i) + 100 * fabric.rank());
      }
    }
    const std::vector<interp::Arguments> launches(std::max(settings.launches, 1), tensors);
    traces[fabric.rank()] = interp::run(imported, launches, fabric).trace;
    for (size_t k = 0; k < tensors.size(); ++k) {
      Numbers& numbers = result.ranks[fabric.rank()][arguments[k].name];
      for (int64_t i = 0; i < tensors[k].view.count(); ++i) {
        numbers.push_back(load_double(element(tensors[k], i), arguments[k].type));
      }
    }
  });
  result.findings = check::analyse(imported, traces);
  return result;
}

int computes_in(const ir::Program& program) {
  return static_cast<int>(
      std::count_if(program.statements.begin(), program.statements.end(),
                    [](const auto& each) { return std::holds_alternative<ir::Compute>(each.action); }));
}

}  // namespace flowverify::pypto::sketch
