#include "cases/rank_data.h"

#include <algorithm>

#include "base/error.h"
#include "base/suggest.h"
#include "cases/edited_input.h"
#include "cases/random.h"
#include "compare/compare.h"
#include "fabric/lockstep.h"
#include "ir/common_shape.h"
#include "kernels/cast.h"
#include "tensor/tensor_file.h"

namespace flowverify::cases {
namespace {

struct OpenFile {
  explicit OpenFile(const std::string& path) : path(path), file(TensorFile::open(path)) {}
  std::string path;
  TensorFile file;
};

// A file's only tensor, or else the one that is named after the argument.
const StoredTensor& tensor_for(const TensorFile& file, const char* key, const std::string& argument) {
  if (const StoredTensor* keyed = file.find(key + argument)) return *keyed;
  return file.at(file.tensors().size() == 1 ? "" : argument);
}

Tensor load_input(const OpenFile& from, const StoredTensor& stored, const Plan::Argument& argument) {
  Tensor given = from.file.load(stored, argument.type);
  const Dims& shape = given.view.shape;
  if (!ir::fits(shape, argument.shape)) {
    refuse("{}: the input '{}' has the shape {}, but the kernel takes {}", from.path, argument.name,
           to_string(shape), to_string(argument.shape));
  }
  if (given.view.type == argument.type) return given;

  // NumPy has no type for most narrow floats, so a wider file is welcome if it holds the very same numbers.
  Tensor converted = uninitialized_tensor(argument.type, shape);
  kernels::cast(given.view, converted.view);
  const compare::Difference lost = compare::compare({converted.view, given.view});
  if (!lost.passes()) {
    refuse("{}: the input '{}' is {}, but the kernel takes {}, which cannot hold its {}", from.path,
           argument.name, name_of(given.view.type), name_of(argument.type),
           compare::element_text(given.view, lost.worst));
  }
  return converted;
}

compare::Golden load_golden(const OpenFile& from, const StoredTensor& stored, const std::string& argument,
                            const View& input) {
  Tensor golden = from.file.load(stored, input.type);
  const Dims& shape = golden.view.shape;
  if (!compare::is_first_rows_of({shape.begin(), shape.end()}, input.shape)) {
    refuse(
        "{}: the golden of '{}' has the shape {}, but the argument has {}; a golden may differ only by "
        "having fewer rows",
        from.path, argument, to_string(shape), to_string(input.shape));
  }
  return {golden, {golden.view.count(), true}};
}

// A misspelt golden would otherwise go uncompared.
void refuse_stray_goldens(const OpenFile& data, const Plan& plan) {
  std::vector<std::string> keys;
  keys.reserve(plan.arguments.size());
  for (const Plan::Argument& argument : plan.arguments) keys.push_back(frontend::kGoldenKey + argument.name);
  for (const StoredTensor& stored : data.file.tensors()) {
    if (!stored.name.starts_with(frontend::kGoldenKey) ||
        std::count(keys.begin(), keys.end(), stored.name) > 0)
      continue;
    refuse("{}: '{}' is for no argument of the kernel{}", data.path, stored.name,
           did_you_mean(stored.name, {keys.begin(), keys.end()}));
  }
}

class LaunchLoader {
 public:
  LaunchLoader(const Plan& plan, int launch, const fabric::Fabric& fabric)
      : plan_(plan),
        rank_(fabric.rank()),
        launch_of_files_(plan.reuse == Plan::Reuse::kNothing
                             ? launch
                             : launch % std::max(static_cast<int>(plan.data.size()), 1)),
        launch_of_draws_(plan.reuse == Plan::Reuse::kFilesAndDraws ? 0 : launch) {
    if (plan.data.empty()) return;
    for (const std::vector<std::string>& set : plan.data[launch_of_files_])
      refuse_stray_goldens(data_.emplace_back(set[rank_]), plan);
  }

  Tensor input(const Plan::Argument& argument) const {
    Tensor tensor = unedited_input(argument);
    const auto is_for_it = [&](const InputEdit& edit) { return edit.argument == argument.name; };
    if (argument.start != Plan::Argument::Start::kRandom && std::ranges::any_of(plan_.trigger, is_for_it))
      tensor = draw(argument, tensor.view.shape);
    for (const InputEdit& edit : plan_.trigger) {
      if (is_for_it(edit) && edit.ranks.has(rank_) && edit.launches.has(launch_of_draws_))
        apply_edit(edit, argument.distribution, key_of(argument), rank_, tensor.view);
    }
    return tensor;
  }

  std::optional<compare::Golden> golden(const Plan::Argument& argument, const View& input) const {
    if (!argument.golden_file.empty()) {
      const OpenFile own(path_for(argument.golden_file, rank_, launch_of_files_));
      return load_golden(own, tensor_for(own.file, frontend::kGoldenKey, argument.name), argument.name,
                         input);
    }
    if (data_.empty() || argument.golden_set == ir::kNone) return std::nullopt;
    const OpenFile& data = data_[argument.golden_set];
    const StoredTensor* stored = data.file.find(frontend::kGoldenKey + argument.name);
    if (stored == nullptr) return std::nullopt;
    return load_golden(data, *stored, argument.name, input);
  }

 private:
  Tensor unedited_input(const Plan::Argument& argument) const {
    using Start = Plan::Argument::Start;
    if (argument.start == Start::kZeros) return zero_tensor(argument.type, argument.shape);
    if (argument.start == Start::kRandom) return draw(argument, argument.shape);
    if (argument.start == Start::kData) {
      const OpenFile& data = data_[argument.input_set];
      return load_input(data, data.file.at(frontend::kInputKey + argument.name), argument);
    }
    const OpenFile own(path_for(argument.input_file, rank_, launch_of_files_));
    return load_input(own, tensor_for(own.file, frontend::kInputKey, argument.name), argument);
  }

