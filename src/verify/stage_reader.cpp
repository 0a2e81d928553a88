#include "verify/stage_reader.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "base/error.h"
#include "verify/prove_order.h"

namespace flowverify::verify {

StageReader::StageReader(frontend::Stages& stages, std::vector<cases::Plan::Stage> asked,
                         const Options& options)
    : stages_(stages),
      asked_(std::move(asked)),
      with_prints_(options.prints != Prints::kNone),
      with_probes_(options.capture == Capture::kAll) {
  read_ahead();
}

StageReader::Item StageReader::next() {
  if (ready_.empty()) {
    ready_ = reading_.get();
    read_ahead();
  }
  Item item = std::move(ready_.front());
  ready_.pop_front();
  if (!item.error.empty()) throw InputError(item.error);
  return item;
}

void StageReader::read_ahead() {
  if (unread_ == std::ssize(asked_)) return;
  // With one stage there is nothing to overlap.
  reading_ = std::async(asked_.size() > 1 ? std::launch::async : std::launch::deferred,
                        [this] { return read_to_new_program(); });
}

std::deque<StageReader::Item> StageReader::read_to_new_program() {
  std::deque<Item> items;
  try {
    do {
      items.push_back(read_stage(unread_++));
    } while (!items.back().program && unread_ < std::ssize(asked_));
  } catch (const InputError& error) {
    items.push_back({.error = error.what()});
    unread_ = static_cast<int>(asked_.size());
  }
  return items;
}

StageReader::Item StageReader::read_stage(int index) {
  std::optional<ir::Program> program = stages_.advance_to(asked_[index].position);
  const bool may_differ = program.has_value();
  Item item = read_program(index, std::move(program));
  if (with_probes_) item.probed = read_probed(index, may_differ);
  // A pass may have undone what a skipped one did.
  const bool follows_checked = index > 0 && asked_[index - 1].position + 1 == asked_[index].position;
  item.changed_nothing = follows_checked && item.same_as != ir::kNone && !stages_.changed_beyond_program();
  item.inspected = stages_.inspect(prove_order);
  if (index == 0 && with_prints_) item.prints = plan_prints(stages_);
  return item;
}

ProbedStage StageReader::read_probed(int index, bool may_differ) {
  if (!may_differ) return {.same_as = latest_probed_stage_};
  Bytes encoded;
  try {
    const std::optional<ir::Program> program = stages_.probed_program();
    if (program && program->unsupported.empty()) encoded = encode(*program);
  } catch (const InputError& error) {
    // The stage itself has been imported, so only its probes can have taken it past a limit.
    spdlog::warn("stage {} has no probes: {}", asked_[index].name, error.what());
  }
  if (encoded == latest_probed_) return {.same_as = latest_probed_stage_};
  latest_probed_stage_ = asked_[index].name;
  latest_probed_ = encoded;
  return {.program = std::move(encoded)};
}

StageReader::Item StageReader::read_program(int index, std::optional<ir::Program> program) {
  if (!program) return {.same_as = latest_original_};

  ir::Provenance provenance = std::exchange(program->provenance, {});
  Item item{.encoded = encode(*program)};
  if (item.encoded == latest_program_) return {.same_as = latest_original_};
  latest_original_ = index;
  latest_program_ = item.encoded;

  program->provenance = std::move(provenance);
  item.program = std::make_shared<ir::Program>(std::move(*program));
  item.files = stages_.files_needed();
  for (const std::string& file : item.program->files) {
    if (!sources_tried_.insert(file).second) continue;
    if (auto text = stages_.source_text(file)) item.sources.push_back({file, std::move(*text)});
  }
  return item;
}

}  // namespace flowverify::verify
