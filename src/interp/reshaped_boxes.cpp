#include "interp/reshaped_boxes.h"

#include <algorithm>
#include <vector>

namespace flowverify::interp {
namespace {

// One axis of a set of elements.
struct Run {
  int64_t extent = 0;
  int64_t stride = 0;
};

// The axes of `elements`, innermost first. Those of extent 1 are left out, and neighbours that leave no gap
// are merged.
std::vector<Run> runs_of(const Elements& elements) {
  std::vector<Run> runs;
  for (int axis = elements.shape.size() - 1; axis >= 0; --axis) {
    if (elements.shape[axis] == 1) continue;
    if (!runs.empty() && runs.back().extent * runs.back().stride == elements.strides[axis]) {
      runs.back().extent *= elements.shape[axis];
    } else {
      runs.push_back({elements.shape[axis], elements.strides[axis]});
    }
  }
  return runs;
}

class BoxCutter {
 public:
  BoxCutter(const Dims& shape, const std::function<void(std::span<const Interval>)>& visit)
      : shape_(shape), strides_(dense_strides(shape)), visit_(visit) {}

  // Each pass visits a first part of the elements, and goes on with the rest.
  void cut(int64_t first, std::vector<Run> runs) const {
    while (true) {
      std::vector<Interval> box;
      for (const int64_t index : unravel(first, shape_)) box.push_back({index, 1});
      const auto misfit = std::ranges::find_if(runs, [&](const Run& run) { return !lay(run, box); });
      if (misfit == runs.end()) return visit_(box);

      const Run whole = *misfit;
      const int dimension = dimension_of(whole);
      std::vector<Run> head = runs;
      const auto part = head.begin() + (misfit - runs.begin());
      part->extent = room_for(whole, box);
      int64_t done = part->extent;
      if (whole.stride * done == shape_[dimension] * strides_[dimension] && whole.extent >= 2 * done) {
        // It fills this dimension several times over, which is a run along the next one.
        const Run rows{whole.extent / done, whole.stride * done};
        done *= rows.extent;
        head.insert(part + 1, rows);
      }
      cut(first, std::move(head));
      if (done == whole.extent) return;
      first += done * whole.stride;
      misfit->extent -= done;
    }
  }

 private:
  int dimension_of(const Run& run) const {
    int dimension = 0;
    while (strides_[dimension] > run.stride) ++dimension;
    return dimension;
  }

  // How many elements of the run the box can take along one dimension.
  int64_t room_for(const Run& run, std::span<const Interval> box) const {
    const int dimension = dimension_of(run);
    if (run.stride % strides_[dimension] != 0 || box[dimension].extent > 1) return 1;
    return (shape_[dimension] - 1 - box[dimension].offset) / (run.stride / strides_[dimension]) + 1;
  }

  // Extends the box along one dimension to take in the run. Returns false if the run does not fit there.
  bool lay(const Run& run, std::span<Interval> box) const {
    if (run.extent == 1) return true;
    if (room_for(run, box) < run.extent) return false;
    const int dimension = dimension_of(run);
    box[dimension].extent = run.extent;
    box[dimension].step = run.stride / strides_[dimension];
    return true;
  }

  const Dims& shape_;
  Dims strides_;
  const std::function<void(std::span<const Interval>)>& visit_;
};

}  // namespace

void for_each_box(const Elements& elements, const Dims& shape,
                  const std::function<void(std::span<const Interval>)>& visit) {
  BoxCutter(shape, visit).cut(elements.first, runs_of(elements));
}

}  // namespace flowverify::interp
