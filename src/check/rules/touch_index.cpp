#include "check/rules/touch_index.h"

#include <algorithm>
#include <map>
#include <memory_resource>
#include <unordered_map>

namespace flowverify::check {
namespace {

// A line gets a subtree of its own only if it has this many series. The lines of unrolled code stay together.
constexpr int kFewestSeriesOfALine = 8;
// How many edges past a touch a witness is looked for. An async transfer has its `quiet` there, and the last
// touch of an agent the end of its Parallel.
constexpr int kWitnessEdges = 3;

struct SeriesKey {
  const Touch* touch = nullptr;
  int32_t rank = 0;

  bool operator==(const SeriesKey& other) const {
    return rank == other.rank && touch->line == other.touch->line && touch->mode == other.touch->mode &&
           std::ranges::equal(touch->box, other.touch->box);
  }
  size_t operator()(const SeriesKey& key) const {
    const auto mix = [](size_t hash, int64_t value) {
      return (hash ^ hash >> 29 ^ value) * 0x9e3779b97f4a7c15;
    };
    size_t hash = mix(mix(0, key.rank), key.touch->line);
    for (const trace::Interval& side : key.touch->box)
      hash = mix(mix(mix(hash, side.offset), side.extent), side.step);
    return hash;
  }
};

}  // namespace

TouchIndex::TouchIndex(Order& order, std::span<const Touch> touches) : order_(order), touches_(touches) {
  std::vector<BoxTree::Item> items;
  {
    std::pmr::monotonic_buffer_resource arena;
    std::pmr::unordered_map<SeriesKey, int32_t, SeriesKey> known(&arena);
    links_.reserve(touches.size());
    for (const Touch& touch : touches) {
      const auto [entry, fresh] = known.try_emplace({&touch, rank_of(touch)}, series_count());
      if (fresh) {
        series_.push_back({.first = static_cast<Time>(links_.size())});
        items.push_back({touch.box, {static_cast<int64_t>(touch.mode)}});
      }
      links_.push_back({.series = entry->second});
    }
  }
  plant(items);
}

void TouchIndex::divide_by_origin() {
  std::vector<BoxTree::Item> items;
  items.reserve(series_.size());
  std::map<BoxTree::Group, int> counts;
  for (const Series& series : series_) {
    const Touch& touch = touches_[series.first];
    items.push_back({touch.box, {static_cast<int64_t>(touch.mode), rank_of(touch), touch.line}});
    ++counts[items.back().group];
  }
  for (BoxTree::Item& item : items) {
    if (counts[item.group] < kFewestSeriesOfALine) item.group.back() = -1;
  }
  plant(items);
  is_divided_by_origin_ = true;
}

void TouchIndex::plant(std::span<const BoxTree::Item> items) {
  const BoxTree& tree = tree_.emplace(items);
  subtrees_.assign(tree.size(), {});
  roots_.clear();
  std::vector<bool> has_one_mode(tree.size(), true);
  for (int32_t at = tree.size() - 1; at >= 0; --at) {
    Subtree& subtree = subtrees_[at];
    if (tree.is_leaf(at)) {
      subtree.latest = subtree.latest_kept = series_[tree.item(at)].last;
      continue;
    }
    const auto [first, second] = tree.children(at);
    const Touch& a = sample(first);
    const Touch& b = sample(second);
    subtree.latest = subtree.latest_kept = std::max(latest(first), latest(second));
    subtree.has_one_origin =
        has_one_origin(first) && has_one_origin(second) && a.line == b.line && rank_of(a) == rank_of(b);
    has_one_mode[at] = has_one_mode[first] && has_one_mode[second] && a.mode == b.mode;
    for (const int32_t child : {first, second}) {
      if (has_one_mode[child] && !has_one_mode[at]) roots_.push_back(child);
    }
  }
  if (has_one_mode[0]) roots_.push_back(0);
}

void TouchIndex::add(Time time) {
  Link& link = links_[time];
  link.earlier = std::exchange(series_[link.series].last, time);
  for (int32_t at = tree_->leaf_of(link.series); at != BoxTree::kNoNode; at = tree_->parent(at))
    subtrees_[at].latest = subtrees_[at].latest_kept = time;
}

void TouchIndex::set_aside(int32_t leaf) {
  subtrees_[leaf].latest_kept = -1;
  for (int32_t at = tree_->parent(leaf); at != BoxTree::kNoNode; at = tree_->parent(at)) {
    const auto [first, second] = tree_->children(at);
    subtrees_[at].latest_kept = std::max(latest_kept(first), latest_kept(second));
  }
}

// Witnesses are brought up to date only when they are asked for. A subtree that has lost its witness is not
// given another, so each touch costs at most one attempt for each level of the tree.
Node TouchIndex::witness(int32_t at) {
  Subtree& subtree = subtrees_[at];
  const Time since = std::exchange(subtree.witnessed, subtree.latest);
  if (since == subtree.latest || (since >= 0 && subtree.witness == ir::kNone)) return subtree.witness;
  if (tree_->is_leaf(at)) {
    Node found = touches_[subtree.latest].node;
    for (Time time = earlier_in_series(subtree.latest); time > since && found != ir::kNone;
         time = earlier_in_series(time))
      found = after_both(touches_[time].node, found);
    return subtree.witness = since < 0 ? found : after_both(subtree.witness, found);
  }
  const auto [first, second] = tree_->children(at);
  if (latest(first) < 0 || latest(second) < 0)
    return subtree.witness = witness(latest(first) < 0 ? second : first);
  const Node of_first = witness(first);
  return subtree.witness = of_first == ir::kNone ? ir::kNone : after_both(of_first, witness(second));
}

Node TouchIndex::after_both(Node a, Node b) {
  if (a == ir::kNone || b == ir::kNone) return ir::kNone;
  const Node earlier = std::min(a, b);
  Node later = std::max(a, b);
  for (int edges = 0; !order_.is_quick_to_prove(earlier, later, kSearchSteps); ++edges) {
    if (edges == kWitnessEdges || order_.successors(later).empty()) return ir::kNone;
    later = order_.successors(later).back();
  }
  return later;
}

}  // namespace flowverify::check
