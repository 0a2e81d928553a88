#pragma once

// Reading and writing places, with the never-written data that travels along.

#include <memory>
#include <string_view>
#include <vector>

#include "interp/place.h"
#include "interp/recorder.h"

namespace flowverify::interp {

class Evaluator;

struct Value {
  View view;
  std::shared_ptr<void> copy;  // set if `view` is not the storage itself
  Unwritten unwritten;
  Pickup pickup;  // only for a FlowObserver
};

// `read` and `blank` both give a value of the shape that the place asks for, even if the place is clipped.
Value read(const Place& place, const Evaluator& evaluator);
Value blank(const Place& place, bool apart);  // to be filled and then committed; `apart` forces a copy

// Makes the place hold a value of its shape.
void commit(const Place& place, const Value& value);

// The part of a value of the place's shape that lies inside the storage.
Value inside_part(const Place& place, const Value& value);
// The reverse, with zeros where the place was clipped.
Value padded_out(const Place& place, Value inside);

// Gives a value another shape that differs only by extents of 1. False if it differs by more.
bool reshape_by_ones(Value& value, const Dims& shape);

// Wraps `marks`, or gives an empty Unwritten if none of them is true.
Unwritten unwritten_if_any(Tensor marks, std::shared_ptr<const Source> source);

void report_unwritten(const Source& source, std::string_view reached, Recorder& recorder);

// Never-written data may pass through an output, so long as none is left there when the launch ends.
class OutputWatch {
 public:
  void wrote(const Place& place, const Unwritten& unwritten, Moment moment);
  void end_launch(const Evaluator& evaluator, Recorder& recorder);

 private:
  struct Suspect {
    Place place;
    std::shared_ptr<const Source> source;
    Moment moment;
    StoragePtr keep;
  };
  std::vector<Suspect> suspects_;
};

}  // namespace flowverify::interp
