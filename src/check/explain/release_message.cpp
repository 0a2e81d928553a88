#include "check/explain/release_message.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "check/explain/diagram_builder.h"

namespace flowverify::check {
namespace {

constexpr size_t kMostHopsTried = 4096;
constexpr ptrdiff_t kUsesLookedBack = 64;

// A value that passes from one agent to another, through a counter or a polled window.
struct Handoff {
  Node writer = 0;
  Node reader = 0;
  bool releases = false;
  bool acquires = false;
  Node cut_by = ir::kNone;  // a store that came between the two
};

class UnreleasedMessage {
 public:
  UnreleasedMessage(const Describer& describer, Orders& orders, Node write, Node later)
      : describer_(describer),
        orders_(orders),
        graph_(orders.graph()),
        write_(write),
        later_(later),
        picture_(describer) {}

  Explanation tell(const std::string& elements, std::string_view verb) {
    finding_.message = fmt::format("{} may {} {} before it can see the {} by {}", describer_.who(ref(later_)),
                                   verb, elements, describer_.noun(ref(write_)), describer_.who(ref(write_)));
    finding_.sites = {describer_.site(ref(later_)), describer_.site(ref(write_))};
    picture_.blame(picture_.step(ref(write_)));
    picture_.blame(picture_.step(ref(later_)));
    if (const std::optional<Handoff> handoff = last_handoff()) {
      tell_handoff(*handoff);
    } else {
      picture_.link(ref(write_), ref(later_), Diagram::Link::kMissing);
      note(fmt::format("{} comes first, but no release and acquire lie between it and {}", the(write_),
                       the(later_)));
    }
    finding_.diagram = picture_.finish();
    return {std::move(finding_), std::move(remedies_)};
  }

 private:
  EventRef ref(Node node) const { return graph_.ref(node); }
  std::string the(Node node) const { return describer_.the(ref(node)); }
  std::string_view noun(Node node) const { return describer_.noun(ref(node)); }
  ir::StatementId statement(Node node) const { return graph_.event(node).statement; }
  bool is_polled(const Handoff& handoff) const {
    return graph_.event(handoff.reader).kind == trace::Event::Kind::kPoll;
  }
  void note(std::string text) { finding_.notes.push_back(std::move(text)); }

  std::vector<Handoff> handoffs_between() const {
    std::vector<Handoff> handoffs;
    const auto is_between = [&](Node node) { return write_ < node && node <= later_; };
    for (const Counter& counter : orders_.counters()) {
      for (const Use& read : counter.uses) {
        if (read.changes() || !is_between(read.node)) continue;
        Node cut_by = ir::kNone;
        for (const Use* use = &read; use-- != counter.uses.data() && &read - use <= kUsesLookedBack;) {
          if (!use->changes() || !is_between(use->node)) continue;
          handoffs.push_back(
              {use->node, read.node, use->source->ordering.releases, read.source->ordering.acquires, cut_by});
          if (use->is_store() && cut_by == ir::kNone) cut_by = use->node;
        }
      }
    }
    for (const Seen& seen : orders_.sightings().all()) {
      if (is_between(seen.poll.node) && seen.write.node > write_)
        handoffs.push_back({seen.write.node, seen.poll.node});
    }
    return handoffs;
  }

  // The write's visibility gets no further than the last handoff whose writer has it. One that reaches the
  // rank of the later access is the likeliest to be meant for it.
  std::optional<Handoff> last_handoff() {
    std::vector<Handoff> handoffs = handoffs_between();
    std::ranges::stable_sort(handoffs, std::greater(), [&](const Handoff& handoff) {
      return std::pair(graph_.rank(handoff.reader) == graph_.rank(later_), handoff.reader);
    });
    handoffs.resize(std::min(handoffs.size(), kMostHopsTried));
    const auto found = std::ranges::find_if(handoffs, [&](const Handoff& handoff) {
      return !describer_.in_one_thread(ref(handoff.writer), ref(handoff.reader)) &&
             orders_.strong().is_before_start(write_, handoff.writer) &&
             orders_.weak().happens_before(handoff.reader, later_);
    });
    return found == handoffs.end() ? std::nullopt : std::optional(*found);
  }

