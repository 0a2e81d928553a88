#include "verify/stage_reader.h"

#include <utility>

#include "base/error.h"
#include "verify/prove_order.h"

namespace flowverify::verify {

StageReader::StageReader(frontend::Stages& stages, std::vector<cases::Plan::Stage> asked, bool with_prints)
    : stages_(stages), asked_(std::move(asked)), with_prints_(with_prints) {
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
  Item item = read_program(index);
  // A pass may have undone what a skipped one did.
  const bool follows_checked = index > 0 && asked_[index - 1].position + 1 == asked_[index].position;
  item.changed_nothing = follows_checked && item.same_as != ir::kNone && !stages_.changed_beyond_program();
  item.inspected = stages_.inspect(prove_order);
  if (index == 0 && with_prints_) item.prints = plan_prints(stages_);
  return item;
}

StageReader::Item StageReader::read_program(int index) {
  std::optional<ir::Program> program = stages_.advance_to(asked_[index].position);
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
