// The drawings: grids of cells, agents as lanes, and the map of a tensor's error.

const CHARACTER_WIDTH = 6.7; // of the 11 px monospace font in drawings

const drawing = (width, height, ...content) =>
  svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img" }, content);

// A grid has thousands of cells, so each gets its tooltip only when the pointer reaches it.
function showTip({ target }) {
  if (target.tip && !target.firstChild) target.append(svg("title", {}, target.tip));
}
addEventListener("mouseover", showTip);
const tipped = (element, tip) => Object.assign(element, { tip });

// `cell(row, column)` gives {kind, tip} and perhaps {opacity, mark, click}.
function cellGrid({ rows, columns, cell, width, height }) {
  const longest = (labels) => largest(labels.map((label) => clipped(label, 30).length)) * CHARACTER_WIDTH;
  const slanted = longest(columns) > 3 * CHARACTER_WIDTH;
  const left = longest(rows) + 10;
  const top = slanted ? longest(columns) * 0.72 + 14 : 20;
  const everyRow = Math.ceil(13 / height);
  const everyColumn = Math.ceil((slanted ? 14 : longest(columns) + 6) / width);
  const gap = Math.min(width, height) > 12 ? 2 : 1;

  const rowLabel = (label, row) =>
    row % everyRow === 0 &&
    svg("text", { x: left - 8, y: top + (row + 0.5) * height + 3, "text-anchor": "end" }, clipped(label, 30));
  const columnLabel = (label, column) => {
    const transform = `translate(${left + (column + 0.5) * width} ${top - 6}) rotate(${slanted ? -45 : 0})`;
    const anchor = slanted ? "start" : "middle";
    return column % everyColumn === 0 && svg("text", { transform, "text-anchor": anchor }, clipped(label, 30));
  };
  const box = (row, column) => {
    const { kind, tip, opacity = false, mark, click = false } = cell(row, column);
    const [x, y] = [left + column * width, top + row * height];
    const shape = { x, y, width: width - gap, height: height - gap, rx: gap, "fill-opacity": opacity };
    const centre = { class: "mark", x: x + (width - gap) / 2, y: y + height / 2 + 3 };
    return [
      tipped(svg("rect", { ...shape, class: `cell ${kind}`, click }), tip),
      mark && height >= 14 && svg("text", centre, mark),
    ];
  };
  const boxes = rows.map((_, row) => columns.map((_, column) => box(row, column)));
  const right = left + columns.length * width + (slanted ? top : 8);
  return scrolling(drawing(right, top + rows.length * height, rows.map(rowLabel), columns.map(columnLabel), boxes));
}

const LINKS = {
  order: "order on one rank, or data handed on",
  signal: "signal releases wait",
  missing: "the order that is missing",
  blocked: "signal that the wait needs, and never gets",
};

const inSameLane = (a, b) => a.rank === b.rank && a.agent === b.agent;

// Each agent of each rank has a lane. A rank's main agent has no name, and so comes before its others.
function lanesOf(steps) {
  const lanes = steps.filter((step, index) => steps.findIndex((other) => inSameLane(other, step)) === index);
  return lanes.sort((a, b) => a.rank - b.rank || a.agent.localeCompare(b.agent, "en", { numeric: true }));
}

// Each step goes below the one before it in its lane, and below what it depends on.
function stepRows({ steps, edges }) {
  const above = steps.map((step, index) => {
    const inLane = steps.findLastIndex((other, position) => position < index && inSameLane(other, step));
    const causes = edges.filter(({ to, link }) => to === index && (link === "order" || link === "signal"));
    return [inLane, ...causes.map((edge) => edge.from)].filter((position) => position >= 0);
  });
  const rows = [];
  const place = (index) => {
    if (rows[index] === undefined) {
      rows[index] = -1; // so that a cycle ends here
      rows[index] = Math.max(-1, ...above[index].map(place)) + 1;
    }
    return rows[index];
  };
  return steps.map((_, index) => place(index));
}

