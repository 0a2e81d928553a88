#include "report/csv_numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "report/csv_sheet.h"

namespace flowverify::report {

bool is_filed_whole(const ir::ProbeLabel& label) {
  return label.opcode == "ASSEMBLE" || label.opcode == "COPY_OUT";
}

void TensorNumbers::begin_stage(const results::Stage& probed, std::span<const results::Probe* const> probes) {
  ++stage_;
  stores_of_tiles_.clear();
  for (const results::Probe* probe : probes) {
    const ir::ProbeLabel& label = probe->label;
    if (label.role == ir::ProbeLabel::Role::kStored && !label.input_ids.empty() &&
        function_at(probed, label.function).graph_type == "TILE_GRAPH") {
      stores_of_tiles_.try_emplace({probe->body, probe->context, label.input_ids[0]}, probe);
    }
  }
}

int64_t TensorNumbers::number_for(Meanings& known, const results::Probe& probe, int64_t number,
                                  Use use) const {
  if (number < 0 || number >= kNextForm) return ir::kNone;
  use.stage = stage_;
  const auto admits = [&](const Meaning& meaning) {
    if (meaning.kind != use.kind) return false;
    const auto found = meaning.uses.find(use.place);
    if (found == meaning.uses.end()) return true;
    // Of two in one stage, the script would only ever find the first.
    const Use& earlier = found->second;
    return earlier.stage != use.stage && earlier.form == use.form &&
           std::ranges::equal(use.extents, earlier.extents, std::less_equal());
  };
  std::vector<Meaning>& meanings = known[{probe.body, probe.context, number}];
  const int64_t position = std::ranges::find_if(meanings, admits) - meanings.begin();
  if (position == std::ssize(meanings)) meanings.push_back({use.kind});
  meanings[position].uses[use.place] = use;
  return number + position * kNextForm;
}

TensorNumbers::Numbers TensorNumbers::of(const results::Probe& probe) {
  using Role = ir::ProbeLabel::Role;
  const ir::ProbeLabel& label = probe.label;
  const ir::ProbeLayout<int64_t>& layout = probe.layout;
  const std::string owner = label.ambiguous ? fmt::format("call {}", label.call) : "";
  const std::string part = shape_cell(layout.part_offset);
  const bool folds = label.role == Role::kFolded;
  Numbers numbers{.first_input_storage = label.input_storages.empty() ? ir::kNone : label.input_storages[0],
                  .storage_shape = layout.storage_shape};

  if (is_filed_whole(label)) {
    // The script tells atomic stores to one place apart by their operations, but pairs a plain one with any.
    const std::string kind = folds ? "atomic " + owner : "";
    const std::string place = folds ? fmt::format("{} {}", part, label.operation) : part;
    const std::string whole = shape_cell(layout.storage_shape);
    numbers.id = number_for(ids_, probe, label.id,
                            {kind + owner + whole + shape_cell(layout.offset), place, "", probe.shape});
    numbers.storage = number_for(storages_, probe, label.storage, {kind, place, whole, probe.shape});
    numbers.offset.resize(layout.storage_shape.size());
    return numbers;
  }

  const bool is_part = folds || label.role == Role::kStored;
  numbers.id =
      number_for(ids_, probe, label.id, {owner, "", shape_cell(probe.shape) + (is_part ? part : "")});
  numbers.storage = label.ambiguous ? ir::kNone : label.storage;
  numbers.offset = is_part ? layout.part_offset : layout.offset;
  if (numbers.id == ir::kNone) return numbers;

  const auto found = stores_of_tiles_.find({probe.body, probe.context, label.id});
  if (label.role == Role::kComputed && found != stores_of_tiles_.end()) {
    const results::Probe& store = *found->second;
    if (store.shape == probe.shape && store.type == probe.type) {
      numbers.storage = store.label.storage;
      numbers.storage_shape = store.layout.storage_shape;
      numbers.offset = store.layout.part_offset;
    }
  }
  Numbers first = first_seen_.try_emplace({probe.body, probe.context, numbers.id}, numbers).first->second;
  first.first_input_storage =
      label.opcode == "COPY_IN"
          ? number_for(loaded_storages_, probe, numbers.first_input_storage, {"", part, id_cell(numbers.id)})
          : numbers.first_input_storage;
  return first;
}

}  // namespace flowverify::report
