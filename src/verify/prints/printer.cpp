#include "verify/prints/printer.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "verify/prints/saved_tensor.h"
#include "verify/prints/text.h"

namespace flowverify::verify {
namespace {

using frontend::Probe;

constexpr const char* kNeverComputed = "<never computed>";

constexpr int64_t kMostSavedTensors = 10'000;  // of one rank
constexpr int64_t kMostSavedBytes = int64_t{16} << 30;

// What a print costs beyond its text, so that empty ones are bounded too.
constexpr int64_t kBytesOfEachPrint = 16;

int64_t microseconds_since_1970() {
  const auto elapsed = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(elapsed).count();
}

std::vector<int64_t> places_by_order(const std::vector<frontend::Print>& prints) {
  std::vector<size_t> sorted(prints.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::stable_sort(sorted, {}, [&](size_t print) { return prints[print].order; });
  std::vector<int64_t> places(prints.size());
  for (size_t place = 0; place < sorted.size(); ++place) places[sorted[place]] = place;
  return places;
}

int64_t launch_around(trace::ScopeId scope, const trace::Trace& trace) {
  while (trace.scopes[scope].parent != ir::kNone) scope = trace.scopes[scope].parent;
  return trace.scopes[scope].index;
}

}  // namespace

Printer::Printer(const frontend::Printing& printing, int64_t room, std::filesystem::path folder)
    : printing_(printing),
      room_(room),
      folder_(std::move(folder)),
      start_(microseconds_since_1970()),
      places_(places_by_order(printing.prints)) {
  for (const Probe& probe : printing.probes) probes_.emplace(probe.statement, probe);
}

void Printer::saw(const interp::Step& step, const trace::Trace& so_far) {
  const Probe& probe = probes_.at(step.statement);
  const frontend::Print& print = printing_.prints[probe.print];
  const interp::Step::Result& result = step.results.front();
  const auto integer = [&] { return load_int(result.view.data, result.view.type); };
  // Scopes are numbered as control enters them, however late their statements run.
  const int64_t number = step.scope * std::ssize(places_) + places_[probe.print];
  if (probe.kind == Probe::Kind::kCondition) {
    if (integer() != 0) begin(number, print, launch_around(step.scope, so_far));
    return;
  }

  const auto run = runs_.find(number);
  if (run == runs_.end()) return;
  if (probe.kind == Probe::Kind::kScalar) {
    run->second.scalars.push_back(std::to_string(integer()));
    if (!print.saves) room_ -= std::ssize(run->second.scalars.back());
  } else if (probe.kind == Probe::Kind::kElements) {
    take_tensor(run, probe.tensor, result.view, result.unwritten);
  } else {
    Dims& shape = run->second.shapes[probe.tensor];
    shape.push_back(std::max<int64_t>(integer(), 0));
    const frontend::Print::Tensor& tensor = print.tensors[probe.tensor];
    if (shape.size() == tensor.dimensions && std::ranges::count(shape, 0) > 0)
      take_tensor(run, probe.tensor, {.type = tensor.type, .shape = shape, .strides = shape}, nullptr);
  }
}

void Printer::begin(int64_t number, const frontend::Print& print, int64_t launch) {
  if (print.saves) {
    ++printed_.saves;
    if (folder_.empty()) return;
  } else if (room_ <= 0) {
    ++printed_.left_out;
    return;
  } else {
    room_ -= kBytesOfEachPrint + std::ssize(print.text);
  }
  Run& run = runs_[number] = {.print = &print, .launch = launch};
  run.shapes.resize(print.tensors.size());
  run.tensors.resize(print.tensors.size());
}

void Printer::take_tensor(Runs::iterator run, int32_t tensor, const View& view, const View* unwritten) {
  if (run->second.print->saves) {
    save(run->second, run->first, view);
    runs_.erase(run);
    return;
  }
  const size_t most = std::max<int64_t>(room_, 0);
  std::string& text = run->second.tensors[tensor];
  text = tensor_text(view, unwritten, run->second.print->style, most);
  if (text.size() > most) text += " <cut short>";
  room_ -= std::ssize(text);
}

// The stamps of a rank's files grow in program order, as they do where a verifier runs in that order.
void Printer::save(const Run& run, int64_t number, const View& view) {
  if (!printed_.why_not_saved.empty()) return;
  bytes_saved_ += view.count() * static_cast<int64_t>(size_of(view.type));
  try {
    if (printed_.saved == kMostSavedTensors || bytes_saved_ > kMostSavedBytes) {
      refuse("a rank saves at most {} tensors and {} GiB", kMostSavedTensors, kMostSavedBytes >> 30);
    }
    save_tensor(folder_, filled_in(run.print->text, run.scalars, {}), start_ + number, view,
                run.print->tensors.front().type_number);
    ++printed_.saved;
  } catch (const InputError& error) {
    printed_.why_not_saved = error.what();
  }
}

Printed Printer::finish() && {
  for (auto& [number, run] : runs_) {
    if (run.print->saves) continue;
    run.scalars.resize(run.print->scalars, kNeverComputed);
    std::ranges::replace(run.tensors, std::string(), std::string(kNeverComputed));
    printed_.texts.push_back({run.launch, filled_in(run.print->text, run.scalars, run.tensors)});
  }
  return std::move(printed_);
}

}  // namespace flowverify::verify