// Arrows leave below the middle of a card and arrive above it, so that two between the same cards stay apart.
// One that skips a lane goes between the rows of cards.
function arrowPath(from, to, { width, height }, link) {
  const [y1, y2] = [from.y + height * 0.68, to.y + height * 0.32];
  if (Math.abs(from.lane - to.lane) > 1) {
    return `M${from.x + width * 0.8} ${from.y + height} v12 H${to.x - 24} V${y2} H${to.x - 2}`;
  }
  if (from.lane !== to.lane) {
    const [x1, x2] = from.x < to.x ? [from.x + width, to.x - 2] : [from.x, to.x + width + 2];
    return `M${x1} ${y1} C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}`;
  }
  if (link === "order" && to.previous === from) return `M${from.x + width / 2} ${from.y + height} V${to.y - 2}`;
  const bulge = from.x - (link === "order" ? 22 : 38);
  return `M${from.x} ${y1} C${bulge} ${y1} ${bulge} ${y2} ${to.x - 2} ${y2}`;
}

const withoutFolders = (place) => place.split("/").pop();

// The lane names the agent, so a card gives only the other indices.
function stepDetails({ place, context, agent, calls }) {
  const indices = context.split(", ").filter((index) => !agent.split(", ").includes(index));
  const where = [withoutFolders(place), indices.join(", ")].filter(Boolean).join("  ");
  return [where, calls && `called from ${calls.split(", ").map(withoutFolders).join(", ")}`].filter(Boolean);
}

const lettersIn = (width) => Math.floor((width - 18) / CHARACTER_WIDTH);

// Breaks text at its spaces. A word that is too long loses its middle, so that a line's number stays whole.
function wrapped(text, most) {
  const END = 14;
  const fitted = (word) => {
    const characters = [...word];
    return characters.length > most ? `${characters.slice(0, most - END - 1).join("")}…${characters.slice(-END).join("")}` : word;
  };
  const lines = [];
  for (const word of text.split(" ").map(fitted)) {
    if (lines.length > 0 && lines.at(-1).length + 1 + word.length <= most) lines.push(`${lines.pop()} ${word}`);
    else if (word) lines.push(word);
  }
  return lines;
}

const CARD_LINE = 16;

function cardLines(step, width) {
  const lines = (text, kind) => wrapped(text, lettersIn(width)).map((line) => ({ line, kind }));
  return [...lines(step.label, "label"), ...stepDetails(step).flatMap((text) => lines(text, false))];
}

function stepCard(step, { x, y }, { width, height }) {
  return svg(
    "g",
    { class: step.atFault ? "step at-fault" : "step" },
    svg("title", {}, [step.label, step.place, step.context, step.calls && `called from ${step.calls}`].filter(Boolean).join("\n")),
    svg("rect", { x, y, width, height, rx: 6 }),
    cardLines(step, width).map(({ line, kind }, at) => svg("text", { x: x + 10, y: y + 18 + at * CARD_LINE, class: kind }, line)),
  );
}

function arrowHeads() {
  const shape = { viewBox: "0 0 10 10", refX: 9, refY: 5, markerWidth: 9, markerHeight: 9, orient: "auto" };
  const head = (link) =>
    svg("marker", { ...shape, id: `head-${link}`, markerUnits: "userSpaceOnUse" },
      svg("path", { d: "M0 0 L10 5 L0 10 z", class: `head ${link}` }));
  return svg("svg", { width: 0, height: 0, class: "definitions" }, svg("defs", {}, Object.keys(LINKS).map(head)));
}

