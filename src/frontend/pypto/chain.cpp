#include "frontend/pypto/chain.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "frontend/pypto/chain_arguments.h"
#include "frontend/pypto/read/data_files.h"

namespace flowverify::pypto {
namespace {

// The stages of all the recordings. One that only some have comes right after the stage that it follows
// there.
std::vector<std::string> merged_stage_names(const std::vector<Link>& links) {
  const Link& first = links.front();
  std::vector<std::string> names{first.recording.stages.front().name};
  for (const Link& link : links) {
    const std::vector<Recording::Stage>& stages = link.recording.stages;
    if (stages.front().name != names.front()) {
      refuse("{}: it cannot be chained to {}, since its first stage is {} and not {}", link.files.folder,
             first.files.folder, stages.front().name, names.front());
    }
    auto last = names.begin();
    for (const Recording::Stage& stage : std::span(stages).subspan(1)) {
      const auto found = std::ranges::find(names, stage.name);
      if (found < last) {
        refuse("{}: it has the stage {} after {}, but the recordings before it in the chain have it before",
               link.files.folder, stage.name, *last);
      }
      last = found == names.end() ? names.insert(last + 1, stage.name) : found;
    }
  }
  return names;
}

// The position of the recording's last stage among those that the chain has `reached`. A recording that lacks
// a stage stays as its last one before that left it.
size_t own_stage(const Recording& recording, std::span<const std::string> reached) {
  const auto is_reached = [&](const Recording::Stage& stage) {
    return std::ranges::find(reached, stage.name) != reached.end();
  };
  return std::ranges::count_if(recording.stages, is_reached) - 1;
}

class ChainStages final : public frontend::Stages {
 public:
  // `types` are those of each link's arguments.
  ChainStages(std::vector<Link> links, const std::vector<std::vector<ir::TensorType>>& types,
              std::vector<std::string> names, frontend::Settings settings)
      : links_(std::move(links)), names_(std::move(names)), settings_(std::move(settings)) {
    for (size_t i = 0; i < links_.size(); ++i)
      importers_.emplace_back(links_[i].files, types[i], links_[i].prefix);
  }

  std::optional<ir::Program> advance_to(size_t stage) override {
    const std::span reached = std::span(names_).first(stage + 1);
    bool changed = false;
    for (size_t i = 0; i < links_.size(); ++i)
      changed |= importers_[i].advance_to(own_stage(links_[i].recording, reached));
    return changed ? std::optional(Importer::program_of(importers_, settings_)) : std::nullopt;
  }

  std::optional<ir::Program> probed_program() const override {
    frontend::Settings settings = settings_;
    settings.probes = true;
    return Importer::program_of(importers_, settings);
  }

  bool changed_beyond_program() const override {
    return std::ranges::any_of(importers_, &Importer::dump_changed);
  }

  std::vector<Finding> inspect(const frontend::OrderJudge& judge) override {
    std::vector<Finding> findings;
    for (size_t i = 0; i < links_.size(); ++i) {
      for (Finding& finding : importers_[i].inspect(judge)) {
        for (Site& site : finding.sites) site.file.insert(0, links_[i].prefix);
        findings.push_back(std::move(finding));
      }
    }
    return findings;
  }

  std::optional<frontend::Printing> printing() const override {
    return Importer::printing_of(importers_, settings_);
  }

  std::vector<std::string> files_needed() const override {
    std::vector<std::string> files;
    for (size_t i = 0; i < links_.size(); ++i) {
      for (const std::string& file : importers_[i].files_needed()) files.push_back(stored_prefix(i) + file);
    }
    return files;
  }

  std::string read(const std::string& file) const override {
    for (size_t i = 0; i < links_.size(); ++i) {
      const std::string prefix = stored_prefix(i);
      if (file.starts_with(prefix)) return links_[i].files.read(file.substr(prefix.size()));
    }
    refuse("{} is in no recording of the chain", file);
  }

