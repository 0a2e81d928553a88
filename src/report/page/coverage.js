// What the runs covered: the gaps, and the source with each line marked.

const COVERAGE_MARKS = [
  ["ran", "ran; the count is over all ranks and runs"],
  ["one-way", "a branch that went only one way"],
  ["never", "never ran"],
  ["left-out", "left out by constants"],
];

function coveredLine([number, text, runs, kind, notes], previous) {
  return html(
    "div",
    { class: `source-line counted ${kind} ${previous && previous[0] + 1 < number ? "after-gap" : ""}`.trim() },
    html("span", { class: "line-number" }, number),
    html("span", { class: "line-runs" }, runs >= 0 && grouped(runs)),
    html("code", {}, text),
    html("span", { class: "runners" }, notes.map((note) => html("span", {}, note))),
  );
}

function coveredFile({ file, lines }) {
  const rows = lines.map((line, at) => coveredLine(line, lines[at - 1]));
  return html("div", { class: "excerpt covered" }, html("div", { class: "file" }, file), rows);
}

// After a fault, much may never have run only because of it, so the source then starts closed.
function coveragePanel({ coverage, runs, firstBad }) {
  if (!coverage) return runs && panel("Coverage", html("p", {}, runs));
  const { gaps, total: all, files, isCut } = coverage;
  const row = ({ place, code, message, inProtocol }) => ({
    kind: inProtocol && "in-protocol",
    cells: [html("code", { class: "place", title: place }, withoutFolders(place)), html("code", {}, code), message],
  });
  const used = COVERAGE_MARKS.filter(([mark]) => files.some(({ lines }) => lines.some((line) => line[3] === mark)));
  const source = () => [
    files.map(coveredFile),
    legend(used),
    isCut && remark("Only the source around gaps is shown, as far as there is room. --lcov gives every line."),
  ];
  return panel(
    "Coverage",
    html("p", {}, runs),
    all > 0 && [table(["not covered", "source", "gap"], gaps.map(row)), cutShort(gaps.length, all, "gap")],
    files.length > 0 && foldout("Source", all > 0 && firstBad < 0, source),
  );
}
