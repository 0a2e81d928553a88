// Holds the outlines of two programs against each other, and chooses which differences to tell.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>
#include <span>
#include <tuple>

#include "frontend/changes.h"
#include "frontend/changes/dependencies.h"
#include "frontend/outline.h"
#include "ir/visit.h"

namespace flowverify::frontend {
namespace {

constexpr size_t kChangesTold = 5;
constexpr size_t kCandidatesForPair = 64;
constexpr size_t kLongestBoxTold = 32;

// Two sorts of change that weigh more, and less, than the others.
constexpr const char* kOtherOpcode = "opcode";
constexpr const char* kCutUp = "cut up";

using WorkItems = std::vector<const WorkItem*>;

// What is left of a group once the items that both programs have are taken out.
struct Leftover {
  WorkItems before;
  WorkItems after;
};

std::string with_article(const std::string& noun) {
  const bool vowel = std::string_view("aeiouAEIOU").find(noun[0]) != std::string_view::npos;
  return (vowel ? "an " : "a ") + noun;
}

std::string several(size_t count, const std::string& noun) {
  if (count == 1) return with_article(noun);
  const size_t first_word = std::min(noun.find(' '), noun.size());
  return fmt::format("{} {}", count, noun == "copy" ? "copies" : std::string(noun).insert(first_word, "s"));
}

// Replaces what lies between each `open` and its `close` with an ellipsis, if it is longer than `longest`.
std::string abridged(std::string text, char open, char close, size_t longest) {
  for (size_t begin = text.find(open); begin != std::string::npos; begin = text.find(open, begin + 1)) {
    size_t end = begin + 1;
    for (int depth = 1; end < text.size() && (depth += int{text[end] == open} - int{text[end] == close}) > 0;)
      ++end;
    if (end < text.size() && end - begin - 1 > longest) text.replace(begin + 1, end - begin - 1, "...");
  }
  return text;
}

// Whether two items differ at most in the names between angle brackets, which tell what made a result.
bool differ_only_in_unnamed_results(const WorkItem& a, const WorkItem& b) {
  const auto nameless = [](const std::string& phrase) { return abridged(phrase, '<', '>', 0); };
  return std::ranges::equal(a.phrases, b.phrases, {}, nameless, nameless);
}

// "a wait for 2": an item with the phrases that `other` lacks, or without one, with its first two.
std::string item_text(const WorkItem& item, const WorkItem* other = nullptr) {
  std::string text = with_article(item.noun);
  for (size_t i = 0; i < item.phrases.size(); ++i) {
    const bool is_told =
        other == nullptr ? i < 2 : i >= other->phrases.size() || other->phrases[i] != item.phrases[i];
    if (is_told && !item.phrases[i].empty()) text += " " + item.phrases[i];
  }
  // A box whose bounds are long expressions is worth its room only if it may be what changed.
  return other == nullptr ? abridged(std::move(text), '[', ']', kLongestBoxTold) : text;
}

// A bit for each phrase in which two items differ.
unsigned differing_phrases(const WorkItem& a, const WorkItem& b) {
  unsigned bits = 0;
  for (size_t i = 0; i < std::min(a.phrases.size(), b.phrases.size()); ++i)
    bits |= a.phrases[i] != b.phrases[i] ? 1U << i : 0U;
  return bits;
}

// Takes out the items of `before` and `after` that have the same key, one for one.
template <class KeyOf>
void cancel_equal(WorkItems& before, WorkItems& after, const KeyOf& key_of) {
  std::map<decltype(key_of(*before.front())), std::pair<int, int>> counts;
  for (const WorkItem* item : before) ++counts[key_of(*item)].first;
  for (const WorkItem* item : after) ++counts[key_of(*item)].second;
  std::erase_if(before, [&](const WorkItem* item) { return counts[key_of(*item)].second-- > 0; });
  std::erase_if(after, [&](const WorkItem* item) { return counts[key_of(*item)].first-- > 0; });
}

WorkItems all_items(const Outline& outline) {
  WorkItems items;
  items.reserve(outline.items.size());
  for (const WorkItem& item : outline.items) items.push_back(&item);
  return items;
}

size_t size_of_group(const Outline& outline, const WorkGroup& group) {
  const auto found = outline.groups.find(group);
  return found == outline.groups.end() ? 0 : found->second.size();
}

Reliance reliance_between(const Reliances& reliances, const WorkGroup& later, const WorkGroup& earlier) {
  const auto row = reliances.find(later);
  if (row == reliances.end()) return {};
  const auto found = row->second.find(earlier);
  return found == row->second.end() ? Reliance() : found->second;
}

// The name of the counters of a group of signals or waits, and how many of them its items use together.
std::pair<std::string_view, int64_t> counters_of_group(const ir::Program& program, const WorkItems& items) {
  std::pair<std::string_view, int64_t> counters;
  for (const WorkItem* item : items) {
    ir::for_each_region(program.statements[item->statement].action, [&](const ir::Region& box,
                                                                        ir::RegionRole) {
      const ir::ExprId extent = box.axes.empty() ? ir::kNone : box.axes.back().extent;
      counters.first = program.buffers[box.buffer].name;
      counters.second += std::clamp<int64_t>(program.exprs.constant_value(extent).value_or(1), 0, 1 << 30);
    });
  }
  return counters;
}

class ChangeList {
 public:
  ChangeList(const Outline& before, const Outline& after, const Finding& fault, const Site& blamed)
      : before_(before), after_(after), is_deadlock_(fault.kind == FindingKind::kDeadlock) {
    for (const Site& site : fault.sites) suspect_lines_.emplace(site.file, site.line);
    suspect_lines_.emplace(blamed.file, blamed.line);
  }

