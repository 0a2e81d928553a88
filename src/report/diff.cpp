#include "report/diff.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <string>
#include <unordered_map>

#include "report/digest.h"

namespace flowverify::report {
namespace {

using Change = DiffLine::Change;
using Lines = std::span<const std::string_view>;

constexpr int kDeepestSplit = 16;

struct Anchor {
  size_t before = 0;
  size_t after = 0;
};

std::vector<Anchor> lines_unique_to_both(Lines before, Lines after) {
  struct Seen {
    int before = 0;
    int after = 0;
    size_t position_after = 0;
  };
  std::unordered_map<std::string_view, Seen> seen;
  for (const std::string_view line : before) ++seen[line].before;
  for (size_t position = 0; position < after.size(); ++position) {
    Seen& line = seen[after[position]];
    ++line.after;
    line.position_after = position;
  }
  std::vector<Anchor> anchors;
  for (size_t position = 0; position < before.size(); ++position) {
    const Seen& line = seen[before[position]];
    if (line.before == 1 && line.after == 1) anchors.push_back({position, line.position_after});
  }
  return anchors;
}

// The most anchors that keep their order, by patience sorting.
std::vector<Anchor> in_common_order(const std::vector<Anchor>& anchors) {
  std::vector<int> tops;
  std::vector<int> previous(anchors.size());
  for (int next = 0; next < anchors.size(); ++next) {
    const auto pile =
        std::ranges::lower_bound(tops, anchors[next].after, {}, [&](int top) { return anchors[top].after; });
    previous[next] = pile == tops.begin() ? -1 : *(pile - 1);
    if (pile == tops.end()) {
      tops.push_back(next);
    } else {
      *pile = next;
    }
  }
  std::vector<Anchor> kept;
  for (int at = tops.empty() ? -1 : tops.back(); at >= 0; at = previous[at]) kept.push_back(anchors[at]);
  std::ranges::reverse(kept);
  return kept;
}

void append_lines(Change change, Lines lines, std::vector<Change>& diff) {
  diff.insert(diff.end(), lines.size(), change);
}

void append_diff(Lines before, Lines after, int depth, std::vector<Change>& diff) {
  const size_t head =
      std::mismatch(before.begin(), before.end(), after.begin(), after.end()).first - before.begin();
  append_lines(Change::kSame, before.first(head), diff);
  before = before.subspan(head);
  after = after.subspan(head);
  const size_t tail =
      std::mismatch(before.rbegin(), before.rend(), after.rbegin(), after.rend()).first - before.rbegin();
  const Lines ending = before.last(tail);
  before = before.first(before.size() - tail);
  after = after.first(after.size() - tail);

  const std::vector<Anchor> anchors =
      depth < kDeepestSplit ? in_common_order(lines_unique_to_both(before, after)) : std::vector<Anchor>();
  if (anchors.empty()) {
    append_lines(Change::kRemoved, before, diff);
    append_lines(Change::kAdded, after, diff);
  } else {
    Anchor from;
    for (const Anchor& until : anchors) {
      append_diff(before.subspan(from.before, until.before - from.before),
                  after.subspan(from.after, until.after - from.after), depth + 1, diff);
      from = until;
    }
    append_diff(before.subspan(from.before), after.subspan(from.after), depth + 1, diff);
  }
  append_lines(Change::kSame, ending, diff);
}

// A listing's line without its comment, and with its numbered tokens and temporaries ($4, t7) taken out.
struct Pattern {
  std::string text;
  std::vector<std::string_view> names;
};

Pattern pattern_of(std::string_view line) {
  const auto in_word = [](unsigned char next) {
    return std::isalnum(next) != 0 || next == '_' || next == '$';
  };
  line = line.substr(0, line.find("  #"));
  line = line.substr(0, line.find_last_not_of(' ') + 1);
  Pattern pattern;
  while (!line.empty()) {
    const size_t size = std::find_if_not(line.begin(), line.end(), in_word) - line.begin();
    const std::string_view word = line.substr(0, std::max<size_t>(size, 1));
    // Tokens and temporaries have only a number, and buffers that share a name have one after it.
    const std::string_view stem = word.substr(0, word.find_last_not_of("0123456789_") + 1);
    const bool numbered =
        !stem.empty() && stem != word && (stem == "$" || stem == "t" || word[stem.size()] == '_');
    if (numbered) pattern.names.push_back(word);
    pattern.text += numbered ? stem : word;
    if (numbered) pattern.text += '\n';  // which no line holds
    line.remove_prefix(word.size());
  }
  return pattern;
}

struct Listing {
  explicit Listing(std::string_view text) : lines(split_lines(text)) {
    for (const std::string_view line : lines) patterns.push_back(pattern_of(line));
    for (const Pattern& pattern : patterns) keys.emplace_back(pattern.text);
  }
  std::vector<std::string_view> lines;
  std::vector<Pattern> patterns;
  std::vector<std::string_view> keys;
};

// Pairs names where they first meet. Later lines are the same only if they keep to those pairs.
class Renaming {
 public:
  bool allows(const Pattern& before, const Pattern& after) {
    bool allowed = true;
    for (size_t i = 0; i < before.names.size(); ++i) {
      allowed &= forward_.try_emplace(before.names[i], after.names[i]).first->second == after.names[i] &&
                 backward_.try_emplace(after.names[i], before.names[i]).first->second == before.names[i];
    }
    return allowed;
  }

 private:
  std::unordered_map<std::string_view, std::string_view> forward_;
  std::unordered_map<std::string_view, std::string_view> backward_;
};

std::vector<DiffLine> whole_diff(const Listing& before, const Listing& after) {
  std::vector<Change> changes;
  append_diff(before.keys, after.keys, 0, changes);
  std::vector<DiffLine> diff;
  Renaming renaming;
  Anchor next;
  for (const Change change : changes) {
    const bool same =
        change == Change::kSame && renaming.allows(before.patterns[next.before], after.patterns[next.after]);
    if (change != Change::kAdded && !same) diff.push_back({Change::kRemoved, before.lines[next.before]});
    if (change != Change::kRemoved)
      diff.push_back({same ? Change::kSame : Change::kAdded, after.lines[next.after]});
    next.before += change != Change::kAdded;
    next.after += change != Change::kRemoved;
  }
  return diff;
}

}  // namespace

std::vector<DiffLine> diff_listings(std::string_view before, std::string_view after, int context) {
  const std::vector<DiffLine> whole = whole_diff(Listing(before), Listing(after));
  const auto is_changed = [](const DiffLine& line) { return line.change != Change::kSame; };
  std::vector<DiffLine> shown;
  bool skipped = false;
  for (auto line = whole.begin(); line != whole.end(); ++line) {
    const auto first = line - std::min<ptrdiff_t>(context, line - whole.begin());
    const auto last = line + std::min<ptrdiff_t>(context + 1, whole.end() - line);
    const bool near_change = std::any_of(first, last, is_changed);
    if (near_change && skipped && !shown.empty()) shown.push_back({Change::kGap});
    if (near_change) shown.push_back(*line);
    skipped = !near_change;
  }
  return shown;
}

}  // namespace flowverify::report
