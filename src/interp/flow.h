#pragma once

// Shows where each element that a run writes comes from. Only a run that explains a failure has such an
// observer, and then it has one on every rank.

#include <cstdint>
#include <span>

#include "interp/trace_names.h"
#include "interp/written_elements.h"
#include "ir/program.h"

namespace flowverify::interp {

struct Place;
struct Storage;

// One run of a statement on some rank.
struct Actor {
  int32_t rank = ir::kNone;
  ir::StatementId statement = ir::kNone;
  ScopeId scope = ir::kNone;
  bool operator==(const Actor&) const = default;
};

// Says where data that is on its way was picked up. It travels with the data.
struct Pickup {
  int32_t rank = ir::kNone;    // whose observer numbered it; kNone if the source is not known
  int32_t number = ir::kNone;  // kNone, on some rank, for a constant
  Actor actor;                 // that moves the data
  int32_t padding = 0;         // to a multiple of 8 bytes, as all in a parcel is
};

// The calls come in the order in which things happen to the rank's memory, and each after the fact.
class FlowObserver {
 public:
  virtual ~FlowObserver() = default;

  // If `part` is given, only those of the elements are taken, by their row-major positions.
  virtual Pickup picked_up(const Storage& from, const Elements& elements, const Elements* part) = 0;
  // The bytes that were picked up have been written in the same order, or else combined with what was there
  // by the operation `fold`, as numbers of the type `lanes`.
  virtual void moved(const Pickup& pickup, Storage& to, const Elements& elements, ir::OperationId fold,
                     DType lanes) = 0;
  // There is a value for each input. The place of a Number has no storage.
  virtual void computed(const Actor& actor, std::span<const Place> inputs, std::span<const View> values,
                        std::span<const Place> outputs) = 0;
  // Never-written data among these elements is about to be reported as a fault of the actor.
  virtual void reached(const Actor& actor, const Storage& storage, const Elements& elements) = 0;
};

class Recorder;

// These tell the recorder's FlowObserver of what the running statement does. With none, they do nothing.

Pickup constant_pickup(const Recorder& recorder);
Pickup pick_up(const Recorder& recorder, const Place& place);
// For a place that is broadcast to lanes of that shape.
Pickup pick_up_lanes(const Recorder& recorder, const Place& place, const Dims& lanes, const Elements* part);
// Makes the running statement the one that moves the data.
Pickup taken_over(const Recorder& recorder, Pickup pickup);
void note_move(const Recorder& recorder, const Pickup& pickup, const Place& to);
void note_reached(const Recorder& recorder, const Place& place);

// The operation by which a store combines, or kNone.
ir::OperationId fold_of(ir::Store::Combine combine);

}  // namespace flowverify::interp