  void compare_items() {
    WorkItems gone = all_items(before_);
    WorkItems come = all_items(after_);
    cancel_equal(gone, come, [](const WorkItem& item) { return std::tie(item.group, item.phrases); });
    // Work that has only been given another line is the same work.
    cancel_equal(gone, come, [](const WorkItem& item) { return std::tie(item.group.kind, item.phrases); });
    std::map<WorkGroup, Leftover> leftovers;
    for (const WorkItem* item : gone) leftovers[item->group].before.push_back(item);
    for (const WorkItem* item : come) leftovers[item->group].after.push_back(item);
    pair_across_kinds(leftovers);
    for (auto& [group, leftover] : leftovers) tell_leftover(group, leftover);
  }

  void compare_order() {
    const auto earlier = reliances_in(before_);
    const auto later = reliances_in(after_);
    if (!earlier || !later) return;
    for (const auto& [group, row] : *earlier) {
      for (const auto& [source, was] : row) {
        if (was.direct) tell_if_weakened(group, source, was, reliance_between(*later, group, source));
      }
    }
    // Passes add order all the time, and all that it can break is progress.
    if (!is_deadlock_) return;
    for (const auto& [group, row] : *later) {
      for (const auto& [source, is] : row) {
        if (is.direct && source.kind == "wait" && is_in_both(group) && is_in_both(source) &&
            !reliance_between(*earlier, group, source).direct &&
            reliance_between(*earlier, group, source).fewest == 0) {
          add(after_, *after_.groups.at(group).front(), "new order",
              fmt::format("the {} now follows the wait{}", group.kind, on_line(source)));
        }
      }
    }
  }

  std::vector<std::string> lines() {
    std::ranges::stable_sort(changes_, {}, &Change::distance);
    std::vector<std::string> told;
    for (const Change& change : changes_) {
      if (told.size() == kChangesTold) {
        told.push_back(fmt::format("and {} more", changes_.size() - kChangesTold));
        break;
      }
      told.push_back(change.text);
      if (change.alike > 0) told.back() += fmt::format(" (and {} more like it on that line)", change.alike);
    }
    return told;
  }

 private:
  struct Change {
    int distance = 0;  // from the fault
    std::string text;
    int64_t alike = 0;
  };

  static std::string on_line(const WorkGroup& group) {
    if (group.line == 0) return "";
    return fmt::format(" on line {}{}", group.line, group.repeat.empty() ? "" : " (" + group.repeat + ")");
  }

  bool is_in_both(const WorkGroup& group) const {
    return before_.groups.contains(group) && after_.groups.contains(group);
  }

