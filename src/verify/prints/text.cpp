#include "verify/prints/text.h"

#include <fmt/core.h>

#include <algorithm>

namespace flowverify::verify {
namespace {

class TensorText {
 public:
  TensorText(const View& view, const View* unwritten, const frontend::PrintStyle& style, size_t most)
      : view_(view), unwritten_(unwritten), style_(style), most_(most), index_(view.shape) {}

  std::string make() && {
    text_ = fmt::format("{}{}\n", name_of(view_.type), to_string(view_.shape));
    if (view_.count() == 0) return text_ + "[]";
    add_from(0);
    return std::move(text_);
  }

 private:
  // Adds the elements whose indices before `axis` are those in `index_`.
  void add_from(int axis) {
    if (axis == view_.shape.size()) return add_element();
    const int64_t size = view_.shape[axis];
    const int64_t edge = std::clamp<int64_t>(style_.edge_items, 0, size);
    const bool shortened = view_.count() >= style_.threshold && size > 2 * edge;
    text_ += '[';
    row_start_ = text_.size();
    for (int64_t i = 0; i < size && text_.size() <= most_; ++i) {
      if (i > 0) add_separator(axis);
      if (shortened && i == edge) {
        text_ += "...";
        i = size - edge - 1;
      } else {
        index_[axis] = i;
        add_from(axis + 1);
      }
    }
    text_ += ']';
  }

  void add_separator(int axis) {
    const int64_t inner_axes = view_.shape.size() - axis - 1;
    if (inner_axes == 0 && static_cast<int64_t>(text_.size() - row_start_) < style_.line_width) {
      text_ += ' ';
      return;
    }
    text_.append(std::max<int64_t>(inner_axes, 1), '\n').append(axis + 1, ' ');
    row_start_ = text_.size();
  }

  void add_element() {
    constexpr int64_t kMostDigits = 17;  // that a double has
    const std::byte* element = element_at(view_, index_);
    if (unwritten_ != nullptr && load_int(element_at(*unwritten_, index_), DType::kBool) != 0) {
      text_ += '?';
    } else if (is_float(view_.type)) {
      text_ += fmt::format("{:.{}g}", load_double(element, view_.type),
                           std::clamp<int64_t>(style_.precision, 1, kMostDigits));
    } else if (view_.type == DType::kU64) {
      text_ += std::to_string(static_cast<uint64_t>(load_int(element, view_.type)));
    } else {
      text_ += std::to_string(load_int(element, view_.type));
    }
  }

  const View& view_;
  const View* unwritten_;
  const frontend::PrintStyle& style_;
  size_t most_;
  Dims index_;
  std::string text_;
  size_t row_start_ = 0;  // in `text_`, of the elements on the current line
};

}  // namespace

std::string tensor_text(const View& view, const View* unwritten, const frontend::PrintStyle& style,
                        size_t most) {
  return TensorText(view, unwritten, style, most).make();
}

std::string filled_in(std::string_view text, std::span<const std::string> scalars,
                      std::span<const std::string> tensors) {
  std::string filled;
  while (!text.empty()) {
    if (text.starts_with("{S}") || text.starts_with("{T}")) {
      std::span<const std::string>& values = text[1] == 'S' ? scalars : tensors;
      filled += values.empty() ? "???" : values.front();
      values = values.subspan(values.empty() ? 0 : 1);
      text.remove_prefix(3);
    } else {
      filled += text.front();
      text.remove_prefix(1);
    }
  }
  return filled;
}

}  // namespace flowverify::verify
