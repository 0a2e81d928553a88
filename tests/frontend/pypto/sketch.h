#pragma once

// Writes small recordings in PyPTO's format, and runs them in this process.

#include <map>
#include <string>
#include <vector>

#include "base/finding.h"
#include "frontend/pypto/recording.h"

namespace flowverify::pypto::sketch {

// A scalar expression in prefix form, without its brackets.
struct Scalar {
  Scalar(int value) : items("0," + std::to_string(value)) {}  // NOLINT(google-explicit-constructor)
  explicit Scalar(std::string items) : items(std::move(items)) {}
  std::string json() const { return "[" + items + "]"; }
  std::string items;
};
using Scalars = std::vector<Scalar>;

Scalar symbol(const std::string& name);
Scalar call(const std::string& name, const Scalars& arguments);  // without RUNTIME_
Scalar binary(int op, const Scalar& a, const Scalar& b);
inline Scalar operator+(const Scalar& a, const Scalar& b) { return binary(3, a, b); }
inline Scalar operator-(const Scalar& a, const Scalar& b) { return binary(4, a, b); }
inline Scalar operator*(const Scalar& a, const Scalar& b) { return binary(5, a, b); }

using Shape = std::vector<int64_t>;

struct TensorOptions {
  int type = 7;  // f32
  int raw = -1;  // by default, one of its own with the tensor's magic
  Shape raw_shape;
  int owner = -1;
  Scalars offset;
  Scalars valid;
  int memory = 23;
};

class Graph {
 public:
  explicit Graph(int graph_type = 0, std::string name = "f")
      : graph_type_(graph_type), name_(std::move(name)) {}

  int tensor(const Shape& shape, const TensorOptions& options = {});
  int incast(const Shape& shape, int slot, const TensorOptions& options = {});
  int outcast(const Shape& shape, int slot, const TensorOptions& options = {});
  void name_next(int magic) { next_tensor_ = magic; }

  // Each is on the next line of kernel.py, and returns its first output. `attributes` are members of op_attr,
  // and `more` of the operation.
  int op(const std::string& opcode, const std::vector<int>& inputs, const std::vector<int>& outputs,
         const std::string& attributes = "", const std::string& more = "");
  int view(int from, int to, const Scalars& offset, const std::string& opcode = "VIEW",
           const std::string& attributes = "");
  int assemble(int from, int to, const Scalars& offset, const std::string& attributes = "");
  int copy_in(int from, int to, const Scalars& offset, const Scalars& valid);
  int copy_out(int from, int to, const Scalars& offset, const std::string& attributes = "");
  int adds(int from, int to, double value);
  int fill(int to, double value);
  void call_leaf(const std::string& name, const std::vector<int>& inputs, const std::vector<int>& outputs,
                 const Scalars& arguments = {});

  void reverse_listing();
  std::string json() const;

 private:
  int graph_type_;
  std::string name_;  // also its hash
  int next_tensor_ = 1;
  std::vector<std::string> operations_;
  std::vector<std::string> tensors_;
  std::map<int, std::string> raws_;
  std::vector<std::string> incasts_;
  std::vector<std::string> outcasts_;
};

using Stage = std::map<std::string, std::vector<Graph>>;

// Steps of control.
std::string run_body(const std::string& name);
std::string loop(const std::string& index, const Scalar& end, const std::string& steps);

using Numbers = std::vector<double>;

struct Result {
  std::vector<std::map<std::string, Numbers>> ranks;  // each argument's elements
  std::vector<Finding> findings;

  const Numbers& operator[](const std::string& argument) const { return ranks[0].at(argument); }
  std::vector<std::string_view> kinds() const;
};

struct Kernel {
  // Its slot is its position. Element i starts as `first` + i, and 100 more on each further rank.
  struct Argument {
    std::string name;
    Dims shape;
    double first = 0;
    DType type = DType::kF32;
    std::string more;  // members in the manifest, which come first and so win
  };
  std::vector<Argument> arguments;
  std::vector<Stage> stages;
  std::string control = run_body("main");
  int ranks = 1;
  std::map<size_t, std::string> passes;  // the names of some stages; the others are numbered
  frontend::Settings settings;           // only its launches and windows matter
  std::string producer = "pypto 0.2.1";

  std::map<std::string, std::string> texts() const;  // by path
  Importer importer(std::map<std::string, std::string> texts) const;
  ir::Program program(size_t stage = 0) const;
  Result run(size_t stage = 0) const;
};

int computes_in(const ir::Program& program);

}  // namespace flowverify::pypto::sketch
