#pragma once

// The text of a kernel's prints.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "frontend/printing.h"
#include "tensor/view.h"

namespace flowverify::verify {

// The type and the shape, and below them the elements in nested brackets. An element that `unwritten` marks
// is shown as `?`; it may be null. The text is left unfinished once it is longer than `most` bytes.
std::string tensor_text(const View& view, const View* unwritten, const frontend::PrintStyle& style,
                        size_t most);

// Puts the scalars in place of {S} and the tensors in place of {T}. One too many becomes `???`.
std::string filled_in(std::string_view text, std::span<const std::string> scalars,
                      std::span<const std::string> tensors);

}  // namespace flowverify::verify
