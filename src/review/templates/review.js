// The row that is shown, its ranges, and the decisions.
const INSIDE_S = 0.2; // a range's ends are known to about this, so it opens this far in
const MOST_DRIFT_S = 0.15;
const players = { a: new Player("a"), b: new Player("b") };
const templatePictures = new Map(pictures);
const steps = []; // each decision of this visit: its row, and what that had before
let current;
let range = 0;
let playing; // while both play: the timer that keeps them in step
let saving = Promise.resolve();

const span = (segment, side) => (side === "a" ? segment.slice(0, 2) : segment.slice(2));
const length = (segment, side) => span(segment, side)[1] - span(segment, side)[0];
const pace = (row, segment, side) => length(segment, side) / length(segment, sidesOf(row)[0]);

// The time on one side that lies this far into the range, by the first side's clock.
const timeAt = (row, segment, side, into_s) => span(segment, side)[0] + into_s * pace(row, segment, side);
const inside = (row, segment) => Math.min(INSIDE_S, length(segment, sidesOf(row)[0]) / 2);
const opening = (row, segment, side) => timeAt(row, segment, side, inside(row, segment));

function show(row) {
  current = row;
  stopPlaying();
  $("main").hidden = !row;
  if (row) {
    const sound = row.sound ? `, ${row.sound} sound` : "";
    $("#heading").textContent = `${row.kind}, score ${row.score.toFixed(2)}${sound}${row.decision ? `: ${row.decision}` : ""}`;
    if (row.template) players.a.showPicture(row.template, templatePictures.get(row.template));
    for (const side of sidesOf(row)) players[side].open(row[side]);
    showRange(0);
    drawFiles(row);
    scrollToRow(row);
    fetchStills(neighbour(1));
  }
  drawList();
  drawCount();
}

const neighbour = (step) => listed[listed.indexOf(current) + step] ?? current;

function fetchStills(row) {
  for (const side of sidesOf(row)) request(stillAddress(row[side], opening(row, row.segments[0], side)));
}

function showRange(number) {
  const row = current;
  stopPlaying();
  range = number % row.segments.length;
  for (const side of sidesOf(row)) {
    const shared = row.segments.map((segment) => ["shared", ...span(segment, side)]);
    const own = (row.only?.[side] ?? []).map((times_s) => ["own", ...times_s]);
    players[side].drawTrack([...own, ...shared, ["current", ...span(row.segments[range], side)]]);
    players[side].seek(opening(row, row.segments[range], side));
  }
  const buttons = row.segments.map((segment, place) =>
    element(
      "button",
      { ariaCurrent: place === range ? "true" : null, onclick: () => showRange(place) },
      sidesOf(row).map((side) => span(segment, side).map(clock).join(" to ")).join("  ↔  "),
    ),
  );
  $("#ranges").replaceChildren(...buttons);
}

// From where the first side stands in the range, or else from its start, to its end.
function playBoth() {
  if (playing) return stopPlaying();
  const [row, segment, sides] = [current, current.segments[range], sidesOf(current)];
  const leader = players[sides[0]].video;
  const into = () => leader.currentTime - span(segment, sides[0])[0];
  const last_s = length(segment, sides[0]) - inside(row, segment);
  const placeAll = (into_s) => sides.forEach((side) => players[side].seek(timeAt(row, segment, side, into_s)));
  placeAll(leader.readyState && into() > 0 && into() < last_s ? into() : inside(row, segment));
  playing = setInterval(() => {
    const videos = sides.map((side) => players[side].video);
    if (videos.some((video) => video.seeking || video.readyState < video.HAVE_CURRENT_DATA)) {
      return videos.forEach((video) => video.pause());
    }
    if (into() >= last_s || leader.ended) {
      stopPlaying();
      return placeAll(last_s);
    }
    sides.forEach((side, place) => {
      const [video, due_s] = [videos[place], timeAt(row, segment, side, into())];
      video.playbackRate = Math.min(Math.max(pace(row, segment, side), 1 / 16), 16);
      if (Math.abs(video.currentTime - due_s) > MOST_DRIFT_S * video.playbackRate) players[side].seek(due_s);
      else if (video.paused && !video.ended) video.play().catch(() => {});
    });
  }, 30);
}

function stopPlaying() {
  clearInterval(playing);
  playing = undefined;
  for (const player of Object.values(players)) player.video.pause();
}

// Decisions are saved in the order made. One that fails is taken back, and its row is shown again.
function save(row, decision, onFailure) {
  if (!("saved" in row)) row.saved = row.decision;
  row.decision = decision;
  saving = saving.then(async () => {
    const cause = await request(`decisions/${rows.indexOf(row)}`, { method: "PUT", body: decision ?? "" });
    $("#fault").textContent = cause ? `Not saved: ${cause}` : "";
    if (!cause) return void (row.saved = decision);
    row.decision = row.saved;
    onFailure();
    show(row);
  });
}

function decide(decision) {
  const step = { row: current, earlier: current.decision };
  steps.push(step);
  save(current, decision, () => steps.includes(step) && steps.splice(steps.indexOf(step), 1));
  show(neighbour(1));
}

// The latest decision of this visit or, if there is none, that of the row that is shown.
function undo() {
  const step = steps.pop() ?? { row: current, earlier: null };
  if (!step.row || step.row.decision === step.earlier) return;
  save(step.row, step.earlier, () => steps.push(step));
  show(step.row);
}

const actions = {
  a: () => decide("accepted"),
  r: () => decide("rejected"),
  u: undo,
  p: playBoth,
  n: () => showRange(range + 1),
  j: () => show(neighbour(1)),
  k: () => show(neighbour(-1)),
  home: () => show(listed[0]),
  end: () => show(listed.at(-1)),
};
Object.assign(actions, { arrowdown: actions.j, arrowup: actions.k });
const mayRepeat = new Set([actions.j, actions.k, actions.n]); // a repeat of any other would act on a row unseen

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target.matches("input"))) event.target.blur();
    return;
  }
  const action = event.key === "/" ? () => $("#search").select() : current && actions[event.key.toLowerCase()];
  if (action || (event.repeat && event.key === "Enter")) event.preventDefault();
  if (action && (!event.repeat || mayRepeat.has(action))) action();
});
for (const button of document.querySelectorAll("[data-key]")) {
  const action = actions[button.dataset.key];
  button.onclick = (event) => (event.detail < 2 || mayRepeat.has(action)) && action();
}
for (const control of document.querySelectorAll("aside input, aside select")) {
  control.oninput = () => {
    chooseRows();
    show(control.id !== "sort" && listed.includes(current) ? current : listed[0]);
  };
}
$("#list").onscroll = onresize = drawList;

chooseRows();
show(listed.find((row) => !row.decision) ?? listed[0]);
