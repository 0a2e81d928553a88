#include "frontend/pypto/chain_arguments.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "frontend/pypto/read/data_files.h"
#include "tensor/tensor_file.h"

namespace flowverify::pypto {
namespace {

class ArgumentJoiner {
 public:
  ArgumentJoiner(std::span<const Link> links, int launches) : links_(links), launches_(launches) {}

  ChainArguments join() && {
    for (int32_t link = 0; link < std::ssize(links_); ++link) add_link(link);
    return std::move(joined_);
  }

 private:
  void add_link(int32_t link) {
    const Recording& recording = links_[link].recording;
    const DataPaths data = data_paths(links_[link].files, recording.data, launches_);
    joined_.data.resize(data.size());
    for (size_t launch = 0; launch < data.size(); ++launch) joined_.data[launch].push_back(data[launch]);
    const Types& types = joined_.types.emplace_back(common_types(types_of_inputs(recording, data)));
    Importer first_stage(links_[link].files, types);
    first_stage.advance_to(0);

    std::vector<frontend::Argument>& arguments = joined_.arguments;
    for (size_t i = 0; i < types.size(); ++i) {
      const std::string& name = recording.arguments[i].name;
      const Bounds bounds = bounds_given(recording, i, types[i].type);
      auto argument = std::ranges::find(arguments, name, &frontend::Argument::name);
      if (argument == arguments.end()) {
        argument = arguments.insert(argument, {.name = name,
                                               .type = types[i].type,
                                               .shape = types[i].shape,
                                               .input_set = link,
                                               .golden_set = ir::kNone});
      } else {
        for (size_t launch = 0; launch < data.size(); ++launch)
          require_one_tensor(*argument, link, launch, recording.arguments[i].unwritten);
      }
      const bool has_golden = gives_golden(link, name);
      const bool writes = first_stage.writes(i);
      if (writes) written_.insert(name);
      if (has_golden || writes) {
        argument->golden_set = has_golden ? link : ir::kNone;
        argument->bounds = bounds;
      }
    }
  }

  bool gives_golden(int32_t link, const std::string& name) const {
    const auto has_it = [&](const std::string& path) {
      return TensorFile::open(path).find(frontend::kGoldenKey + name) != nullptr;
    };
    return std::ranges::any_of(joined_.data,
                               [&](const auto& launch) { return std::ranges::any_of(launch[link], has_it); });
  }

  void require_one_tensor(const frontend::Argument& argument, int32_t link, size_t launch,
                          bool unwritten) const {
    const std::string key = frontend::kInputKey + argument.name;
    const auto reject = [&](const std::string& why) {
      refuse(
          "{}: its argument '{}' cannot be the tensor of that name in {}, since {}; if they are two tensors, "
          "give them two names",
          links_[link].files.folder, argument.name, links_[argument.input_set].files.folder, why);
    };
    const std::vector<std::vector<std::string>>& files = joined_.data[launch];
    for (size_t rank = 0; rank < files[link].size(); ++rank) {
      const std::string where =
          fmt::format("on rank {}{}", rank, launch > 0 ? fmt::format(" in launch {}", launch) : "");
      const TensorFile earlier_file = TensorFile::open(files[argument.input_set][rank]);
      const TensorFile later_file = TensorFile::open(files[link][rank]);
      const StoredTensor& earlier = earlier_file.at(key);
      const StoredTensor& later = later_file.at(key);
      if (earlier.type != later.type || earlier.shape != later.shape) {
        reject(fmt::format("{} it is {}{} here and {}{} there", where, name_of(later.type.value()),
                           to_string(later.shape), name_of(earlier.type.value()), to_string(earlier.shape)));
      }
      // The later golden would be for other values than the kernel gets.
      if (!unwritten && !written_.contains(argument.name) &&
          !have_same_bytes(earlier_file.load(earlier), later_file.load(later)))
        reject(fmt::format(
            "{} they were recorded with other values, and no kernel before this one writes to it", where));
    }
  }

  std::span<const Link> links_;
  int launches_;
  ChainArguments joined_;
  std::set<std::string> written_;  // by the links so far
};

}  // namespace

ChainArguments join_arguments(std::span<const Link> links, int launches) {
  return ArgumentJoiner(links, launches).join();
}

ChainArguments stored_arguments(std::span<const Link> links, std::span<const ir::TensorType> types) {
  ChainArguments joined;
  std::map<std::string, size_t> positions;
  for (const Link& link : links) {
    std::vector<ir::TensorType>& own = joined.types.emplace_back();
    for (const Recording::Argument& argument : link.recording.arguments) {
      const size_t position = positions.try_emplace(argument.name, positions.size()).first->second;
      if (position >= types.size()) refuse("{}: its arguments are not those of its data", link.files.folder);
      own.push_back(types[position]);
    }
  }
  return joined;
}

}  // namespace flowverify::pypto
