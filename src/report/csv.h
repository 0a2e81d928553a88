#pragma once

#include <filesystem>
#include <string>

#include "results/model.h"
#include "results/reader.h"

namespace flowverify::report {

// The files of PyPTO's verifier, in <folder>/<case>/rank<N>, in place of all that earlier runs wrote there.
// Kept tensors come from `stored`, which may be null.
void write_csv(const results::Results& results, const std::filesystem::path& folder,
               const results::Reader* stored);

// A line for the user if those files hold nothing of a recording that pass_compare.py could compare.
std::string csv_note(const results::Results& results);

}  // namespace flowverify::report