  // The fence of that reach which lies between the write and the writer, or between the reader and the
  // access.
  std::optional<Node> fence_of(const Handoff& handoff, bool on_writers_side, Reach reach) {
    const Fences& fences = orders_.fences();
    for (const Node fence :
         on_writers_side ? fences.before(handoff.writer, reach) : fences.after(handoff.reader, reach)) {
      if (on_writers_side ? orders_.strong().happens_before(write_, fence)
                          : orders_.weak().happens_before(fence, later_))
        return fence;
    }
    return std::nullopt;
  }

  // Explains what is wrong with one side of the handoff, and returns whether anything is.
  bool tell_side(const Handoff& handoff, bool is_writer) {
    const Reach reach =
        graph_.rank(handoff.writer) == graph_.rank(handoff.reader) ? Reach::kDevice : Reach::kSystem;
    if ((is_writer ? handoff.releases : handoff.acquires) || fence_of(handoff, is_writer, reach))
      return false;
    const Node own = is_writer ? handoff.writer : handoff.reader;
    finding_.sites.push_back(describer_.site(ref(own)));
    if (const std::optional<Node> narrow = fence_of(handoff, is_writer, Reach::kDevice)) {
      finding_.sites.push_back(describer_.site(ref(*narrow)));
      note(fmt::format("{} is relaxed, and {} has device scope, which does not reach rank {}", the(own),
                       the(*narrow), graph_.rank(is_writer ? handoff.reader : handoff.writer)));
      edits_.push_back({Edit::Kind::kSystemScope, statement(*narrow)});
      return true;
    }
    note(is_writer ? fmt::format("nothing releases {}: {} is relaxed, and no memory fence comes between them",
                                 the(write_), the(own))
                   : fmt::format(
                         "nothing acquires it: {} is relaxed, and no memory fence comes between that and {}",
                         the(own), the(later_)));
    // A poll, and the write that it sees, cannot be given an order.
    edits_.push_back(!is_polled(handoff)
                         ? Edit{is_writer ? Edit::Kind::kRelease : Edit::Kind::kAcquire, statement(own)}
                     : is_writer ? insert_before(Edit::Inserted::kMemoryFence, statement(own))
                                 : insert_after(Edit::Inserted::kMemoryFence, statement(own)));
    return true;
  }

  void tell_handoff(const Handoff& handoff) {
    note(fmt::format("{} follows the {}, and {} sees it", describer_.whose(ref(handoff.writer)), noun(write_),
                     describer_.whose(ref(handoff.reader))));
    const bool not_released = tell_side(handoff, true);
    const bool not_acquired = tell_side(handoff, false);
    if (!not_released && !not_acquired && handoff.cut_by != ir::kNone) {
      finding_.sites.push_back(describer_.site(ref(handoff.cut_by)));
      note(fmt::format("but it can read {} in its place, which does not pass that release on",
                       describer_.whose(ref(handoff.cut_by))));
      edits_.push_back({Edit::Kind::kRelease, statement(handoff.cut_by)});
    }
    if (!edits_.empty()) remedies_.push_back({edits_});
    const auto link = [&](Node from, Node to, bool is_missing) {
      picture_.link(ref(from), ref(to), is_missing ? Diagram::Link::kMissing : Diagram::Link::kOrder);
    };
    link(write_, handoff.writer, not_released);
    picture_.link(ref(handoff.writer), ref(handoff.reader), Diagram::Link::kSignal);
    link(handoff.reader, later_, not_acquired || !not_released);
  }

