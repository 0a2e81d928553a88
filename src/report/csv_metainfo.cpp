#include "report/csv_metainfo.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "report/csv_folder.h"
#include "report/csv_phases.h"
#include "report/csv_wholes.h"

namespace flowverify::report {
namespace {

// PyPTO has had two sets of names for the three columns about inputs, so those come twice.
constexpr std::string_view kMetainfoHeader =
    "NO.,PHASE_NAME,PATH_FUNC:func_magicname,PATH_FUNC:funcmagic,PATH_FUNC:hash,LOOP_INFO,ROOT_FUNC:functype,"
    "ROOT_FUNC:graphtype,ROOT_FUNC:funcmagic,ROOT_FUNC:hash,FUNC:functype,FUNC:graphtype,FUNC:funcmagic,"
    "FUNC:hash,:rawmagic,:rawshape,:datatype,:format,:symbol,:magic,:offset,:shape,:validshape,"
    "EVAL:dynvalidshape,ROOT_CALL:opmagic,ROOT_CALL:rawmagic,:opmagic,:opcode,OP_ATTR_SYM_OFFSET,"
    "OP_ATTR_ATOMIC,OP_IO_FLAG,TIMESTAMP,FILENAME,INPUT_FILENAMES,:inputValidShape,:inputRawMagic,"
    "INPUT:FILENAMES,INPUT:validshape,INPUT:rawmagic";

// The rows about a whole launch have negative numbers, which no tensor of PyPTO's has.
constexpr int64_t kNumberOfSoundness = -1;
constexpr int64_t kNumberOfFirstArgument = -2;

bool is_fault_beyond_values(const results::Judged& judged) {
  return judged.severity == Severity::kError && judged.standing != results::Judged::Standing::kWaived &&
         judged.finding.kind != FindingKind::kMismatch;
}

// The script passes over a row whose LOOP_INFO is empty.
std::string call_cell(const std::string& context) {
  return context.empty() ? "launch=0" : loop_cell(context);
}

}  // namespace

bool has_operations_tensors(const results::Case& owner) {
  return std::ranges::any_of(owner.stages, [](const results::Stage& stage) {
    return !stage.captures.empty() || !stage.probes.empty();
  });
}

MetainfoSheet::MetainfoSheet(const results::Case& owner, int rank, DataFiles& data)
    : case_(owner), rank_(rank), data_(data), sheet_(kMetainfoHeader) {
  if (!has_operations_tensors(owner)) return;
  const std::vector<std::string> stages = outline_of(owner).stages;
  const std::vector<std::string> phases = phase_names(stages);
  for (size_t i = 0; i < stages.size(); ++i) {
    const results::Stage& stage = owner.stages[i];
    phase_ = phases[i];
    const results::Stage* probed =
        stage.probes_same_as.empty() ? &stage : results::stage_named(owner, stage.probes_same_as);
    if (probed != nullptr && !probed->probes.empty()) {
      add_probes(*probed);
    } else {
      add_captures(stage_that_ran(owner, stage));
    }
    if (are_pypto_stages(stages)) add_outcome(stage);
  }
}

void MetainfoSheet::add_probes(const results::Stage& probed) {
  std::vector<const results::Probe*> own;
  for (const results::Probe& probe : probed.probes) {
    if (probe.rank == rank_) own.push_back(&probe);
  }
  std::map<const results::Probe*, std::string> wholes = write_wholes(own, phase_, data_);
  numbers_.begin_stage(probed, own);
  latest_.clear();
  for (const results::Probe* probe : own) add_probe(probed, *probe, wholes[probe]);
}

void MetainfoSheet::add_probe(const results::Stage& probed, const results::Probe& probe,
                              const std::string& whole_file) {
  using Role = ir::ProbeLabel::Role;
  const ir::ProbeLabel& label = probe.label;
  const ir::ProbeLayout<int64_t>& layout = probe.layout;
  const bool is_whole = !whole_file.empty();
  const Filed filed = is_whole
                          ? Filed{whole_file, layout.storage_shape}
                          : Filed{data_.write({probe.data, probe.type, probe.shape}, phase_), probe.shape};
  // With no numbers, the script pairs a row with no other.
  const bool can_be_compared = !filed.file.empty() && is_whole == is_filed_whole(label);
  const TensorNumbers::Numbers numbers =
      can_be_compared
          ? numbers_.of(probe)
          : TensorNumbers::Numbers{.storage_shape = layout.storage_shape, .offset = layout.part_offset};

  Inputs inputs = inputs_of(probe);
  if (!inputs.storages.empty()) inputs.storages[0] = id_cell(numbers.first_input_storage);
  if (is_filed_whole(label)) {
    // The script reads each of these cells as one value, so a product's scales are left out.
    inputs.files = {file_of_stored_part(probed, probe)};
    inputs.shapes = {shape_cell(probe.shape)};
    inputs.storages.resize(1);
  }
  set_inputs(inputs);

  set_body(probed, probe.body, label.function);
  sheet_.set("LOOP_INFO", call_cell(probe.context));
  set_tensor(sheet_, label.tensor, probe.type, filed.shape);
  sheet_.set(":rawshape", shape_cell(numbers.storage_shape));
  sheet_.set(":shape", shape_cell(layout.padded_shape));
  sheet_.set("EVAL:dynvalidshape", shape_cell(probe.shape));
  sheet_.set(":offset", shape_cell(numbers.offset));
  sheet_.set(":magic", id_cell(numbers.id));
  sheet_.set(":rawmagic", id_cell(numbers.storage));
  sheet_.set(":opmagic", label.operation);
  sheet_.set(":opcode", label.opcode);
  sheet_.set("ROOT_CALL:opmagic", id_cell(label.call));
  if (label.crosses_call && (label.opcode == "COPY_IN" || label.opcode == "COPY_OUT"))
    sheet_.set("ROOT_CALL:rawmagic",
               id_cell(is_filed_whole(label) ? numbers.storage : numbers.first_input_storage));
  if (label.role != Role::kComputed) sheet_.set("OP_ATTR_SYM_OFFSET", shape_cell(layout.part_offset));
  sheet_.set("OP_ATTR_ATOMIC", label.role == Role::kFolded ? "True" : "False");
  sheet_.set("OP_IO_FLAG", fmt::format("o{}", label.position));
  end_row(filed.file);
  latest_[{probe.body, probe.context, label.call, label.id}] = filed;
}

// An input has the file of the row that made it, if the same call of its function has such a row.
MetainfoSheet::Inputs MetainfoSheet::inputs_of(const results::Probe& probe) const {
  Inputs inputs;
  for (const int64_t id : probe.label.input_ids) {
    const auto made = latest_.find({probe.body, probe.context, probe.label.call, id});
    inputs.files.push_back(made == latest_.end() ? "" : made->second.file);
  }
  for (const int64_t storage : probe.label.input_storages) inputs.storages.push_back(id_cell(storage));
  for (std::span rest = probe.layout.input_shapes; !rest.empty();) {
    const size_t dimensions = std::clamp<int64_t>(rest[0], 0, std::ssize(rest) - 1);
    inputs.shapes.push_back(shape_cell(rest.subspan(1, dimensions)));
    rest = rest.subspan(1 + dimensions);
  }
  return inputs;
}

// The script learns the shape of a stored part from the row that has its input's file. If no operation has
// made just that part, it gets a row of its own, which the script does not compare since it has no LOOP_INFO.
std::string MetainfoSheet::file_of_stored_part(const results::Stage& probed, const results::Probe& store) {
  const ir::ProbeLabel& label = store.label;
  if (!label.input_ids.empty()) {
    const auto made = latest_.find({store.body, store.context, label.call, label.input_ids[0]});
    if (made != latest_.end() && made->second.shape == store.shape) return made->second.file;
  }
  std::string file = data_.write({store.data, store.type, store.shape}, phase_);
  set_body(probed, store.body, label.function);
  set_tensor(sheet_, "", store.type, store.shape);
  if (!label.input_storages.empty()) sheet_.set(":rawmagic", id_cell(label.input_storages[0]));
  sheet_.set("ROOT_CALL:opmagic", id_cell(label.call));
  sheet_.set(":opmagic", label.operation);
  sheet_.set(":opcode", label.opcode);
  sheet_.set("OP_ATTR_ATOMIC", "False");
  sheet_.set("OP_IO_FLAG", "i0");
  end_row(file);
  return file;
}

void MetainfoSheet::add_captures(const results::Stage& ran) {
  for (auto run = ran.captures.begin(); run != ran.captures.end();) {
    const auto end = std::find_if(run, ran.captures.end(), [&](const results::Capture& next) {
      return next.rank != run->rank || next.event != run->event;
    });
    if (run->rank == rank_) add_run(ran, {run, end});
    run = end;
  }
}

// These are the results of our own statements, and not PyPTO's tensors. So they get no numbers, by which the
// script would pair them wrongly.
void MetainfoSheet::add_run(const results::Stage& ran, std::span<const results::Capture> tensors) {
  Inputs inputs;
  for (const results::Capture& input : tensors) {
    if (input.output) continue;
    inputs.files.push_back(data_.write({input.data, input.type, input.shape}, phase_));
    inputs.shapes.push_back(shape_cell(input.shape));
    inputs.storages.push_back(id_cell(input.storage));
  }
  for (const results::Capture& output : tensors) {
    if (!output.output) continue;
    if (const results::Operation* operation = operation_of(ran, output.statement)) {
      set_body(ran, operation->body, operation->function);
      sheet_.set(":opmagic", operation->id == ir::kNone ? int64_t{operation->statement} : operation->id);
      sheet_.set(":opcode", operation->opcode);
    }
    sheet_.set("LOOP_INFO", loop_cell(output.context));
    set_tensor(sheet_, output.tensor, output.type, output.shape);
    sheet_.set(":rawshape", shape_cell(output.storage_shape));
    sheet_.set(":offset", shape_cell(output.offset));
    sheet_.set("EVAL:dynvalidshape", shape_cell(output.shape));
    sheet_.set("OP_IO_FLAG", fmt::format("o{}", output.position));
    set_inputs(inputs);
    end_row(data_.write({output.data, output.type, output.shape}, phase_));
  }
}

// The script skips a store that has moved or gone, and cannot see a race or a hang, so it would pass such a
// stage. These rows give it the kernel's outputs, and a number that is a NaN if the stage has any other
// fault.
void MetainfoSheet::add_outcome(const results::Stage& stage) {
  std::set<std::pair<int32_t, int32_t>> listed;
  for (const results::Comparison& row : stage_that_ran(case_, stage).comparisons) {
    if (row.rank != rank_ || !row.body.empty() || !listed.emplace(row.launch, row.position).second) continue;
    const KeptTensor output{row.got.data, row.type, row.shape};
    if (const std::string file = data_.write(output, phase_); !file.empty())
      add_launch_row(row.launch, kNumberOfFirstArgument - row.position, row.tensor, output, file);
  }
  const bool has_fault = std::ranges::any_of(stage.findings, is_fault_beyond_values);
  if (!has_fault && listed.empty()) return;
  add_launch_row(0, kNumberOfSoundness, "(no race, hang or other fault)", {.shape = {1}},
                 data_.write_flag(has_fault, phase_));
}

// It is a COPY_OUT from itself, since that is the one form which the script compares between any two stages.
void MetainfoSheet::add_launch_row(int32_t launch, int64_t number, const std::string& name,
                                   const KeptTensor& tensor, const std::string& file) {
  const std::string zeros = shape_cell(std::vector<int64_t>(tensor.shape.size()));
  sheet_.set("PATH_FUNC:func_magicname", "(kernel)");
  sheet_.set("LOOP_INFO", fmt::format("launch={}", launch));
  set_tensor(sheet_, name, tensor.type, tensor.shape);
  sheet_.set("EVAL:dynvalidshape", shape_cell(tensor.shape));
  for (const char* column : {":magic", ":rawmagic", ":opmagic", "ROOT_CALL:opmagic", "ROOT_CALL:rawmagic"})
    sheet_.set(column, number);
  sheet_.set(":opcode", "COPY_OUT");
  sheet_.set(":offset", zeros);
  sheet_.set("OP_ATTR_SYM_OFFSET", zeros);
  sheet_.set("OP_ATTR_ATOMIC", "False");
  sheet_.set("OP_IO_FLAG", "o0");
  // The script finds a COPY_IN only if pandas has read INPUT:rawmagic as text, which a word in it ensures.
  set_inputs({{file}, {shape_cell(tensor.shape)}, {"itself"}});
  end_row(file);
}

void MetainfoSheet::set_body(const results::Stage& stage, const std::string& body, int32_t position) {
  const ir::Provenance::Function& function = function_at(stage, position);
  const ir::Provenance::Function& root = function_at(stage, function.root);
  sheet_.set("PATH_FUNC:func_magicname", body);
  set_function(sheet_, "PATH_FUNC", function.root == ir::kNone ? function : root);
  set_function(sheet_, "ROOT_FUNC", root);
  set_function(sheet_, "FUNC", function);
}

void MetainfoSheet::set_inputs(const Inputs& inputs) {
  const auto set = [&](const char* column, const char* twin, const std::vector<std::string>& cells) {
    const std::string text = fmt::to_string(fmt::join(cells, ";"));
    sheet_.set(column, text);
    sheet_.set(twin, text);
  };
  set("INPUT:FILENAMES", "INPUT_FILENAMES", inputs.files);
  set("INPUT:validshape", ":inputValidShape", inputs.shapes);
  set("INPUT:rawmagic", ":inputRawMagic", inputs.storages);
}

void MetainfoSheet::end_row(const std::string& file) {
  sheet_.set("PHASE_NAME", phase_);
  sheet_.set("TIMESTAMP", sheet_.timestamp());
  sheet_.set("FILENAME", file);
  sheet_.end_row();
}

}  // namespace flowverify::report
