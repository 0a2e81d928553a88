#pragma once

// The files of a tensor that a kernel saves, in the form that PyPTO gives them.

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "tensor/view.h"

namespace flowverify::verify {

// Writes `<name>_<stamp>.data` and `<name>_<stamp>.csv`, and makes the folder if it is missing. If either
// exists, it takes a later stamp. The name may be any text: it cannot lead out of the folder. Throws
// InputError.
void save_tensor(const std::filesystem::path& folder, std::string_view name, int64_t stamp, const View& view,
                 int64_t type_number);

}  // namespace flowverify::verify