  const Describer& describer_;
  Orders& orders_;
  const EventGraph& graph_;
  Node write_;
  Node later_;
  DiagramBuilder picture_;
  std::vector<Edit> edits_;  // for the handoff
  std::vector<Remedy> remedies_;
  Finding finding_;
};

Remedy widening(const Describer& describer, EventRef narrow, EventRef other, bool are_both_narrow) {
  Remedy remedy{{{Edit::Kind::kSystemScope, describer.statement(narrow)}}};
  const ir::Location a = describer.where(narrow);
  const ir::Location b = describer.where(other);
  if (are_both_narrow &&
      (a.file != b.file || a.line != b.line || describer.noun(narrow) != describer.noun(other)))
    remedy.edits.push_back({Edit::Kind::kSystemScope, describer.statement(other)});
  return remedy;
}

}  // namespace

Explanation explain_unreleased(const Describer& describer, Orders& orders, const trace::Memory& memory,
                               const Touch& write, const Touch& later) {
  std::string elements = describer.elements(memory, trace::intersection(write.box, later.box));
  if (memory.owner != orders.graph().rank(later.node)) elements += fmt::format(" on rank {}", memory.owner);
  return UnreleasedMessage(describer, orders, write.node, later.node).tell(elements, verb_for(later.mode));
}

Explanation explain_narrow_scope(const Describer& describer, const Counter& counter, const Use& narrow,
                                 const Use& other) {
  DiagramBuilder picture(describer);
  picture.blame(picture.step(narrow.ref()));
  picture.blame(picture.step(other.ref()));
  const bool narrow_leads = narrow.changes() && (!other.changes() || narrow.node < other.node);
  picture.link((narrow_leads ? narrow : other).ref(), (narrow_leads ? other : narrow).ref(),
               Diagram::Link::kMissing);
  Finding finding{
      .message = fmt::format("ranks {} and {} use {} on rank {} at once, but {} has only device scope",
                             narrow.rank, other.rank, describer.counter(counter.memory, counter.index),
                             counter.memory.owner, describer.the(narrow.ref())),
      .sites = {describer.site(narrow.ref()), describer.site(other.ref())},
      .notes = {fmt::format("nothing else orders {} and {}", describer.whose(narrow.ref()),
                            describer.whose(other.ref())),
                "an operation of device scope is atomic, and releases or acquires, only within its own rank"},
      .diagram = picture.finish()};
  return {std::move(finding),
          {widening(describer, narrow.ref(), other.ref(), !other.source->ordering.system)}};
}

Explanation explain_narrow_update(const Describer& describer, const trace::Memory& memory,
                                  const Touch& earlier, const Touch& later) {
  const bool later_is_narrow = later.mode == trace::Access::Mode::kDeviceUpdate;
  const EventRef narrow = describer.graph().ref(later_is_narrow ? later.node : earlier.node);
  const EventRef other = describer.graph().ref(later_is_narrow ? earlier.node : later.node);
  DiagramBuilder picture(describer);
  picture.blame(picture.step(narrow));
  picture.blame(picture.step(other));
  picture.link(other, narrow, Diagram::Link::kMissing);
  Finding finding{
      .message = fmt::format("ranks {} and {} update {} on rank {} at once, but {} has only device scope",
                             narrow.rank, other.rank,
                             describer.elements(memory, trace::intersection(earlier.box, later.box)),
                             memory.owner, describer.the(narrow)),
      .sites = {describer.site(narrow), describer.site(other)},
      .notes =
          {"an update of device scope is atomic only within its own rank, so one of the two may be lost"},
      .diagram = picture.finish()};
  return {std::move(finding), {widening(describer, narrow, other, earlier.mode == later.mode)}};
}

Finding explain_mixed_atomics(const Describer& describer, const trace::Memory& memory, const Touch& earlier,
                              const Touch& later) {
  const EventGraph& graph = describer.graph();
  return {.message = fmt::format(
              "{} is accumulated into while an atomic signals or waits on it, which is not modelled",
              describer.elements(memory, trace::intersection(earlier.box, later.box))),
          .sites = {describer.site(graph.ref(later.node)), describer.site(graph.ref(earlier.node))}};
}

}  // namespace flowverify::check
