#pragma once

// A CSV file, and how PyPTO spells what goes into its cells.

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "results/model.h"

namespace flowverify::report {

// Cells are set by their column's name, and the rest stay empty.
class Sheet {
 public:
  explicit Sheet(std::string_view header);  // which must outlive it

  void set(std::string_view column, std::string_view text);
  void set(std::string_view column, double number);
  void set(std::string_view column, int64_t number);

  // PyPTO's time stamps only order its rows, and the row's number does that in every run alike. Its scripts
  // sort them as text, so they all have one length.
  std::string timestamp() const;

  void end_row();

  const std::string& text() const { return text_; }

 private:
  std::map<std::string_view, size_t> positions_;
  std::vector<std::string> cells_;
  int64_t rows_ = 0;
  std::string text_;
};

std::string shape_cell(std::span<const int64_t> shape);
std::string id_cell(int64_t id);  // empty for ir::kNone
std::string loop_cell(const std::string& context);

// A function with no name and no number, if the stage has none at that position.
const ir::Provenance::Function& function_at(const results::Stage& stage, int32_t position);

void set_function(Sheet& sheet, const std::string& prefix, const ir::Provenance::Function& function);
void set_tensor(Sheet& sheet, const std::string& name, DType type, const std::vector<int64_t>& shape);

}  // namespace flowverify::report