  uint64_t key_of(const Plan::Argument& argument) const {
    return random_key(plan_.seed, argument.name, rank_, launch_of_draws_);
  }

  Tensor draw(const Plan::Argument& argument, const Dims& shape) const {
    if (const auto objection = objection_to(argument.distribution, argument.type, shape))
      refuse("input '{}' of rank {}: {}", argument.name, rank_, *objection);
    return random_tensor(argument.type, shape, argument.distribution, key_of(argument));
  }

  const Plan& plan_;
  int rank_;
  int launch_of_files_;
  int launch_of_draws_;
  std::vector<OpenFile> data_;  // by set
};

// A reference that goes wrong by itself is a fault of the case, not of the kernel.
void refuse_faulty_reference(const trace::Trace& trace) {
  for (const trace::Fault& fault : trace.faults) {
    if (severity_of(fault.kind) != Severity::kError) continue;
    const Site site = fault.sites.empty() ? Site{} : fault.sites.front();
    refuse("{}:{}: the reference is faulty ({}): {}", site.file, site.line, name_of(fault.kind),
           fault.message);
  }
}

// Collective. Whether a run wrote no element of an argument that has some, on any rank and in any launch.
bool is_left_alone(const Launches& arguments, const interp::Outcome& outcome, size_t argument,
                   fabric::Fabric& fabric) {
  constexpr uint32_t kHasElements = 1;
  constexpr uint32_t kWritten = 2;
  uint32_t flags = 0;
  for (size_t launch = 0; launch < arguments.size(); ++launch) {
    if (arguments[launch][argument].view.count() > 0) flags |= kHasElements;
    if (outcome.writes[launch][argument].any) flags |= kWritten;
  }
  return fabric::any(fabric, flags) == kHasElements;
}

void add_reference_goldens(const Plan& plan, fabric::Fabric& fabric, int64_t max_steps, RankData& data) {
  const ir::Program& reference = *plan.reference;
  if (!reference.unsupported.empty()) {
    data.why_no_reference = "the reference cannot be run: " + reference.unsupported.front().what;
    return;
  }
  const Launches results = arguments_for(reference, data.inputs);
  interp::Outcome outcome = interp::run(reference, results, fabric, {.max_steps = max_steps});
  data.reference_work = outcome.work;
  // A reference never runs on a device, so it may rely on the result that every operation has here.
  std::erase_if(outcome.trace.faults,
                [](const trace::Fault& fault) { return fault.kind == FindingKind::kUndefined; });
  const trace::Trace& trace = outcome.trace;
  fabric::on_every_rank(fabric, [&] { refuse_faulty_reference(trace); });
  if (trace.ending != trace::Ending::kFinished) {
    data.why_no_reference = "the reference was stopped";
    if (!trace.faults.empty()) data.why_no_reference += ": " + trace.faults.front().message;
    return;
  }
  for (size_t i = 0; i < plan.arguments.size(); ++i) {
    if (!plan.arguments[i].in_reference) continue;
    data.left_by_reference[i] = is_left_alone(results, outcome, i, fabric);
    for (int launch = 0; launch < plan.launches && !data.left_by_reference[i]; ++launch) {
      std::optional<compare::Golden>& golden = data.goldens[launch][i];
      if (!golden) golden = {results[launch][i], outcome.writes[launch][i].written};
    }
  }
}

}  // namespace

RankData load_data(const Plan& plan, fabric::Fabric& fabric, int64_t max_steps) {
  RankData data{.left_by_reference = std::vector<bool>(plan.arguments.size())};
  fabric::on_every_rank(fabric, [&] {
    for (int launch = 0; launch < plan.launches; ++launch) {
      const LaunchLoader loader(plan, launch, fabric);
      auto& inputs = data.inputs.emplace_back();
      auto& goldens = data.goldens.emplace_back();
      auto& elements = data.golden_elements.emplace_back();
      for (const Plan::Argument& argument : plan.arguments) {
        inputs.push_back(loader.input(argument));
        goldens.push_back(loader.golden(argument, inputs.back().view));
        std::optional<compare::Golden>& golden = goldens.back();
        // With other inputs, nobody knows which elements the kernel should write.
        elements.push_back(!golden ? ir::kNone : plan.trigger.empty() ? golden->values.view.count() : 0);
        if (!plan.trigger.empty()) golden.reset();
      }
    }
  });
  if (plan.reference) add_reference_goldens(plan, fabric, max_steps, data);
  return data;
}

RankData data_for_inputs(const Plan& plan, Launches inputs, fabric::Fabric& fabric, int64_t max_steps) {
  RankData data{.inputs = std::move(inputs), .left_by_reference = std::vector<bool>(plan.arguments.size())};
  data.goldens.assign(plan.launches, std::vector<std::optional<compare::Golden>>(plan.arguments.size()));
  if (plan.reference) add_reference_goldens(plan, fabric, max_steps, data);
  return data;
}

Launches arguments_for(const ir::Program& program, const Launches& inputs) {
  Launches launches = inputs;
  for (interp::Arguments& arguments : launches) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const View view = arguments[i].view;
      if (const int32_t same = program.arguments[i].same_as; same != ir::kNone) {
        arguments[i] = arguments[same];
        arguments[i].view = dense_view(arguments[same].view.data, view.type, view.shape);
        continue;
      }
      if (program.arguments[i].role == ir::Argument::Role::kOut)
        arguments[i] = zero_tensor(view.type, view.shape);
      if (program.arguments[i].role == ir::Argument::Role::kInOut) arguments[i] = clone(view);
    }
  }
  return launches;
}

}  // namespace flowverify::cases
