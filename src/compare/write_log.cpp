#include "compare/write_log.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace flowverify::compare {
namespace {

// Adds a stretch that begins no earlier than the last.
void append_stretch(std::vector<Stretch>& stretches, Stretch next) {
  if (stretches.empty() || next.first > stretches.back().end()) {
    stretches.push_back(next);
  } else {
    stretches.back().count = std::max(stretches.back().end(), next.end()) - stretches.back().first;
  }
}

int64_t total_count(const std::vector<Stretch>& stretches) {
  int64_t count = 0;
  for (const Stretch& stretch : stretches) count += stretch.count;
  return count;
}

// Finds an element's position among the values of some stretches, which must hold it.
class Positions {
 public:
  explicit Positions(const std::vector<Stretch>& stretches) : stretches_(stretches) {
    int64_t position = 0;
    for (const Stretch& stretch : stretches)
      starts_.push_back(std::exchange(position, position + stretch.count));
  }

  int64_t of(int64_t element) const {
    const auto holder =
        std::partition_point(stretches_.begin(), stretches_.end(),
                             [&](const Stretch& stretch) { return stretch.end() <= element; });
    return starts_[holder - stretches_.begin()] + element - holder->first;
  }

 private:
  const std::vector<Stretch>& stretches_;
  std::vector<int64_t> starts_;
};

std::vector<Stretch> unmarked(const std::vector<Stretch>& stretches, const Bytes& marks) {
  std::vector<Stretch> kept;
  auto mark = marks.begin();
  for (const Stretch& stretch : stretches) {
    for (int64_t element = stretch.first; element < stretch.end(); ++element) {
      if (*mark++ == std::byte{0}) append_stretch(kept, {element, 1});
    }
  }
  return kept;
}

}  // namespace

int64_t WrittenPart::element_at(int64_t position) const {
  auto stretch = stretches.begin();
  for (; position >= stretch->count; ++stretch) position -= stretch->count;
  return stretch->first + position;
}

WrittenPart part_within(const WrittenPart& written, const std::vector<Stretch>& stretches) {
  WrittenPart part;
  for (auto a = written.stretches.begin(), b = stretches.begin();
       a != written.stretches.end() && b != stretches.end();) {
    const int64_t first = std::max(a->first, b->first);
    const int64_t end = std::min(a->end(), b->end());
    if (first < end) part.stretches.push_back({first, end - first});
    ++(a->end() == end ? a : b);
  }
  if (part.stretches == written.stretches) return written;

  const View& from = written.values.view;
  const size_t size = size_of(from.type);
  part.values = uninitialized_tensor(from.type, {total_count(part.stretches)});
  const Positions positions(written.stretches);
  std::byte* to = part.values.view.data;
  for (const Stretch& stretch : part.stretches) {
    to = std::copy_n(from.data + positions.of(stretch.first) * size, stretch.count * size, to);
  }
  return part;
}

WrittenPart laid_out_as(const WrittenPart& written, const Dims& from, const Dims& to) {
  Dims common;
  for (int axis = 0; axis < from.size(); ++axis) common.push_back(std::min(from[axis], to[axis]));
  std::vector<Stretch> shared;
  interp::for_each_stretch({0, common, dense_strides(from)}, [&](int64_t first, int64_t count) {
    append_stretch(shared, {first, count});
  });
  WrittenPart part = part_within(written, shared);

  const Dims strides = dense_strides(to);
  for (Stretch rest : std::exchange(part.stretches, {})) {
    while (rest.count > 0) {
      const Dims index = unravel(rest.first, from);
      const int64_t in_row = std::min(rest.count, from.back() - index.back());
      append_stretch(part.stretches,
                     {std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0}), in_row});
      rest = {rest.first + in_row, rest.count - in_row};
    }
  }
  return part;
}

std::optional<int64_t> first_outside(const std::vector<Stretch>& stretches,
                                     const std::vector<Stretch>& part) {
  const auto [whole, some] = std::mismatch(stretches.begin(), stretches.end(), part.begin(), part.end());
  if (whole == stretches.end()) return std::nullopt;
  return some != part.end() && some->first == whole->first ? some->end() : whole->first;
}

void WriteLog::add(const interp::Step::Result& result, StatementRun writer) {
  // A variable that has been given other storage holds none of what was written before.
  if (result.buffer_shape != buffer_shape_) pieces_.clear();
  buffer_shape_ = result.buffer_shape;
  pieces_.push_back({{result.first, result.view.shape, result.view.strides},
                     writer,
                     clone(result.view),
                     result.unwritten != nullptr ? clone(*result.unwritten) : Tensor{}});
}

std::optional<StatementRun> WriteLog::last_writer_of(int64_t element) const {
  std::optional<StatementRun> last;
  for (const Piece& piece : pieces_) {
    for_each_stretch(piece.elements, [&](int64_t first, int64_t count) {
      if (first <= element && element < first + count) last = piece.writer;
    });
  }
  return last;
}

std::vector<Stretch> WriteLog::cover() const {
  std::vector<Stretch> all;
  for (const Piece& piece : pieces_) {
    for_each_stretch(piece.elements, [&](int64_t first, int64_t count) { all.push_back({first, count}); });
  }
  std::sort(all.begin(), all.end(), [](const Stretch& a, const Stretch& b) { return a.first < b.first; });
  std::vector<Stretch> merged;
  for (const Stretch& stretch : all) append_stretch(merged, stretch);
  return merged;
}

WrittenPart WriteLog::take_final_values() {
  if (pieces_.empty()) return {};
  const DType type = pieces_.front().values.view.type;
  const size_t size = size_of(type);
  WrittenPart written{.stretches = cover()};
  written.values = uninitialized_tensor(type, {total_count(written.stretches)});
  const auto has_marks = [](const Piece& piece) { return piece.unwritten.view.data != nullptr; };
  Bytes marks(std::any_of(pieces_.begin(), pieces_.end(), has_marks) ? written.values.view.count() : 0);

  const Positions positions(written.stretches);
  for (Piece& piece : pieces_) {
    int64_t copied = 0;
    for_each_stretch(piece.elements, [&](int64_t first, int64_t count) {
      const int64_t position = positions.of(first);
      std::memcpy(written.values.view.data + position * size, piece.values.view.data + copied * size,
                  count * size);
      if (has_marks(piece)) {
        std::copy_n(piece.unwritten.view.data + copied, count, marks.begin() + position);
      } else if (!marks.empty()) {
        std::fill_n(marks.begin() + position, count, std::byte{0});
      }
      copied += count;
    });
    piece.values = piece.unwritten = {};
  }
  return marks.empty() ? written : part_within(written, unmarked(written.stretches, marks));
}

}  // namespace flowverify::compare