function lanesPicture(diagram) {
  const { steps, edges } = diagram;
  const lanes = lanesOf(steps);
  const letters = largest(steps.map((step) => largest([step.label, ...stepDetails(step), step.agent].map((text) => text.length))));
  const width = Math.min(letters * CHARACTER_WIDTH + 22, clamp(900 / lanes.length, 230, 400));
  const card = { width, height: 12 + CARD_LINE * largest(steps.map((step) => cardLines(step, width).length)) };
  const [margin, top] = [36, lanes.some(({ agent }) => agent) ? 48 : 34];
  const pitch = { x: card.width + (lanes.length > 2 ? 52 : 110), y: card.height + 22 };
  const rows = stepRows(diagram);
  const laneX = (position) => margin + position * pitch.x;
  const places = steps.map((step, index) => {
    const lane = lanes.findIndex((other) => inSameLane(other, step));
    return { lane, x: laneX(lane), y: top + rows[index] * pitch.y };
  });
  for (const place of places) place.previous = places.findLast((other) => other.x === place.x && other.y < place.y);
  const height = top + (largest(rows) + 1) * pitch.y - 4;

  const lane = ({ rank, agent }, position) => {
    const centre = laneX(position) + card.width / 2;
    return [
      svg("rect", { class: "lane", x: laneX(position) - 8, y: 0, width: card.width + 16, height, rx: 8 }),
      svg("text", { class: "lane-name", x: centre, y: 21 }, `rank ${rank}`),
      agent && svg("text", { class: "lane-agent", x: centre, y: 37 }, clipped(agent, lettersIn(card.width))),
    ];
  };
  const arrow = ({ from, to, link }) =>
    svg("path", { class: `arrow ${link}`, d: arrowPath(places[from], places[to], card, link), "marker-end": `url(#head-${link})` },
      svg("title", {}, LINKS[link]));
  const cards = steps.map((step, index) => stepCard(step, places[index], card));
  const used = Object.entries(LINKS).filter(([link]) => edges.some((edge) => edge.link === link));
  return html(
    "figure",
    {},
    scrolling(drawing(laneX(lanes.length - 1) + card.width + 10, height, lanes.map(lane), edges.map(arrow), cards)),
    legend(used.map(([link, text]) => [`line ${link}`, text])),
  );
}

const ERROR_LEVELS = ["exact", "within tolerance", "up to 10× tolerance", "10–100×", "100–1000×", "over 1000×", "NaN or infinite"];

function errorMapPicture({ tensor, rank, shape, rows, columns, cells }) {
  const size = { rows: shape.slice(0, -1).reduce((a, b) => a * b, 1), columns: shape.at(-1) ?? 1 };
  const [left, top] = [56, 22];
  const cell = { width: Math.min(40, 640 / columns), height: clamp(240 / rows, 4, 26) };
  const edge = (axis, position) => Math.ceil((position * size[axis]) / { rows, columns }[axis]);
  const span = (axis, first, last) => `${edge(axis, first)}:${edge(axis, last + 1)}`;

  const wrong = range(cells.length).filter((index) => cells[index] > "1");
  const bounds = (positions) => [positions.reduce((a, b) => Math.min(a, b)), largest(positions)];
  const extent = wrong.length > 0 && {
    rows: bounds(wrong.map((index) => Math.floor(index / columns))),
    columns: bounds(wrong.map((index) => index % columns)),
  };
  const box = (row, column, height, width) => ({
    x: left + column * cell.width,
    y: top + row * cell.height,
    width: width * cell.width,
    height: height * cell.height,
  });
  const square = (level, index) => {
    const [row, column] = [Math.floor(index / columns), index % columns];
    const tip = `[${span("rows", row, row)}, ${span("columns", column, column)}]: ${ERROR_LEVELS[level]}`;
    return tipped(svg("rect", { ...box(row, column, 1, 1), class: `block level${level}` }), tip);
  };
  const outline = ({ rows: [top, bottom], columns: [left, right] }) => {
    const { x, y, width, height } = box(top, left, bottom - top + 1, right - left + 1);
    return svg("rect", { x: x - 3, y: y - 3, width: width + 6, height: height + 6, rx: 3, class: "outline" });
  };
  const ticks = (count, most) => range(count).filter((position) => position % Math.ceil(count / most) === 0);
  const picture = drawing(
    left + columns * cell.width + 30,
    top + rows * cell.height + 6,
    [...cells].map(square),
    svg("rect", { ...box(0, 0, rows, columns), class: "frame" }),
    extent && outline(extent),
    ticks(columns, 8).map((at) => svg("text", { x: left + at * cell.width, y: top - 7 }, edge("columns", at))),
    ticks(rows, 8).map((at) => svg("text", { x: left - 8, y: top + at * cell.height + 11, "text-anchor": "end" }, edge("rows", at))),
  );
  const caption = [
    html("code", {}, `${tensor}[${shape.join(", ")}]`),
    ` on rank ${rank}`,
    shape.length > 2 && `, folded into ${counted(size.rows, "row")}`,
    extent && `. Every wrong element lies in rows ${span("rows", ...extent.rows)}, columns ${span("columns", ...extent.columns)}.`,
  ];
  const levels = ERROR_LEVELS.map((text, level) => [`level${level}`, text]).filter((_, level) => cells.includes(level));
  return html("figure", {}, html("figcaption", {}, caption), scrolling(picture), legend(levels));
}