  std::optional<std::string> source_text(const std::string& file) const override {
    for (const Link& link : links_) {
      if (file.starts_with(link.prefix))
        return pypto::source_text(link.files.folder, file.substr(link.prefix.size()));
    }
    return std::nullopt;
  }

  // What a results file puts before the names of that link's files.
  static std::string stored_prefix(size_t link) { return fmt::format("{}/", link); }

 private:
  std::vector<Link> links_;
  std::vector<std::string> names_;
  frontend::Settings settings_;
  std::vector<Importer> importers_;
};

// Arguments of one name are one tensor to a chain, and its kernels hand their counters on in one order.
void refuse_unchainable(const Link& link) {
  if (!link.recording.variants.empty())
    refuse("{}: it cannot be in a chain, since it has variants", link.files.folder);
  for (const Recording::Argument& argument : link.recording.arguments) {
    if (argument.same_as.empty()) continue;
    refuse("{}: it cannot be in a chain, since its argument '{}' is the same tensor as '{}'",
           link.files.folder, argument.name, argument.same_as);
  }
}

class ChainKernel final : public frontend::Kernel {
 public:
  // Without `stored`, it is read from the disk.
  ChainKernel(const frontend::Source& source, const frontend::Stored* stored) {
    if (stored != nullptr) stored_types_ = common_types(stored->arguments);
    std::vector<std::string> folders{source.path};
    folders.insert(folders.end(), source.later_kernels.begin(), source.later_kernels.end());
    std::vector<std::string> prefixes;
    for (const std::string& folder : folders) {
      Link link{.files = stored == nullptr
                             ? files_in(folder)
                             : stored_recording(folder, *stored, ChainStages::stored_prefix(links_.size()))};
      link.recording = read_recording(link.files);
      refuse_unchainable(link);
      link.prefix = prefixes.emplace_back(prefix_for_kernel(link.recording.kernel, prefixes));
      if (!links_.empty() && link.recording.ranks != links_.front().recording.ranks) {
        refuse("{}: it cannot be chained to {}, since it was recorded on {} ranks and not on {}", folder,
               source.path, link.recording.ranks, links_.front().recording.ranks);
      }
      // Its goldens are for what the earlier kernels leave in the same launch.
      if (!links_.empty() && link.recording.data.size() != links_.front().recording.data.size()) {
        refuse("{}: it cannot be chained to {}, since the numbers of their recorded launches are {} and {}",
               folder, source.path, link.recording.data.size(), links_.front().recording.data.size());
      }
      links_.push_back(std::move(link));
    }
    names_ = merged_stage_names(links_);
  }

  std::vector<std::string> stage_names() const override { return names_; }
  std::optional<int> recorded_ranks() const override { return links_.front().recording.ranks; }

  bool is_recorded(size_t stage) const override {
    return std::ranges::all_of(links_, [&](const Link& link) {
      return link.recording.stages[own_stage(link.recording, std::span(names_).first(stage + 1))]
          .file.has_value();
    });
  }

  frontend::Lowered lower(const frontend::Settings& asked) const override {
    const auto launches = static_cast<int>(links_.front().recording.data.size());
    frontend::Settings settings = asked;
    if (settings.launches == 0) settings.launches = launches;
    ChainArguments joined =
        stored_types_ ? stored_arguments(links_, *stored_types_) : join_arguments(links_, settings.launches);
    return {.arguments = std::move(joined.arguments),
            .stages = std::make_unique<ChainStages>(links_, joined.types, names_, settings),
            .launches = launches,
            .data = std::move(joined.data)};
  }

 private:
  std::vector<Link> links_;
  std::vector<std::string> names_;
  std::optional<std::vector<ir::TensorType>> stored_types_;
};

}  // namespace

std::unique_ptr<frontend::Kernel> open_chain(const frontend::Source& source) {
  return std::make_unique<ChainKernel>(source, nullptr);
}

std::unique_ptr<frontend::Kernel> reopen_chain(const frontend::Source& source,
                                               const frontend::Stored& stored) {
  return std::make_unique<ChainKernel>(source, &stored);
}

}  // namespace flowverify::pypto
