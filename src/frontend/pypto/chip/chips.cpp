#include "frontend/pypto/chip/chips.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace flowverify::pypto::chip {
namespace {

constexpr int64_t kKiB = 1024;

// Each of these is named in a manifest as it is in a message.
constexpr std::array kSizedMemories = {MemoryKind::kUnifiedBuffer, MemoryKind::kL1,
                                       MemoryKind::kLeftOperand,   MemoryKind::kRightOperand,
                                       MemoryKind::kAccumulator,   MemoryKind::kBiasTable};

struct ChipRow {
  int64_t architecture;
  std::array<int64_t, kSizedMemories.size()> kibibytes;
  bool vector_pipes_overlap;
  bool obeys_last_use;
  bool has_cross_core_flags;
};

constexpr int64_t kOlderChip = 2201;
constexpr int64_t kNewerChip = 3510;

constexpr std::array<ChipRow, 4> kChips = {{
    {kOlderChip, {192, 512, 64, 64, 128, 1}, true, false, true},
    {kNewerChip, {248, 512, 64, 64, 256, 4}, false, true, true},
    {3003, {128, 1024, 64, 64, 128, 1}, false, true, false},
    {3113, {128, 512, 32, 32, 64, 1}, false, true, false},
}};

bool runs_only_for_newer_chip(const Recording::Stage& stage) {
  return stage.name == "ReduceCopyMerge" || stage.name == "TuneTileOpSeqForVF" ||
         stage.name == "TuneSyncForVF" || stage.name == "MixSubgraphSplit";
}

}  // namespace

std::string name_of(Core core) { return std::array{"AIC", "AIV0", "AIV1"}[static_cast<size_t>(core)]; }

std::string name_of(PipeKind kind) {
  switch (kind) {
    case PipeKind::kS: return "S";
    case PipeKind::kV: return "V";
    case PipeKind::kM: return "M";
    case PipeKind::kMte1: return "MTE1";
    case PipeKind::kMte2: return "MTE2";
    case PipeKind::kMte3: return "MTE3";
    case PipeKind::kAll: return "ALL";
    case PipeKind::kFix: return "FIX";
  }
  return fmt::format("pipe {}", static_cast<int64_t>(kind));
}

std::string name_of(const Pipe& pipe) { return name_of(pipe.core) + " " + name_of(pipe.kind); }

std::string name_of(MemoryKind memory) {
  switch (memory) {
    case MemoryKind::kUnifiedBuffer: return "UB";
    case MemoryKind::kL1: return "L1";
    case MemoryKind::kLeftOperand: return "L0A";
    case MemoryKind::kRightOperand: return "L0B";
    case MemoryKind::kAccumulator: return "L0C";
    case MemoryKind::kBiasTable: return "BT";
    case MemoryKind::kGlobal: return "global memory";
    default: return fmt::format("memory {}", static_cast<int64_t>(memory));
  }
}

std::optional<Chip> chip_of(const Recording& recording) {
  const int64_t guessed =
      std::ranges::any_of(recording.stages, runs_only_for_newer_chip) ? kNewerChip : kOlderChip;
  const Recording::Chip noted = recording.chip.value_or(Recording::Chip{.architecture = guessed});
  const auto* row = std::ranges::find(kChips, noted.architecture, &ChipRow::architecture);
  if (row == kChips.end()) return std::nullopt;

  Chip chip{.architecture = row->architecture,
            .vector_pipes_overlap = row->vector_pipes_overlap,
            .obeys_last_use = row->obeys_last_use,
            .has_cross_core_flags = row->has_cross_core_flags};
  for (size_t i = 0; i < kSizedMemories.size(); ++i) {
    const auto size = noted.memories.find(name_of(kSizedMemories[i]));
    chip.sizes[kSizedMemories[i]] = size == noted.memories.end() ? row->kibibytes[i] * kKiB : size->second;
  }
  return chip;
}

}  // namespace flowverify::pypto::chip
