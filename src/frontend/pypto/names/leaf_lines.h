#pragma once

// When PyPTO splits a body, subgraphs that look alike share one leaf, and that leaf has the source lines and
// the numbers of only one of them. So each call keeps those that its own subgraph had before the split.

#include <string>
#include <unordered_map>
#include <vector>

#include "frontend/pypto/read/callees.h"
#include "frontend/pypto/read/graph.h"
#include "ir/program.h"

namespace flowverify::pypto {

struct LeafLines {
  // An operation of the call's own subgraph.
  struct Original {
    SourceLine source;
    Magic magic = 0;
    ir::Origin::Tensor result;  // its first, if it has one
  };
  std::vector<std::string> files;                    // that SourceLine::file counts in
  std::unordered_map<Magic, Original> by_operation;  // of the leaf
};

// Sets Operation::leaf_lines in the calls of the root that a pass has just made of `whole`.
void find_leaf_lines(const Function& whole, Function& root, const Callees& callees);

// Hands them on from the calls of a root to those of its next form.
void keep_leaf_lines(const Function& earlier, Function& root);

}  // namespace flowverify::pypto
