#pragma once

// A chain is several recordings that the host launches one after another, such as a dispatch and then a
// combine. To the rest of the program it is one kernel, whose stages hold all of them.

#include <memory>

#include "frontend/front_end.h"

namespace flowverify::pypto {

// As FrontEnd::open and FrontEnd::reopen, for a source that has later kernels.
std::unique_ptr<frontend::Kernel> open_chain(const frontend::Source& source);
std::unique_ptr<frontend::Kernel> reopen_chain(const frontend::Source& source,
                                               const frontend::Stored& stored);

}  // namespace flowverify::pypto
