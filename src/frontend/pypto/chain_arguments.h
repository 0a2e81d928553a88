#pragma once

// Joins the arguments of a chain's recordings by name.

#include <span>
#include <string>
#include <vector>

#include "frontend/front_end.h"
#include "frontend/pypto/recording.h"

namespace flowverify::pypto {

// One recording of a chain.
struct Link {
  Files files;
  Recording recording;
  std::string prefix;  // of its bodies and source files; no two links have the same
};

struct ChainArguments {
  std::vector<frontend::Argument> arguments;                // in the order in which the links first name them
  std::vector<std::vector<ir::TensorType>> types;           // by link, of its own arguments
  std::vector<std::vector<std::vector<std::string>>> data;  // by launch, link and rank
};

// An argument starts as the first link that has it recorded it. Its golden and tolerance are those of the
// last link that gives a golden, unless a later one writes to it. Refuses tensors of one name that cannot be
// one. The links have data for equally many launches, of which at most `launches` are read.
ChainArguments join_arguments(std::span<const Link> links, int launches);

// Gives only `types`, from those of the whole chain's arguments.
ChainArguments stored_arguments(std::span<const Link> links, std::span<const ir::TensorType> types);

}  // namespace flowverify::pypto
