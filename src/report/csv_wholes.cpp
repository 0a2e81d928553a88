#include "report/csv_wholes.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "report/csv_numbers.h"

namespace flowverify::report {
namespace {

bool lies_in_its_storage(const results::Probe& store) {
  const std::vector<int64_t>& whole = store.layout.storage_shape;
  const std::vector<int64_t>& offset = store.layout.part_offset;
  if (whole.size() > limits::kDimensions || offset.size() != whole.size() ||
      store.shape.size() != whole.size() || !checked_bytes(store.type, Dims(whole))) {
    return false;
  }
  for (size_t i = 0; i < whole.size(); ++i) {
    if (offset[i] < 0 || store.shape[i] < 1 || store.shape[i] > whole[i] - offset[i]) return false;
  }
  return true;
}

// Stores to one raw tensor, of which no two overlap.
class DisjointStores {
 public:
  explicit DisjointStores(const results::Probe& first)
      : taken_(zero_tensor(DType::kBool, Dims(first.layout.storage_shape))) {}

  // False if it overlaps one of them.
  bool add(const results::Probe& store) {
    const View part = slice(taken_.view, Dims(store.layout.part_offset), Dims(store.shape));
    const Tensor marks = as_dense(part);
    std::byte taken{1};
    if (std::count(marks.view.data, marks.view.data + part.count(), taken) > 0) return false;
    copy_elements(dense_view(&taken, DType::kBool, {}), part);
    stores_.push_back(&store);
    return true;
  }

  void write(const std::string& phase, DataFiles& data,
             std::map<const results::Probe*, std::string>& names) const {
    KeptParts whole{stores_.front()->type, stores_.front()->layout.storage_shape};
    for (const results::Probe* store : stores_)
      whole.parts[store->layout.part_offset] = {store->data, store->type, store->shape};
    const std::string name = data.write_whole(whole, phase);
    if (name.empty()) return;
    for (const results::Probe* store : stores_) names[store] = name;
  }

 private:
  Tensor taken_;
  std::vector<const results::Probe*> stores_;
};

}  // namespace

std::map<const results::Probe*, std::string> write_wholes(std::span<const results::Probe* const> probes,
                                                          const std::string& phase, DataFiles& data) {
  std::map<const results::Probe*, std::string> names;
  std::map<std::tuple<std::string, int64_t, DType, std::vector<int64_t>>, DisjointStores> by_storage;
  for (const results::Probe* probe : probes) {
    if (!is_filed_whole(probe->label) || !lies_in_its_storage(*probe)) continue;
    DisjointStores& stores =
        by_storage
            .try_emplace({probe->body, probe->label.storage, probe->type, probe->layout.storage_shape},
                         *probe)
            .first->second;
    if (stores.add(*probe)) continue;
    stores.write(phase, data, names);
    stores = DisjointStores(*probe);
    stores.add(*probe);
  }
  for (const auto& [storage, stores] : by_storage) stores.write(phase, data, names);
  return names;
}

}  // namespace flowverify::report
