// The list of rows. Only the lines in view are in the document, so it may have any length.
const LINE_PX = 56;
const SPARE_LINES = 10;
const firstName = (row) => row.template ?? nameOf(row.a);
const folded = (text) => text.normalize("NFKC").toLowerCase();
const ORDERS = {
  groups: (one, other) => (groupOf(one) ?? groups.length) - (groupOf(other) ?? groups.length),
  surest: (one, other) => other.score - one.score,
  weakest: (one, other) => one.score - other.score,
  name: (one, other) => firstName(one).localeCompare(firstName(other), undefined, { numeric: true }),
};
let listed = []; // the rows that pass the search and the filter, in order
let lines = []; // those, and a heading before each group's

function chooseRows() {
  const words = folded($("#search").value).split(/\s+/).filter(Boolean);
  const textOf = (row) => folded([row.template, ...filesOf(row).map((number) => files[number].video)].join("\n"));
  const isFound = (row) => !words.length || words.every((word) => textOf(row).includes(word));
  const isWanted = (row) => ["all", row.kind, row.decision ?? "undecided"].includes($("#filter").value);
  listed = rows.filter((row) => isWanted(row) && isFound(row)).sort(ORDERS[$("#sort").value]);
  lines = listed.flatMap((row, place) => {
    const group = $("#sort").value === "groups" ? groupOf(row) : undefined;
    const opensGroup = group !== undefined && (place === 0 || groupOf(listed[place - 1]) !== group);
    return opensGroup ? [{ row, group }, { row }] : [{ row }];
  });
  $("#list > div").style.height = `${lines.length * LINE_PX}px`;
}

function lineElement({ row, group }, place) {
  const isHeading = group !== undefined;
  const cells = isHeading
    ? [`Group ${group + 1}`, `${groups[group].files.length} files`, `keep ${nameOf(groups[group].keep)}`, ""]
    : [firstName(row), row.score.toFixed(2), nameOf(row.b), row.decision ?? row.kind];
  return element(
    "button",
    {
      className: isHeading ? "group" : (row.decision ?? ""),
      ariaCurrent: !isHeading && row === current ? "true" : null,
      style: `top: ${place * LINE_PX}px; height: ${LINE_PX}px`,
      tabIndex: -1, // j and k move through the list
      onclick: () => show(row),
    },
    ...cells.map((text, column) => element(column % 2 ? "span" : "bdi", { className: column === 3 ? "dim" : "" }, text)),
  );
}

function drawList() {
  const first = Math.max(Math.floor($("#list").scrollTop / LINE_PX) - SPARE_LINES, 0);
  const count = Math.ceil($("#list").clientHeight / LINE_PX) + 2 * SPARE_LINES;
  $("#list > div").replaceChildren(...lines.slice(first, first + count).map((line, offset) => lineElement(line, first + offset)));
}

function scrollToRow(row) {
  const list = $("#list");
  const first = lines.findIndex((line) => line.row === row);
  const last = lines.findLastIndex((line) => line.row === row);
  list.scrollTop = Math.min(Math.max(list.scrollTop, (last + 1) * LINE_PX - list.clientHeight), first * LINE_PX);
}

function drawCount() {
  const done = `${rows.filter((row) => row.decision).length} of ${rows.length} reviewed`;
  const narrowed = listed.length < rows.length ? `; ${listed.length} shown` : "";
  $("#count").textContent = rows.length ? done + narrowed : "Nothing to review.";
}
