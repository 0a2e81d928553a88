// The page: the verdict, a list of cases, and one case at a time.

const VERDICTS = {
  refused: "refused",
  fail: "failed",
  unchecked: "unchecked",
  pass: "passed",
}; // from worst to best
const RANK_VERDICTS = { p: { kind: "pass" }, u: { kind: "unchecked", mark: "?" }, f: { kind: "fail", mark: "✕" } };

const verdictText = ({ verdict, sampled }) => (verdict === "pass" && sampled ? "pass (sampled)" : verdict);

function verdictGrid({ stages, ranks }, choose) {
  const stageNames = stages.map((stage) => stage.name);
  const cell = (stage, rank) => {
    const { kind, mark } = RANK_VERDICTS[stages[stage].ranks[rank]];
    return { kind, mark, tip: `${stageNames[stage]}, rank ${rank}: ${kind}`, click: () => choose(stage) };
  };
  const side = (count) => clamp(Math.floor(920 / count), 5, 24);
  if (stages.length <= 8) {
    return cellGrid({ rows: stageNames, columns: range(ranks).map(String), cell, width: side(ranks), height: 24 });
  }
  return cellGrid({
    rows: range(ranks).map((rank) => `rank ${rank}`),
    columns: stageNames,
    cell: (rank, stage) => cell(stage, rank),
    width: Math.max(14, side(stages.length)),
    height: clamp(Math.floor(256 / ranks), 4, 18),
  });
}

function stagesView(found) {
  const content = html("div", {});
  const factsOf = ({ verdict, schedules, idle }) => [verdict, schedules, idle && "changed nothing"].filter(Boolean).join(", ");
  const options = found.stages.map((stage) => html("option", {}, `${stage.name} (${factsOf(stage)})`));
  const menu = html("select", { "aria-label": "stage", change: () => show(menu.selectedIndex) }, options);
  const heading = html("h2", {}, "Stage", menu);
  const show = (position) => {
    menu.selectedIndex = position;
    content.replaceChildren(html("div", {}, stageView(found, position)));
  };
  show(Math.max(0, found.firstBad));
  const grid = verdictGrid(found, (position) => {
    show(position);
    heading.scrollIntoView({ behavior: "smooth" });
  });
  const key = legend([["pass", "pass"], ["fail", "fail"], ["unchecked", "unchecked"]]);
  const idle = found.stages.filter((stage) => stage.idle).map((stage) => stage.name);
  const idleRemark = idle.length > 0 && remark(`Changed nothing: ${idle.join(", ")}`);
  const skippedRemark = found.skippedStages && remark(`Stages ${found.skippedStages}`);
  return { grid: panel("Stages by ranks", grid, key, idleRemark, skippedRemark), details: [heading, content] };
}

function caseView(found, report) {
  const { stages } = found;
  const facts = [counted(found.ranks, "rank"), found.stageCount, found.schedules, `${found.seconds.toFixed(2)} s`].filter(Boolean);
  if (found.firstBad >= 0 && stages.length > 1) facts.push(`first bad stage: ${stages[found.firstBad].name}`);
  const { grid, details } = stages.length > 0 ? stagesView(found) : {};
  return html(
    "div",
    {},
    html("h2", {}, badge(found.verdict, verdictText(found)), found.name, html("small", {}, facts.join(" · "))),
    found.inputError && html("pre", { class: "panel finding error" }, found.inputError),
    noteList(found.notes),
    found.trigger && html("section", { class: "panel finding error" }, badge("error", "trigger"), html("strong", {}, found.trigger)),
    grid,
    findingsView(found),
    found.command && panel("To reproduce", html("pre", { class: "command" }, found.command)),
    coveragePanel(found),
    details,
    found.estimate && estimateView(found.estimate, report),
  );
}

function showReport(report) {
  const withVerdict = (verdict) => report.cases.filter((found) => found.verdict === verdict);
  const present = Object.keys(VERDICTS).filter((verdict) => withVerdict(verdict).length > 0);
  const tally = present.map((verdict) => `${withVerdict(verdict).length} ${VERDICTS[verdict]}`).join(", ");
  const cases = present.flatMap(withVerdict);

  const main = html("div", {});
  const linkTo = (found) => `#${encodeURIComponent(found.name)}`;
  const link = (found) =>
    html("a", { href: linkTo(found) }, html("i", { class: `swatch ${found.verdict}`, title: verdictText(found) }), found.name);
  const links = cases.map(link);
  const open = () => {
    const position = Math.max(0, cases.map(linkTo).indexOf(location.hash));
    links.forEach((each, at) => each.setAttribute("aria-current", at === position));
    main.replaceChildren(caseView(cases[position], report));
  };
  if (cases.length > 0) open();
  addEventListener("hashchange", open);

  const worst = present[0] ?? "pass";
  const sampled = withVerdict("pass").filter((found) => found.sampled).length;
  const summary = `${counted(cases.length, "case")}: ${tally}${sampled > 0 ? ` (${sampled} sampled)` : ""} in ${report.seconds.toFixed(2)} s`;
  const settings = () => table(["setting", "value"], report.settings.map((cells) => ({ cells })));
  document.getElementById("plain").replaceWith(
    arrowHeads(),
    html("header", { class: worst }, html("h1", {}, worst), html("span", {}, summary), html("small", {}, "flowverify-dist")),
    html("main", {}, cases.length > 1 && html("nav", {}, links), main, html("footer", {}, noteList(report.notes), foldout("Settings and versions", false, settings))),
  );
}

showReport(JSON.parse(document.getElementById("data").textContent));
