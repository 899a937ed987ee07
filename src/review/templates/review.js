const LISTED = 200; // rows around the current one; a library may have many thousands
const $ = (selector) => document.querySelector(selector);
let position = Math.max(items.findIndex((item) => !item.decision), 0);
let range = 0;
let saving = Promise.resolve();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const clock = (time_s) => `${Math.floor(time_s / 60)}:${(time_s % 60).toFixed(1).padStart(4, "0")}`;
const sides = () => ["a", "b"].filter((side) => "media" in items[position][side]);
const span = (segment, side) => [segment[`${side}_start_s`], segment[`${side}_end_s`]];
const video = (side) => $(`#${side} video`);
const timelines = { a: timelineOf(video("a")), b: timelineOf(video("b")) };

function drawList() {
  const first = Math.max(position - LISTED / 2, 0);
  const rows = items.slice(first, first + LISTED).map((item, offset) =>
    element(
      "button",
      { className: item.decision ?? "", ariaCurrent: first + offset === position ? "true" : null, onclick: () => show(first + offset) },
      element("bdi", {}, item.a.name),
      element("span", {}, item.score.toFixed(2)),
      element("bdi", {}, item.b.name),
      element("span", { className: "dim" }, item.decision ?? item.kind),
    ),
  );
  $("#list").replaceChildren(...rows);
  $("#list [aria-current]")?.scrollIntoView({ block: "nearest" });
  const done = items.filter((item) => item.decision).length;
  $("#count").textContent = items.length ? `${done} of ${items.length} reviewed` : "Nothing to review.";
}

function show(next) {
  position = Math.min(Math.max(next, 0), items.length - 1);
  const item = items[position];
  $("#heading").textContent = `${item.kind}, score ${item.score.toFixed(2)}${item.decision ? `: ${item.decision}` : ""}`;
  $("#a img").hidden = item.kind !== "template";
  $("#a video").hidden = $("#a .track").hidden = item.kind === "template";
  if (item.kind === "template") $("#a img").src = pictures.get(item.a.name);
  for (const side of ["a", "b"]) {
    Object.assign($(`#${side} figcaption`), { textContent: item[side].name, title: item[side].path ?? "" });
    video(side).pause();
  }
  for (const side of sides()) video(side).src = `media/${item[side].media}`;
  showRange(0);
  drawList();
}

function showRange(number) {
  const item = items[position];
  range = number % item.segments.length;
  for (const side of sides()) {
    const bars = item.segments.map((segment, n) => {
      const [start, end] = span(segment, side).map((time_s) => (100 * time_s) / item[side].duration_s);
      return element("div", { className: n === range ? "current" : "", style: `left: ${start}%; width: ${end - start}%` });
    });
    $(`#${side} .track`).replaceChildren(...bars);
    if (video(side).readyState) cue(side);
  }
  const buttons = item.segments.map((segment, n) =>
    element(
      "button",
      { ariaCurrent: n === range ? "true" : null, onclick: () => showRange(n) },
      sides().map((side) => span(segment, side).map(clock).join(" to ")).join("  ↔  "),
    ),
  );
  $("#ranges").replaceChildren(...buttons);
}

// Both sides start together, a little inside the range, and the second keeps the first one's pace.
function cue(side) {
  const segment = items[position].segments[range];
  const length = (of) => span(segment, of)[1] - span(segment, of)[0];
  const pace = length(side) / length(sides()[0]);
  video(side).playbackRate = Math.min(Math.max(pace, 0.25), 4);
  timelines[side].seek(span(segment, side)[0] + Math.min(0.5 * pace, length(side) / 2));
}

for (const side of ["a", "b"]) {
  const player = video(side);
  // A format that the browser cannot show gets a small copy, which the server makes.
  const fallBack = () => {
    if (player.src.includes("/media/")) player.src = player.src.replace("/media/", "/preview/");
    else $("#fault").textContent = "A video cannot be read. If it has moved, index the library again.";
  };
  player.addEventListener("error", fallBack);
  player.addEventListener("loadedmetadata", () => {
    if (!player.videoWidth) fallBack();
    else if (sides().includes(side)) cue(side);
  });
}

// Decisions are saved in the order made. One that fails is taken back, and shown again.
function decide(decision) {
  const number = position;
  const earlier = items[number].decision;
  items[number].decision = decision;
  show(decision ? number + 1 : number);
  saving = saving.then(async () => {
    try {
      const response = await fetch(`decisions/${number}`, { method: "PUT", body: decision ?? "" });
      if (!response.ok) throw new Error(await response.text());
      $("#fault").textContent = "";
    } catch (error) {
      items[number].decision = earlier;
      show(number);
      $("#fault").textContent = `Not saved: ${error.message}`;
    }
  });
}

function undo() {
  if (!items[position].decision && items[position - 1]?.decision) position -= 1;
  decide(null);
}

function playBoth() {
  const start = sides().some((side) => video(side).paused);
  for (const side of sides()) start ? video(side).play().catch(() => {}) : video(side).pause();
}

const actions = {
  a: () => decide("accepted"),
  r: () => decide("rejected"),
  u: undo,
  p: playBoth,
  n: () => showRange(range + 1),
  j: () => show(position + 1),
  k: () => show(position - 1),
};
Object.assign(actions, { arrowdown: actions.j, arrowup: actions.k });

if (items.length) {
  addEventListener("keydown", (event) => {
    const action = actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat || action === actions.j || action === actions.k) action();
  });
  for (const button of document.querySelectorAll("[data-key]")) button.onclick = actions[button.dataset.key];
  show(position);
} else {
  drawList();
}
