// What went wrong: each finding with its source and its picture, and the pass to blame.

const RUNNERS_SHOWN = 4;

function sourceLine([number, text, runners, related], previous) {
  const kind = runners.length > 0 ? "hot" : related ? "related" : "";
  const more = runners.length - RUNNERS_SHOWN;
  const who = [...runners.slice(0, RUNNERS_SHOWN), more > 0 && `${more} more`].filter(Boolean);
  return html(
    "div",
    { class: `source-line ${kind} ${previous && previous[0] + 1 < number ? "after-gap" : ""}` },
    html("span", { class: "line-number" }, number > 0 && number),
    html("code", {}, text),
    html("span", { class: "runners" }, who.map((runner) => html("span", {}, runner))),
  );
}

function excerpt({ file, lines }) {
  const worthShowing = ([, text, runners]) => text.trim() || runners.length > 0;
  const kept = lines.slice(lines.findIndex(worthShowing), lines.findLastIndex(worthShowing) + 1);
  const indent = Math.min(...kept.map(([, text]) => text.search(/\S/)).filter((at) => at >= 0));
  const rows = kept.map(([number, text, ...rest], at) => sourceLine([number, text.slice(indent), ...rest], kept[at - 1]));
  return html("div", { class: "excerpt" }, html("div", { class: "file" }, file), rows);
}

const withCode = (note) =>
  typeof note === "string" ? note.split(/`([^`]+)`/).map((part, at) => (at % 2 ? html("code", {}, part) : part)) : note;

function noteList(notes) {
  const given = notes.filter(Boolean);
  return given.length > 0 && html("ul", { class: "notes" }, given.map((note) => html("li", {}, withCode(note))));
}

function findingPanel(cause, open) {
  const summary = [badge(cause.label, `${cause.label}[${cause.kind}]`), html("strong", {}, cause.message)];
  const content = () => [
    html(
      "div",
      { class: "side-by-side" },
      cause.diagram.steps.length > 0 && lanesPicture(cause.diagram),
      cause.errorMap?.cells && errorMapPicture(cause.errorMap),
      noteList([...cause.notes, cause.reason && `waived: ${cause.reason}`, cause.where]),
    ),
    cause.excerpts.map(excerpt),
  ];
  return html("section", { class: `panel finding ${cause.label}` }, foldout(summary, open, content));
}

const FINDINGS_OPEN = 3;

// What first appears after the first bad stage often follows from it, so that comes last and closed.
function findingsView(found) {
  const { causes, firstBad } = found;
  const isLater = (cause) => firstBad >= 0 && cause.stage > firstBad;
  const later = causes.rows.filter(isLater);
  return [
    causes.rows.filter((cause) => !isLater(cause)).map((cause, at) => findingPanel(cause, at < FINDINGS_OPEN)),
    blamePanel(found),
    later.length > 0 && html("h2", {}, "In later stages"),
    later.map((cause) => findingPanel(cause, false)),
    cutShort(causes.rows.length, causes.total, "finding"),
    uncheckedPanels(found),
  ];
}

function uncheckedPanels({ stages }) {
  const reasons = new Set(stages.map((stage) => stage.why).filter(Boolean));
  return [...reasons].map((why) => {
    const names = stages.filter((stage) => stage.why === why).map((stage) => stage.name);
    const where = names.length > 3 ? counted(names.length, "stage") : names.join(", ");
    return html("section", { class: "panel finding unchecked" }, badge("unchecked"), html("strong", {}, why), remark(`in ${where}`));
  });
}

const CHANGES = { " ": "", "-": "removed", "+": "added", "@": "gap" };

function diffView({ rows, total: all }) {
  const line = (text) => html("div", { class: CHANGES[text[0]] }, text === "@" ? "⋯" : text);
  return [html("div", { class: "diff" }, html("div", {}, rows.map(line))), cutShort(rows.length, all, "line")];
}

function blamePanel({ blame, stages, firstBad, suspects, diff }) {
  if (!blame?.lastGood || firstBad < 0) return null;
  const bad = stages[firstBad].name;
  const body = blame.body && (blame.call < 0 ? `in ${blame.body}` : `in call ${blame.call} of ${blame.body}`);
  const operation = blame.operation && ["the first operation that differs: ", html("code", {}, blame.operation)];
  return panel(
    `First bad stage: ${bad}`,
    noteList([`the last good one is ${blame.lastGood}`, ...suspects, body, operation, blame.detail]),
    blame.changes.length > 0 && [html("strong", {}, suspects.length > 0 ? "What they changed" : "What it changed"), noteList(blame.changes)],
    blame.excerpts.map(excerpt),
    diff.total > 0 && foldout(`From ${blame.lastGood} to ${bad}`, true, () => diffView(diff)),
  );
}
