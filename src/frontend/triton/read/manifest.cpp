#include "frontend/triton/read/manifest.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "frontend/manifest_keys.h"
#include "tensor/view.h"

namespace flowverify::triton {
namespace {

using frontend::Json;

constexpr std::string_view kManifestFormat = "flowverify-triton";
constexpr int64_t kManifestVersion = 1;
constexpr int64_t kMostThreadsInProgram = 4096;

bool optional_flag(const Json& json, std::string_view key) {
  const auto flag = frontend::optional_key(json, key);
  return flag && flag->boolean();
}

std::vector<std::string> parse_texts(const Json& list) {
  std::vector<std::string> texts;
  for (const Json& item : list.items()) texts.emplace_back(item.text());
  return texts;
}

std::vector<Json> one_for_each_rank(const Json& list, int32_t ranks) {
  std::vector<Json> items = list.items();
  if (std::ssize(items) != ranks)
    list.refuse(fmt::format("there are {} lists for {} ranks", items.size(), ranks));
  return items;
}

void require_manifest_format(const Json& json) {
  if (const Json format = json["format"]; format.text() != kManifestFormat)
    format.refuse(fmt::format("expected '{}'", kManifestFormat));
  if (const Json version = json["version"]; version.integer() != kManifestVersion)
    version.refuse(fmt::format("this program reads version {}, not {}", kManifestVersion, version.integer()));
}

std::vector<Manifest::Argument> parse_manifest_arguments(const Json& list,
                                                         const flowverify::Bounds& for_all) {
  std::vector<Manifest::Argument> arguments;
  frontend::Names names;
  for (const Json& json : list.items()) {
    arguments.push_back({frontend::unique_name(json["name"], names), optional_flag(json, "output"), for_all});
    arguments.back().tolerance.override_with(frontend::tolerance_in(json));
  }
  return arguments;
}

std::vector<std::string> parse_stage_names(const Json& list) {
  std::vector<std::string> stages;
  frontend::Names names;
  for (const Json& json : list.items()) stages.push_back(frontend::unique_name(json, names));
  if (stages.empty()) list.refuse("a recording needs a stage");
  return stages;
}

Manifest::Kernel parse_kernel_entry(const Json& json, size_t stages) {
  const int64_t in_warp = json["threads_in_warp"].integer(1, kMostThreadsInProgram);
  const int64_t warps = json["warps"].integer(1, kMostThreadsInProgram / in_warp);
  const Json list = json["stages"];
  Manifest::Kernel kernel{std::string(json["name"].text()), static_cast<int32_t>(warps * in_warp),
                          static_cast<int32_t>(in_warp), parse_texts(list)};
  if (kernel.files.empty()) list.refuse("the first stage needs a file");
  if (kernel.files.size() > stages)
    list.refuse(fmt::format("there are {} files for {} stages", kernel.files.size(), stages));
  return kernel;
}

// The ranges of addresses that have been given out.
class TakenAddresses {
 public:
  // Even an empty range has its first address to itself.
  void take(const Json& json, int64_t address, int64_t bytes) {
    const int64_t end = address + std::max<int64_t>(bytes, 1);
    if (end > ir::kAddressLimit) json.refuse("it ends past the last address");
    const auto next = ends_.lower_bound(address);
    if ((next != ends_.end() && next->first < end) ||
        (next != ends_.begin() && std::prev(next)->second > address))
      json.refuse("its addresses overlap those of an allocation or a multicast before it");
    ends_.emplace(address, end);
  }

