#include "verify/journals.h"

#include <utility>

#include "fabric/lockstep.h"

namespace flowverify::verify {

struct Journals::Question {
  Which which = kKernel;
  bool runs_again = false;
  std::vector<compare::Cell> cells;
  std::optional<interp::Actor> actor;
  FLOWVERIFY_FIELDS(which, runs_again, cells, actor)
};

struct Journals::Answer {
  std::vector<compare::Link> links;  // of the cells that this rank owns, in order
  Site site;                         // of the actor, if that is on this rank
  FLOWVERIFY_FIELDS(links, site)
};

Journals::Journals(const Executor& executor, const Execution& run, const ir::Program* reference)
    : executor_(executor), run_(run), reference_(reference) {
  watch(kKernel);
}

void Journals::watch(Which which) {
  std::unique_ptr<compare::Journal>& journal = journals_[which];
  if (journal != nullptr) {
    journal->watch_again();
  } else {
    journal = std::make_unique<compare::Journal>(program(which), executor_.fabric.rank(), executor_.inputs,
                                                 compare::Journal::Limits{});
  }
  interp::Options options{.max_steps = executor_.max_steps, .flows = journal.get()};
  if (which == kKernel) {
    options.golden_elements = executor_.golden_elements;
    options.steering = run_.steering;
  }
  interp::run(program(which), cases::arguments_for(program(which), executor_.inputs), executor_.fabric,
              options);
}

Journals::Answer Journals::answer(const Question& question) {
  if (question.runs_again || journals_[question.which] == nullptr) watch(question.which);
  const int rank = executor_.fabric.rank();
  Answer answer;
  for (const compare::Cell& cell : question.cells) {
    if (cell.memory.owner == rank) answer.links.push_back(journals_[question.which]->link_of(cell));
  }
  if (question.actor && question.actor->rank == rank)
    answer.site =
        trace::site_of(*run_.program, run_.trace(), question.actor->statement, question.actor->scope);
  return answer;
}

std::vector<Journals::Answer> Journals::put(const Question& question) {
  Bytes bytes = encode(question);
  executor_.fabric.broadcast(bytes, 0);
  return fabric::to_root(executor_.fabric, answer(question));
}

// No bytes in place of a question say that rank 0 has done.
void Journals::consult(const std::function<void()>& ask) {
  fabric::Fabric& fabric = executor_.fabric;
  if (fabric.rank() == 0) ask();
  for (;;) {
    Bytes bytes;
    fabric.broadcast(bytes, 0);
    if (bytes.empty()) return;
    fabric::to_root(fabric, answer(decode<Question>(bytes)));
  }
}

compare::History Journals::history(Which which) {
  return {program(which), [this, which](std::span<const compare::Cell> cells) {
            std::vector<Answer> answers = put({.which = which, .cells = {cells.begin(), cells.end()}});
            std::vector<size_t> taken(answers.size());
            std::vector<compare::Link> links;
            for (const compare::Cell& cell : cells) {
              const int32_t owner = cell.memory.owner;
              links.push_back(std::move(answers[owner].links[taken[owner]++]));
            }
            return links;
          }};
}

Site Journals::site_of(const interp::Actor& actor) {
  const auto [known, is_new] = sites_.try_emplace({actor.rank, actor.statement, actor.scope});
  if (is_new) known->second = put({.actor = actor})[actor.rank].site;
  return known->second;
}

void Journals::run_again(Which which) { put({.which = which, .runs_again = true}); }

}  // namespace flowverify::verify
