#include "report/csv_sheet.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "report/escape.h"

namespace flowverify::report {
namespace {

constexpr std::string_view kDenseFormat = "TILEOP_ND";  // tensors are compared and kept in row-major order

// In the order of DType.
constexpr std::array<std::string_view, 20> kPyptoTypes{
    "BOOL", "INT4", "INT8", "INT16",  "INT32",   "INT64",   "UINT8",   "UINT16", "UINT32",   "UINT64",
    "FP16", "BF16", "FP32", "DOUBLE", "FP8E4M3", "FP8E5M2", "FP8E8M0", "HF8",    "FP4_E2M1", "FP4_E1M2"};

std::string long_number_cell(std::string_view digits) {
  return digits.empty() ? "" : fmt::format("{}'", digits);
}

}  // namespace

Sheet::Sheet(std::string_view header) : text_(std::string(header) + '\n') {
  for (size_t begin = 0, end = 0; end != std::string_view::npos; begin = end + 1) {
    end = header.find(',', begin);
    positions_.emplace(header.substr(begin, end - begin), positions_.size());
  }
  cells_.resize(positions_.size());
}

void Sheet::set(std::string_view column, std::string_view text) {
  cells_[positions_.at(column)] = csv_text(text);
}

void Sheet::set(std::string_view column, double number) {
  cells_[positions_.at(column)] = fmt::format("{:.7g}", number);
}

void Sheet::set(std::string_view column, int64_t number) {
  cells_[positions_.at(column)] = std::to_string(number);
}

std::string Sheet::timestamp() const { return long_number_cell(fmt::format("{:09}", rows_ + 1)); }

void Sheet::end_row() {
  set("NO.", ++rows_);
  text_ += fmt::format("{}\n", fmt::join(cells_, ","));
  std::ranges::fill(cells_, "");
}

std::string shape_cell(std::span<const int64_t> shape) { return fmt::format("[{}]", fmt::join(shape, ",")); }

std::string id_cell(int64_t id) { return id == ir::kNone ? "" : std::to_string(id); }

std::string loop_cell(const std::string& context) {
  return replace_all(replace_all(context, " = ", "="), ", ", "@");
}

const ir::Provenance::Function& function_at(const results::Stage& stage, int32_t position) {
  static const ir::Provenance::Function kNoFunction;
  return position >= 0 && position < stage.functions.size() ? stage.functions[position] : kNoFunction;
}

void set_function(Sheet& sheet, const std::string& prefix, const ir::Provenance::Function& function) {
  sheet.set(prefix + ":funcmagic", id_cell(function.id));
  sheet.set(prefix + ":hash", long_number_cell(function.hash));
  if (prefix == "PATH_FUNC") return;
  sheet.set(prefix + ":functype", function.function_type);
  sheet.set(prefix + ":graphtype", function.graph_type);
}

void set_tensor(Sheet& sheet, const std::string& name, DType type, const std::vector<int64_t>& shape) {
  sheet.set(":symbol", name);
  sheet.set(":datatype", kPyptoTypes.at(static_cast<size_t>(type)));
  sheet.set(":format", kDenseFormat);
  for (const char* column : {":rawshape", ":shape", ":validshape"}) sheet.set(column, shape_cell(shape));
}

}  // namespace flowverify::report