 private:
  std::map<int64_t, int64_t> ends_;  // by start
};

int64_t bytes_allocated(const Manifest::Allocation& allocation) {
  return allocation.tensor.shape.product() * static_cast<int64_t>(size_of(allocation.tensor.type));
}

std::vector<Manifest::Allocation> parse_allocations(const Json& list, int32_t ranks, TakenAddresses& taken) {
  std::vector<Manifest::Allocation> allocations;
  for (const Json& json : list.items()) {
    allocations.push_back({.name = std::string(json["name"].text()),
                           .rank = static_cast<int32_t>(json["rank"].integer(0, ranks - 1)),
                           .address = parse_address(json["address"]),
                           .tensor = parse_tensor_type(json),
                           .zeroed = optional_flag(json, "zeroed")});
    taken.take(json, allocations.back().address, bytes_allocated(allocations.back()));
  }
  std::ranges::sort(allocations, {}, &Manifest::Allocation::address);
  return allocations;
}

ir::Multicast parse_multicast(const Json& json, const std::vector<Manifest::Allocation>& allocations) {
  ir::Multicast multicast{parse_address(json["address"]), json["bytes"].integer(0, limits::kTensorBytes)};
  const Json members = json["members"];
  for (const Json& member : members.items()) {
    const int64_t address = multicast.members.emplace_back(parse_address(member));
    const auto next = std::ranges::upper_bound(allocations, address, {}, &Manifest::Allocation::address);
    if (next == allocations.begin() ||
        address + multicast.bytes > (next - 1)->address + bytes_allocated(*(next - 1)))
      member.refuse(fmt::format("no allocation holds {} bytes at this address", multicast.bytes));
  }
  if (multicast.members.empty()) members.refuse("a multicast needs a member");
  return multicast;
}

void parse_memory(const Json& json, Manifest& manifest) {
  TakenAddresses taken;
  manifest.allocations = parse_allocations(json["allocations"], manifest.ranks, taken);
  const Json multicasts = json["multicasts"];
  for (const Json& item : multicasts.items()) {
    const ir::Multicast& multicast =
        manifest.multicasts.emplace_back(parse_multicast(item, manifest.allocations));
    taken.take(item, multicast.address, multicast.bytes);
  }
  std::ranges::sort(manifest.multicasts, {}, &ir::Multicast::address);
  manifest.rank_stride = json["rank_stride"].integer(0, ir::kAddressLimit / std::max(manifest.ranks - 1, 1));
}

Manifest::Source parse_source_entry(const Json& json) {
  const auto copy = frontend::optional_key(json, "copy");
  return {.name = std::string(json["name"].text()),
          .copy = copy ? std::optional<std::string>(copy->text()) : std::nullopt,
          .is_library = optional_flag(json, "library")};
}

void parse_launches(const Json& list, Manifest& manifest) {
  for (const Json& json : list.items()) {
    if (manifest.data.size() == limits::kLaunches)
      list.refuse(fmt::format("the limit is {} launches", limits::kLaunches));
    manifest.data.push_back(frontend::parse_data(json["data"], manifest.ranks));
    const Json steps = json["steps"];
    std::vector<std::vector<HostStep>> by_rank;
    for (const Json& own : one_for_each_rank(steps, manifest.ranks))
      by_rank.push_back(parse_host_steps(own, manifest, static_cast<int32_t>(by_rank.size())));
    manifest.steps.push_back(std::move(by_rank));
  }
  if (manifest.data.empty()) list.refuse("a recording needs a launch");
}

}  // namespace

bool Manifest::is_recorded(size_t stage) const {
  return std::ranges::all_of(kernels, [&](const Kernel& kernel) { return stage < kernel.files.size(); });
}

void Manifest::refuse_step(size_t launch, int32_t rank, size_t step, std::string_view cause) const {
  refuse("{}: launches[{}].steps[{}][{}]: {}", file, launch, rank, step, cause);
}

Manifest read_manifest(const frontend::Files& files) {
  simdjson::dom::parser parser;
  const std::string file = frontend::shown_path(files, kManifestFile);
  const Json json = Json::parse(parser, files.read(kManifestFile), file);
  require_manifest_format(json);
  Manifest manifest{.file = file,
                    .name = std::string(json["name"].text()),
                    .ranks = static_cast<int32_t>(json["ranks"].integer(1, limits::kRanks)),
                    .barrier_before_release = json["barrier_before_release"].boolean(),
                    .barrier_after_acquire = json["barrier_after_acquire"].boolean(),
                    .arguments = parse_manifest_arguments(json["arguments"], frontend::tolerance_in(json)),
                    .stages = parse_stage_names(json["stages"])};
  const Json kernels = json["kernels"];
  for (const Json& item : kernels.items())
    manifest.kernels.push_back(parse_kernel_entry(item, manifest.stages.size()));
  parse_memory(json, manifest);
  const Json streams = json["streams"];
  for (const Json& own : one_for_each_rank(streams, manifest.ranks))
    manifest.streams.push_back(parse_texts(own));
  const Json sources = json["sources"];
  for (const Json& member : sources.members())
    manifest.sources.emplace(member.key(), parse_source_entry(member));
  if (const auto notes = frontend::optional_key(json, "notes")) manifest.notes = parse_texts(*notes);
  parse_launches(json["launches"], manifest);
  return manifest;
}

}  // namespace flowverify::triton
