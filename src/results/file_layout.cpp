#include "results/file_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "results/h5.h"
#include "results/text.h"

namespace flowverify::results {
namespace {

constexpr size_t kLongestName = 200;  // a file system allows 255 bytes

std::string escaped_name(std::string_view name) {
  if (name.empty()) return "%";
  const bool special = name == "." || name == "..";
  std::string escaped;
  while (!name.empty() && escaped.size() < kLongestName) {
    const Character next = first_character(name);
    if (special || !next.valid || next.code < ' ' || next.code == '/' || next.code == '%') {
      escaped += fmt::format("%{:02X}", static_cast<unsigned>(next.code));
    } else {
      escaped += name.substr(0, next.size);
    }
    name.remove_prefix(next.size);
  }
  return escaped;
}

Layout::Output lay_out_output(const std::vector<Inventory>& ranks, size_t stage, size_t position) {
  const Inventory::Output& first = ranks[0].stages[stage].outputs[position];
  Layout::Output output{.type = first.type, .shape = first.shape};
  bool uneven = false;
  for (const Inventory& rank : ranks) {
    const Dims& shape = rank.stages[stage].outputs.at(position).shape;
    uneven |= shape != first.shape;
    for (int axis = 0; axis < output.shape.size(); ++axis) {
      output.shape[axis] = std::max(output.shape[axis], shape[axis]);
      output.rank_shapes.push_back(shape[axis]);
    }
  }
  if (!uneven) output.rank_shapes.clear();
  return output;
}

std::vector<Layout::Output> lay_out_stage(const std::string& path, const std::vector<Inventory>& ranks,
                                          size_t stage) {
  const std::vector<Inventory::Output>& held = ranks[0].stages[stage].outputs;
  int32_t last_launch = 0;
  for (const Inventory::Output& output : held) last_launch = std::max(last_launch, output.launch);
  std::vector<Layout::Output> outputs;
  Namer namer;
  for (size_t position = 0; position < held.size(); ++position) {
    const Inventory::Output& output = held[position];
    const std::string launch = output.launch == last_launch ? "" : fmt::format("@{}", output.launch);
    outputs.push_back(lay_out_output(ranks, stage, position));
    outputs.back().path = path + "/" + namer(output.argument + launch);
  }
  return outputs;
}

}  // namespace

Inventory inventory_of(const CaseData& data) {
  Inventory inventory{.kept_bytes = data.kept().size()};
  for (const CaseData::StageOutputs& stage : data.stages()) {
    inventory.stages.push_back({stage.stage, stage.same_as});
    for (const CaseData::Output& output : stage.outputs) {
      const View& view = output.tensor.view;
      inventory.stages.back().outputs.push_back({output.argument, output.launch, view.type, view.shape});
    }
  }
  return inventory;
}

std::string Namer::operator()(std::string_view name) {
  const std::string wanted = escaped_name(name);
  std::string given = wanted;
  for (int copy = 2; !taken_.insert(given).second; ++copy) given = fmt::format("{}~{}", wanted, copy);
  return given;
}

Layout lay_out(std::string path, std::vector<Inventory> ranks) {
  while (!ranks.empty() && ranks.back().stages.empty() && ranks.back().kept_bytes == 0) ranks.pop_back();
  Layout layout{std::move(path), ranks.size()};
  size_t stages = ranks.empty() ? 0 : ranks[0].stages.size();
  for (const Inventory& rank : ranks) {
    stages = std::min(stages, rank.stages.size());
    layout.most_kept_bytes = std::max(layout.most_kept_bytes, rank.kept_bytes);
  }

  Namer namer;
  std::map<std::vector<int32_t>, std::string> first_with_bits;
  for (size_t stage = 0; stage < stages; ++stage) {
    Layout::Stage placed{layout.path + "/" + namer(ranks[0].stages[stage].name)};
    std::vector<int32_t> bits;
    bits.reserve(ranks.size());
    for (const Inventory& rank : ranks) bits.push_back(rank.stages[stage].same_as);
    const auto [first, is_new] = first_with_bits.try_emplace(std::move(bits), placed.path);
    if (is_new) {
      placed.outputs = lay_out_stage(placed.path, ranks, stage);
    } else {
      placed.link_to = first->second;
    }
    layout.stages.push_back(std::move(placed));
  }
  return layout;
}

uint64_t most_bytes_needed(const Layout& layout) {
  constexpr uint64_t kForEachObject = 4096;  // of HDF5's own
  uint64_t bytes = 2 * kForEachObject + layout.ranks * layout.most_kept_bytes;
  for (const Layout::Stage& stage : layout.stages) {
    bytes += kForEachObject;
    for (const Layout::Output& output : stage.outputs) {
      bytes += kForEachObject + output.rank_shapes.size() * sizeof(int64_t) +
               layout.ranks * output.shape.product() * size_of(h5::stored_as(output.type));
    }
  }
  return bytes;
}

std::string kept_data_path(int case_index) { return fmt::format("/data/{}", case_index); }

}  // namespace flowverify::results