  // Changes of one `sort` to one kind of work on one line are told once.
  void add(const Outline& owner, const WorkItem& item, const std::string& sort, const std::string& text) {
    const ir::Location& where = owner.program.statements[item.statement].where;
    const std::string& file = owner.program.files[where.file];
    const auto [known, is_new] =
        positions_.try_emplace({file, where.line, item.group.kind, sort}, changes_.size());
    if (!is_new) {
      ++changes_[known->second].alike;
      return;
    }
    // Passes rightly add, drop and move copies, and they rarely have cause to touch communication.
    const int by_kind = item.communicates ? 0 : item.group.kind == "copy" ? 2 : 1;
    const int by_line = suspect_lines_.contains({file, where.line}) ? 0 : 3;
    const int by_sort = sort == kOtherOpcode ? -1 : sort == kCutUp ? 3 : 0;
    changes_.push_back({by_kind + by_line + by_sort, owner.place_of(item) + ": " + text});
  }

  // An operation that is gone, and one of another kind that is new on its line, are one whose opcode changed.
  void pair_across_kinds(std::map<WorkGroup, Leftover>& leftovers) {
    for (auto& [group, gone] : leftovers) {
      if (gone.before.empty() || !gone.after.empty()) continue;
      for (auto other = leftovers.lower_bound({group.file, group.line, group.repeat});
           other != leftovers.end() && gone.after.empty(); ++other) {
        auto& [place, come] = *other;
        if (std::tie(place.file, place.line, place.repeat) != std::tie(group.file, group.line, group.repeat))
          break;
        if (come.before.empty() && come.after.size() == gone.before.size() &&
            come.after[0]->communicates == gone.before[0]->communicates) {
          new_nouns_.emplace(gone.before[0]->noun, come.after[0]->noun);
          std::swap(gone.after, come.after);
        }
      }
    }
  }

  void tell_leftover(const WorkGroup& group, Leftover& leftover) {
    auto& [gone, come] = leftover;
    if (gone.size() == come.size()) {
      tell_pairs(gone, come);
    } else if (come.empty()) {
      for (const WorkItem* item : gone) add(before_, *item, "dropped", item_text(*item) + " was dropped");
    } else if (gone.empty()) {
      for (const WorkItem* item : come) add(after_, *item, "added", item_text(*item) + " was added");
    } else {
      add(after_, *come[0], kCutUp,
          fmt::format("{} became {}", several(size_of_group(before_, group), gone[0]->noun),
                      several(size_of_group(after_, group), come[0]->noun)));
      if (gone[0]->communicates) tell_new_phrases(gone, come);
      tell_if_tiled_unequally(group);
    }
  }

  // Tiles cannot be paired with what they were cut from, but they should differ from it only in their
  // elements.
  void tell_new_phrases(const WorkItems& gone, const WorkItems& come) {
    for (size_t i = 0; i < gone[0]->phrases.size(); ++i) {
      if (names_elements(gone[0]->phrases[i])) continue;
      std::set<std::string_view> known;
      for (const WorkItem* item : gone) known.insert(item->phrases[i]);
      for (const WorkItem* item : come) {
        if (known.contains(item->phrases[i])) continue;
        add(after_, *item, item->phrases[i],
            fmt::format("{0} {1} became {0} {2}", with_article(item->noun), gone[0]->phrases[i],
                        item->phrases[i]));
      }
    }
  }

  // A result that has no name is called after its opcode, so a new opcode also shows in all that read it.
  bool only_reads_renamed_result(const WorkItem& was, const WorkItem& is) const {
    return std::ranges::any_of(new_nouns_, [&](const auto& nouns) {
      return std::ranges::equal(was.phrases, is.phrases, [&](std::string before, const std::string& after) {
        if (before == after) return true;
        const size_t at = before.find(nouns.first);
        return at != std::string::npos && before.replace(at, nouns.first.size(), nouns.second) == after;
      });
    });
  }

