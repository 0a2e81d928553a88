#include "report/csv_data.h"

#include <fmt/core.h>

#include "report/output.h"
#include "results/file_layout.h"
#include "tensor/nibbles.h"

namespace flowverify::report {
namespace {

std::string file_bytes(const View& view) {
  if (bits_of(view.type) != 4)
    return {reinterpret_cast<const char*>(view.data), view.count() * size_of(view.type)};
  std::string packed((view.count() + 1) / 2, '\0');
  pack_nibbles(view.data, view.count(), reinterpret_cast<std::byte*>(packed.data()));
  return packed;
}

}  // namespace

std::optional<Tensor> DataFiles::read(const KeptTensor& tensor) const {
  if (reader_ == nullptr || tensor.data == results::kNotKept) return std::nullopt;
  return reader_->tensor(case_index_, rank_, tensor.data, tensor.type, tensor.shape);
}

std::string DataFiles::write(const KeptTensor& tensor, const std::string& stage) {
  auto named = names_.find(tensor);
  if (named == names_.end()) {
    const std::optional<Tensor> held = read(tensor);
    if (!held) return {};
    named = names_.emplace(tensor, fmt::format("tensor~{}.data", names_.size())).first;
    write_new_file(folder_ / named->second, file_bytes(held->view));
  }
  const std::filesystem::path link = folder_ / results::Namer()(stage) / named->second;
  if (links_.insert(link).second) link_new_file(folder_ / named->second, link);
  return named->second;
}

}  // namespace flowverify::report
