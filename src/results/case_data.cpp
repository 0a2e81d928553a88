#include "results/case_data.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace flowverify::results {
namespace {

std::span<std::byte> bytes_of(const View& dense) { return {dense.data, dense.count() * size_of(dense.type)}; }

std::string_view bits_of(const View& dense) {
  return {reinterpret_cast<const char*>(dense.data), bytes_of(dense).size()};
}

size_t hash_of(const View& dense) { return std::hash<std::string_view>()(bits_of(dense)); }

}  // namespace

void CaseData::add_outputs(std::string stage, std::vector<Output> outputs) {
  std::vector<Held> held;
  held.reserve(outputs.size());
  for (Output& output : outputs) held.push_back({std::move(output)});
  if (stages_.empty()) return stages_.push_back({std::move(stage), std::move(held), 0});

  // Most stages repeat the first, which takes no hash to tell.
  if (repeats(stages_.front(), held))
    return stages_.push_back({std::move(stage), stages_.front().outputs, 0});
  for (Held& output : held) output.hash = hash_of(output.tensor.view);
  const auto count = static_cast<int32_t>(stages_.size());
  for (int32_t earlier = 1; earlier < count; ++earlier) {
    if (stages_[earlier].same_as == earlier && repeats(stages_[earlier], held))
      return stages_.push_back({std::move(stage), stages_[earlier].outputs, earlier});
  }
  for (Held& output : held) {
    output.offset = later_outputs_.append(bytes_of(output.tensor.view));
    output.tensor.view.data = nullptr;
    output.tensor.memory = nullptr;
  }
  stages_.push_back({std::move(stage), std::move(held), count});
}

bool CaseData::repeats(const StageOutputs& earlier, std::span<const Held> outputs) const {
  return std::ranges::equal(earlier.outputs, outputs, [&](const Held& old, const Held& fresh) {
    const View& left = old.tensor.view;
    const View& right = fresh.tensor.view;
    if (old.argument != fresh.argument || old.launch != fresh.launch || left.type != right.type ||
        left.shape != right.shape)
      return false;
    if (earlier.same_as == 0) return left.data == right.data || bits_of(left) == bits_of(right);
    return old.hash == fresh.hash && later_outputs_.holds(old.offset, bytes_of(right));
  });
}

void CaseData::repeat_outputs(std::string stage, const std::string& earlier) {
  const auto found = std::ranges::find(stages_, earlier, &StageOutputs::stage);
  if (found != stages_.end()) stages_.push_back({std::move(stage), found->outputs, found->same_as});
}

Tensor CaseData::output(size_t stage, size_t position) const {
  const Held& held = stages_[stage].outputs[position];
  if (stages_[stage].same_as == 0) return held.tensor;
  Tensor tensor = uninitialized_tensor(held.tensor.view.type, held.tensor.view.shape);
  later_outputs_.read(held.offset, bytes_of(tensor.view));
  return tensor;
}

DataOffset CaseData::keep(const View& view) {
  const Tensor dense = as_dense(view);
  const size_t hash = hash_of(dense.view);
  for (auto [next, end] = kept_by_hash_.equal_range(hash); next != end; ++next) {
    if (kept_.holds(next->second, bytes_of(dense.view))) return next->second;
  }
  const auto offset = static_cast<DataOffset>(kept_.append(bytes_of(dense.view)));
  kept_by_hash_.emplace(hash, offset);
  return offset;
}

}  // namespace flowverify::results