  void tell_pairs(const WorkItems& gone, WorkItems& come) {
    for (size_t i = 0; i < gone.size(); ++i) {
      const WorkItem& was = *gone[i];
      const auto candidates = std::span(come).subspan(i, std::min(come.size() - i, kCandidatesForPair));
      const auto unlikeness = [&](const WorkItem* item) {
        return std::popcount(differing_phrases(was, *item));
      };
      std::swap(come[i], *std::ranges::min_element(candidates, {}, unlikeness));
      const WorkItem& is = *come[i];
      const bool same_kind = was.group.kind == is.group.kind;
      if (same_kind && only_reads_renamed_result(was, is)) continue;
      // A pass may hand a step to another operation, as when the copy out takes over a product's scaling.
      const bool only_moved = was.noun != is.noun || was.group.kind == "copy";
      if (same_kind && only_moved && differ_only_in_unnamed_results(was, is)) continue;
      // An operation's result may be named after it, so its other phrases add nothing to a new opcode.
      add(after_, is, same_kind ? std::to_string(differing_phrases(was, is)) : kOtherOpcode,
          !same_kind && was.noun != is.noun
              ? fmt::format("{} became {}", with_article(was.noun), with_article(is.noun))
              : fmt::format("{} became {}", item_text(was, &is), item_text(is, &was)));
    }
  }

  void tell_if_weakened(const WorkGroup& group, const WorkGroup& source, Reliance was, Reliance is) {
    if (!is_in_both(group) || !is_in_both(source)) return;
    const size_t sources_before = size_of_group(before_, source);
    const size_t sources = size_of_group(after_, source);
    if (is.fewest * sources_before >= was.fewest * sources) return;
    const WorkItems& items = after_.groups.at(group);
    const std::string subject = items.size() == 1 ? "the " + group.kind : with_article(group.kind);
    const std::string object = sources == 1 ? "the " + source.kind : "the " + several(sources, source.kind);
    add(after_, *items[0], "lost " + source.kind,
        is.fewest == 0 ? fmt::format("{} no longer follows {}{}", subject, object, on_line(source))
                       : fmt::format("{} now follows only {} of {}{}, where it followed {}", subject,
                                     is.fewest, object, on_line(source),
                                     was.fewest == sources_before ? "all" : std::to_string(was.fewest)));
    tell_if_tiled_unequally(group);
  }

  // A wait that covers fewer tiles than its signal does no harm while each tile's signal follows all the
  // data. So this is worth knowing once a pass has changed the signal.
  void tell_if_tiled_unequally(const WorkGroup& signal) {
    if (signal.kind != "signal" || after_.program.language.tiling.empty()) return;
    const WorkItems& signals = after_.groups.at(signal);
    const auto [name, count] = counters_of_group(after_.program, signals);
    std::string unequal;
    for (const auto& [group, items] : after_.groups) {
      if (group.kind != "wait") continue;
      const auto [waited_on, waited_for] = counters_of_group(after_.program, items);
      if (waited_on != name) continue;
      if (waited_for == count) return;
      unequal = fmt::format("the signal has {}, but the wait{} is tiled differently and has {}",
                            count == 1 ? "1 tile" : several(count, "tile"), on_line(group), waited_for);
    }
    if (!unequal.empty()) add(after_, *signals[0], "tiling", unequal);
  }

  const Outline& before_;
  const Outline& after_;
  bool is_deadlock_;
  std::set<std::pair<std::string, int32_t>> suspect_lines_;
  std::set<std::pair<std::string, std::string>> new_nouns_;  // each after the one that it replaces
  std::vector<Change> changes_;
  std::map<std::tuple<std::string, int32_t, std::string, std::string>, size_t> positions_;  // in `changes_`
};

}  // namespace

std::vector<std::string> describe_changes(const ir::Program& before, const ir::Program& after,
                                          const Finding& fault, const Site& blamed) {
  // Stages that are files of their own have lines of their own, even if they import the same files.
  const bool by_line = std::ranges::count(after.files, before.files[0]) > 0 ||
                       std::ranges::count(before.files, after.files[0]) > 0;
  const Outline earlier(before, by_line);
  const Outline later(after, by_line);
  ChangeList changes(earlier, later, fault, blamed);
  changes.compare_items();
  changes.compare_order();
  return changes.lines();
}

}  // namespace flowverify::frontend
