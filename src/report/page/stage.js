// What one stage did: its comparisons, operations, traffic and time, and the cost model's estimate.

const MATCHES = [
  { kind: "", mark: "·", tip: "not compared" },
  { kind: "same", mark: "✓", tip: "agrees" },
  { kind: "differs", mark: "✕", tip: "differs" },
];
const DIFFERS = 2;
const STATISTICS = ["#min", "#max", "#mean", "#zeros", "#NaN, inf"];

function matchRow(match, cells) {
  const { kind, mark, tip } = MATCHES[match];
  return { kind, cells: [html("span", { title: tip }, mark), ...cells] };
}

function comparisonsPanel({ rows, total: all }) {
  const row = ([match, tensor, body, golden, type, failed, count, error, rms, statistics]) =>
    matchRow(match, [
      [html("code", {}, tensor), body && html("small", {}, ` of ${body}`)],
      html("code", {}, type),
      match === 0 ? "nothing" : golden ? "golden" : "first stage",
      `${grouped(failed)} of ${grouped(count)}`,
      ...(match === 0 ? [] : [error, rms, ...statistics]),
    ]);
  const headings = ["", "tensor", "type", "against", "#failed", "#worst error", "#rms, in roundings", ...STATISTICS];
  return all > 0 && panel("Comparisons", table(headings, rows.map(row)), cutShort(rows.length, all, "tensor"));
}

function bodyFoldout({ name, rows }, position, bodies) {
  const differing = rows.filter(([match]) => match === DIFFERS).length;
  const measured = rows.some((row) => row[4]);
  const row = ([match, opcode, text, place, statistics]) =>
    matchRow(match, [opcode, html("code", {}, text), place, ...(measured ? statistics ?? STATISTICS.map(() => "") : [])]);
  const summary = [
    html("code", {}, name || "kernel"),
    html("small", {}, counted(rows.length, "operation")),
    differing > 0 && badge("fail", `${grouped(differing)} differing`),
  ];
  const firstDiffering = bodies.findIndex((body) => body.rows.some(([match]) => match === DIFFERS));
  const open = position === firstDiffering || (bodies.length === 1 && rows.length <= 40);
  return foldout(summary, open, () => table(["", "opcode", "operation", "source", ...(measured ? STATISTICS : [])], rows.map(row)));
}

function operationsPanel({ bodies, shown, total: all }) {
  return all > 0 && panel("Operations", bodies.map(bodyFoldout), cutShort(shown, all, "operation"));
}

function trafficPanel({ block, bytes, signals, sent, received }, ranks) {
  const names = sent.map((_, at) => (block === 1 ? `${at}` : `${at * block}–${Math.min(ranks, (at + 1) * block) - 1}`));
  const [most, busiest] = [largest(bytes), largest([...sent, ...received])];
  const cell = (from, to) => {
    const at = from * names.length + to;
    const tip = `${names[from]} → ${names[to]}: ${byteSize(bytes[at])}, ${counted(signals[at], "signal")}`;
    if (bytes[at] === 0) return { kind: signals[at] > 0 ? "signals-only" : "idle", tip };
    return { kind: "traffic", opacity: 0.15 + (0.85 * bytes[at]) / most, tip };
  };
  const side = clamp(Math.floor(400 / names.length), 7, 36);
  const load = (name, at) => ({
    cells: [name, bar(sent[at] / busiest, byteSize(sent[at])), bar(received[at] / busiest, byteSize(received[at]))],
  });
  const matrix = html(
    "figure",
    {},
    cellGrid({ rows: names, columns: names, cell, width: side, height: side }),
    legend([["traffic", `up to ${byteSize(most)}, from row to column`], ["signals-only", "signals only"]]),
  );
  const loads = table(["#rank", "sends to others", "receives from others"], names.map(load));
  return panel("Traffic", html("div", { class: "side-by-side" }, matrix, loads));
}

function timesPanel(times) {
  const all = total(times.map((time) => time[2]));
  const row = ([name, runs, spent]) => ({ cells: [name, grouped(runs), bar(spent / all, duration(spent))] });
  const rows = table(["operation", "#runs", "time"], times.map(row));
  return times.length > 0 && panel("Time in each kind of operation", remark("The verifier's own, over all ranks."), rows);
}

function stageView(found, position) {
  const stage = found.stages[position];
  const ran = found.stages[stage.ran];
  const reuse = ran !== stage && remark(`The same program as ${ran.name}, whose result it shares.`);
  if (!ran.detail) return [reuse, remark("Left out to keep this page small. The results file holds it.")];
  const { comparisons, operations, matrix, times } = ran.detail;
  const traffic = found.matrices[matrix];
  return [reuse, comparisonsPanel(comparisons), operationsPanel(operations), traffic && trafficPanel(traffic, found.ranks), timesPanel(times)];
}

function estimateView(estimate, { pipes, caveat }) {
  const { cycles, busy, waiting, hidden } = estimate;
  const used = range(pipes.length).filter((pipe) => busy.some((rank) => rank[pipe] > 0));
  const share = (spent, kind) => bar(spent / cycles, grouped(spent), kind);
  const rankRow = (rank, at) => ({ cells: [at, ...used.map((pipe) => share(rank[pipe])), share(waiting[at], "waiting")] });
  const pathRow = ([opcode, place, runs, spent]) => ({ cells: [opcode, place, grouped(runs), share(spent)] });
  const figures = [
    [duration(estimate.nanoseconds), `${grouped(cycles)} cycles${estimate.finishes ? "" : ", until it is stuck"}`],
    cycles > 0 && [`${Math.round((100 * estimate.latency) / cycles)}%`, "of the critical path is link latency"],
    hidden !== null && [`${Math.round(100 * hidden)}%`, "of communication is hidden behind compute"],
  ].filter(Boolean);
  return [
    html("h2", {}, "Estimate", html("small", {}, `for stage ${estimate.stage}; these are ${caveat}`)),
    html("div", { class: "figures" }, figures.map(([value, text]) => html("div", {}, html("strong", {}, value), text))),
    panel("Critical path", table(["operation", "source", "#runs", "cycles"], estimate.path.map(pathRow))),
    panel("Cycles on each pipe", table(["#rank", ...used.map((pipe) => pipes[pipe]), "idle in a wait"], busy.map(rankRow))),
  ];
}
