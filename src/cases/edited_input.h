#pragma once

// Applies edits to drawn inputs. Like the draws, it gives the same bits on every host.

#include <cstdint>
#include <optional>
#include <string>

#include "base/distribution.h"
#include "cases/input_edit.h"
#include "tensor/view.h"

namespace flowverify::cases {

// A drawn input as an InputEdit sees it.
struct InputDomain {
  int64_t rows = 0;
  int64_t columns = 0;
  bool whole = false;     // its choices are its values
  bool distinct = false;  // no row has a value twice
  double low = 0;         // the least value that an edit may give it
  double high = 0;        // and the greatest
  Span choices;

  bool can_vary() const { return rows * columns > 0 && low < high; }
};

// A list of whole numbers that may repeat is taken as a column, with one row for each token.
InputDomain domain_of(const Distribution& distribution, DType type, const Dims& shape);

// Why the edit would leave the distribution or change nothing, if it would.
std::optional<std::string> objection_to(const InputEdit& edit, const InputDomain& domain, int ranks,
                                        int launches);

// `tensor` is dense, and was drawn from the distribution with this key for this rank.
void apply_edit(const InputEdit& edit, const Distribution& distribution, uint64_t key, int rank,
                const View& tensor);

}  // namespace flowverify::cases
