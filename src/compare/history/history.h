#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "compare/history/link.h"

namespace flowverify::compare {

// The values that some elements were made from, on all ranks, as a graph. It grows only as far as it is
// walked, and only up to a fixed size.
class History {
 public:
  using Id = int32_t;
  struct Operand {
    Id node = ir::kNone;
    Part part = Part::kValue;
  };
  // Gives a link for each cell, from the journal of its owner.
  using Ask = std::function<std::vector<Link>(std::span<const Cell>)>;

  History(const ir::Program& program, Ask ask) : program_(program), ask_(std::move(ask)) {}

  const ir::Program& program() const { return program_; }
  const Link& operator[](Id node) const { return nodes_[node].link; }

  // Cells that hold the result of one write are one node.
  std::vector<Id> find(std::span<const Cell> cells);
  Id find(const Cell& cell) { return find(std::span(&cell, 1)).front(); }
  std::vector<Link> ask_in_detail(std::vector<Cell> cells);

  // Each pair of factors in a sum is one operand, which is a node for their product.
  std::span<const Operand> operands(Id node);
  bool is_product(Id node) const { return nodes_[node].is_product; }
  bool is_expanded(Id node) const { return nodes_[node].is_expanded; }
  // Finds the operands of all these nodes with one question.
  void expand(std::span<const Id> nodes);
  // The nodes behind this one, nearest first, and about `most` of them. Of a node with many operands it
  // follows a few, and those that are never-written or not finite.
  std::vector<Id> explore(Id node, size_t most);

  bool lacks_values() const { return lacks_values_; }

 private:
  struct Node {
    Link link;
    std::vector<Operand> operands;
    bool is_expanded = false;
    bool is_product = false;
  };
  Id add_product(const Link& sum, Id first, Id second);

  const ir::Program& program_;
  Ask ask_;
  std::deque<Node> nodes_;
  std::map<Cell, Id> by_cell_;
  int questions_ = 0;
  bool lacks_values_ = false;
};

}  // namespace flowverify::compare
