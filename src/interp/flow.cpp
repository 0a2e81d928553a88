#include "interp/flow.h"

#include <array>
#include <string_view>

#include "interp/place.h"
#include "interp/recorder.h"

namespace flowverify::interp {

Pickup constant_pickup(const Recorder& recorder) {
  return taken_over(recorder, {.rank = recorder.trace().rank});
}

Pickup pick_up(const Recorder& recorder, const Place& place) {
  return recorder.flows() == nullptr ? Pickup{} : pick_up_lanes(recorder, place, place.shape, nullptr);
}

Pickup pick_up_lanes(const Recorder& recorder, const Place& place, const Dims& lanes, const Elements* part) {
  if (recorder.flows() == nullptr || place.clipped || place.empty) return taken_over(recorder, {});
  View layout{nullptr, place.storage->type, place.inside.shape, place.inside.strides};
  if (layout.count() != lanes.product()) layout = broadcast_to(layout, lanes);
  return taken_over(recorder, recorder.flows()->picked_up(
                                  *place.storage, {place.inside.first, layout.shape, layout.strides}, part));
}

Pickup taken_over(const Recorder& recorder, Pickup pickup) {
  if (recorder.flows() != nullptr) pickup.actor = recorder.actor();
  return pickup;
}

void note_move(const Recorder& recorder, const Pickup& pickup, const Place& to) {
  if (recorder.flows() == nullptr || to.empty) return;
  recorder.flows()->moved(to.clipped ? Pickup{.actor = pickup.actor} : pickup, *to.storage, to.inside,
                          ir::kNone, to.storage->type);
}

void note_reached(const Recorder& recorder, const Place& place) {
  if (recorder.flows() != nullptr && !recorder.is_muted())
    recorder.flows()->reached(recorder.actor(), *place.storage, place.inside);
}

ir::OperationId fold_of(ir::Store::Combine combine) {
  constexpr std::array<std::string_view, 7> kNames{
      "", "add", "maximum", "minimum", "bitwise_and", "bitwise_or", "bitwise_xor"};
  if (combine == ir::Store::Combine::kReplace) return ir::kNone;
  return ir::operation_named(kNames.at(static_cast<size_t>(combine))).value_or(ir::kNone);
}

}  // namespace flowverify::interp
