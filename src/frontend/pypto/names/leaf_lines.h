#pragma once

// When PyPTO splits a body, subgraphs that look alike share one leaf, and that leaf has the source lines of
// only one of them. So each call keeps the lines that its own subgraph had before the split.

#include <string>
#include <unordered_map>
#include <vector>

#include "frontend/pypto/read/callees.h"
#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

struct LeafLines {
  std::vector<std::string> files;                      // that SourceLine::file counts in
  std::unordered_map<Magic, SourceLine> by_operation;  // of the leaf
};

// Sets Operation::leaf_lines in the calls of the root that a pass has just made of `whole`.
void find_leaf_lines(const Function& whole, Function& root, const Callees& callees);

// Hands them on from the calls of a root to those of its next form.
void keep_leaf_lines(const Function& earlier, Function& root);

}  // namespace flowverify::pypto
