#include "report/csv_data.h"

#include <fmt/core.h>

#include <limits>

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
    named = names_.emplace(tensor, new_file(held->view)).first;
  }
  return linked(named->second, stage);
}

std::string DataFiles::write_whole(const KeptParts& whole, const std::string& stage) {
  auto named = names_of_wholes_.find(whole);
  if (named == names_of_wholes_.end()) {
    const Tensor all = zero_tensor(whole.type, Dims(whole.shape));
    for (const auto& [offset, part] : whole.parts) {
      const std::optional<Tensor> held = read(part);
      if (!held) return {};
      copy_elements(held->view, slice(all.view, Dims(offset), held->view.shape));
    }
    named = names_of_wholes_.emplace(whole, new_file(all.view)).first;
  }
  return linked(named->second, stage);
}

std::string DataFiles::write_flag(bool raised, const std::string& stage) {
  std::string& name = names_of_flags_[raised];
  float value = raised ? std::numeric_limits<float>::quiet_NaN() : 0;
  if (name.empty()) name = new_file(dense_view(reinterpret_cast<std::byte*>(&value), DType::kF32, {1}));
  return linked(name, stage);
}

std::string DataFiles::new_file(const View& dense) {
  std::string name = fmt::format("tensor~{}.data", files_++);
  write_new_file(folder_ / name, file_bytes(dense));
  return name;
}

const std::string& DataFiles::linked(const std::string& name, const std::string& stage) {
  const std::filesystem::path link = folder_ / results::Namer()(stage) / name;
  if (links_.insert(link).second) link_new_file(folder_ / name, link);
  return name;
}

}  // namespace flowverify::report
