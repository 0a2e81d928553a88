#include "check/explain/poll_message.h"

#include <fmt/core.h>

#include "check/explain/diagram_builder.h"

namespace flowverify::check {
namespace {

// "inbox[1, 0, 3]", for a position in the poll's box.
std::string element_of(const Describer& describer, const WindowAccess& poll, int64_t position) {
  std::vector<trace::Interval> element(poll.box.size());
  for (size_t axis = element.size(); axis-- > 0; position /= poll.box[axis].extent)
    element[axis] = {poll.box[axis].offset + position % poll.box[axis].extent * poll.box[axis].step, 1};
  return describer.elements(poll.memory, element);
}

EventRef writer_of(const Describer& describer, const trace::Store& store) {
  return access_at(describer.graph(), store.rank, store.access).event;
}

bool polls_for_equality(const Describer& describer, EventRef poll) {
  const ir::Action& action = describer.program().statements[describer.graph().event(poll).statement].action;
  const auto* load = std::get_if<ir::Load>(&action);
  return load != nullptr ? load->until->equal : std::get<ir::Poll>(action).equal;
}

}  // namespace

Explanation explain_old_value(const Describer& describer, const WindowAccess& poll,
                              const trace::Sighting& old) {
  const EventRef replacement = writer_of(describer, old.replacement);
  Finding finding{
      .message = fmt::format("{} may finish its poll of {} on an old value, before {} has replaced it",
                             describer.who(poll.event), element_of(describer, poll, old.element),
                             describer.the(replacement)),
      .sites = {describer.site(poll.event), describer.site(replacement)}};
  DiagramBuilder picture(describer);
  picture.blame(picture.step(poll.event));
  picture.blame(picture.step(replacement));
  picture.link(replacement, poll.event, Diagram::Link::kMissing);
  if (old.store.rank != ir::kNone) {
    const EventRef writer = writer_of(describer, old.store);
    finding.sites.push_back(describer.site(writer));
    finding.notes.push_back(fmt::format("what {} left there{} meets the poll's test too",
                                        describer.whose(writer),
                                        describer.launch_of(writer) < describer.launch_of(poll.event)
                                            ? fmt::format(" in launch {}", describer.launch_of(writer))
                                            : ""));
    picture.link(writer, poll.event, Diagram::Link::kSignal);
  } else if (describer.starts_unwritten(poll.memory.buffer)) {
    finding.notes.emplace_back(
        "the window starts unwritten, so what it holds at first may meet the poll's test");
  } else {
    finding.notes.emplace_back("the value that the window starts with meets the poll's test too");
  }
  finding.notes.push_back(fmt::format("the poll does not follow {}", describer.whose(replacement)));
  finding.diagram = picture.finish();
  Explanation explanation{std::move(finding)};
  propose_barrier(explanation.remedies, describer.statement(replacement), describer.statement(poll.event));
  return explanation;
}

Finding explain_stuck_poll(const Describer& describer, const WindowAccess& poll,
                           const trace::Sighting& unmet) {
  Finding finding{.message = fmt::format("{} polls for ever for {}: ", describer.who(poll.event),
                                         element_of(describer, poll, unmet.element)),
                  .sites = {describer.site(poll.event)}};
  DiagramBuilder picture(describer);
  picture.blame(picture.step(poll.event));
  if (unmet.store.rank == ir::kNone) {
    finding.message += "nothing has written it";
    picture.link(picture.absent_step(describer.site(poll.event), "write (never comes)"),
                 picture.step(poll.event), Diagram::Link::kBlocked);
  } else {
    const EventRef writer = writer_of(describer, unmet.store);
    finding.message +=
        fmt::format("{} wrote it last, with a value that does not meet the test", describer.the(writer));
    finding.sites.push_back(describer.site(writer));
    finding.notes.push_back(
        fmt::format("{} has landed, and nothing writes the element after it", describer.whose(writer)));
    if (describer.graph().event(writer).kind == trace::Event::Kind::kPut &&
        !polls_for_equality(describer, poll.event)) {
      finding.notes.emplace_back("the data has the bits of the sentinel there");
    }
    picture.link(writer, poll.event, Diagram::Link::kBlocked);
  }
  finding.diagram = picture.finish();
  return finding;
}

Explanation explain_replaced_value(const Describer& describer, const trace::Memory& window, const Touch& poll,
                                   const Touch& write) {
  const EventRef reader = describer.graph().ref(poll.node);
  const EventRef writer = describer.graph().ref(write.node);
  DiagramBuilder picture(describer);
  picture.blame(picture.step(reader));
  picture.blame(picture.step(writer));
  picture.link(reader, writer, Diagram::Link::kMissing);
  Explanation explanation{
      {.message = fmt::format(
           "{} may poll {} before or after {} replaces a value that meets its test", describer.who(reader),
           describer.elements(window, trace::intersection(poll.box, write.box)), describer.the(writer)),
       .sites = {describer.site(reader), describer.site(writer)},
       .notes =
           {fmt::format("{} does not follow {}", describer.whose(writer), describer.whose(reader)),
            "if the poll is meant for that write, an old value can end it first; if not, the write can take "
            "away the value that it is meant for"},
       .diagram = picture.finish()}};
  propose_barrier(explanation.remedies, describer.statement(reader), describer.statement(writer));
  return explanation;
}

}  // namespace flowverify::check
