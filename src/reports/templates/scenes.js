// The shots in their scenes, and the moving, adding and removing of boundaries.
const tiles = [...document.querySelectorAll(".tile")];
const starts = new Set(firstShots);
let saved = [...starts].join();

const ordered = () => [...starts].sort((one, other) => one - other);
const tint = (scene) => `--tint: hsl(${((scene + 1) * 137) % 360} 45% 55%)`;

function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function clock(time_s) {
  const parts = [time_s / 3600, (time_s / 60) % 60, time_s % 60].map(Math.floor).slice(time_s < 3600 ? 1 : 0);
  return parts.map((part, place) => (place ? String(part).padStart(2, "0") : part)).join(":");
}

// Each scene's first shot, and the shot after its last.
const scenes = () => ordered().map((first, scene, all) => [first, all[scene + 1] ?? tiles.length]);

// `from` or `to` may be null. The focus goes to the control with this id, since drawing makes them anew.
function moveBoundary(from, to, focus) {
  starts.delete(from);
  if (to !== null) starts.add(to);
  draw();
  const control = document.getElementById(focus);
  (control.disabled ? document.getElementById(`join-${to}`) : control).focus();
}

function controls(first) {
  const mover = (name, step, text) =>
    make("button", {
      id: `${name}-${first}`,
      textContent: text,
      title: `Start this scene one shot ${name}`,
      ariaLabel: `Start this scene one shot ${name}`,
      disabled: starts.has(first + step) || first + step === tiles.length,
      onclick: () => moveBoundary(first, first + step, `${name}-${first + step}`),
    });
  const join = () => moveBoundary(first, null, `split-${first}`);
  const joiner = make("button", { id: `join-${first}`, onclick: join }, "Join to previous");
  return first ? [mover("earlier", -1, "←"), mover("later", 1, "→"), joiner] : [];
}

function section([first, end], scene) {
  const times = make("span", { className: "dim" }, ` ${clock(edges_s[first])} to ${clock(edges_s[end])}`);
  const heading = make("button", { className: "heading", onclick: () => goTo(first) }, `Scene ${scene + 1}`, times);
  const shots = make("div", { className: "shots" }, ...tiles.slice(first, end));
  return make("section", { style: tint(scene) }, make("h2", {}, heading, ...controls(first)), shots);
}

function bar([first, end], scene) {
  const width = (100 * (edges_s[end] - edges_s[first])) / edges_s.at(-1);
  const title = `${editable ? "Scene" : "Shot"} ${scene + 1}, ${clock(edges_s[first])}`;
  return make("button", { title, tabIndex: -1, style: `width: ${width}%; ${tint(scene)}`, onclick: () => goTo(first, true) });
}

function draw() {
  document.getElementById("timeline").replaceChildren(...scenes().map(bar), playhead);
  if (!editable) return;
  document.querySelector("main").replaceChildren(...scenes().map(section));
  document.getElementById("count").textContent = ` · ${starts.size} scenes${ordered().join() === saved ? "" : ", not saved"}`;
}

function mark(shot, time_s) {
  playhead.style.left = `${(100 * time_s) / edges_s.at(-1)}%`;
  document.querySelector("[aria-current]")?.removeAttribute("aria-current");
  tiles[shot].querySelector(".shot").setAttribute("aria-current", "true");
}

function goTo(shot, scroll = false) {
  seek(edges_s[shot], tiles[shot].querySelector("img").src);
  mark(shot, edges_s[shot]);
  if (scroll) tiles[shot].scrollIntoView({ block: "center" });
}

function save() {
  const rows = scenes().map(([first, end], scene) => [csvVideo, scene + 1, edges_s[first], edges_s[end]].join());
  const table = new Blob([["video,scene,start_s,end_s", ...rows, ""].join("\r\n")], { type: "text/csv" });
  make("a", { href: URL.createObjectURL(table), download: csvName }).click();
  saved = ordered().join();
  draw();
}

const playhead = make("div", { id: "playhead" });
tiles.forEach((tile, shot) => {
  tile.querySelector(".shot").onclick = () => goTo(shot);
  tile.querySelector(".split")?.addEventListener("click", () => moveBoundary(null, shot, `join-${shot}`));
});
player.addEventListener("timeupdate", () => {
  const shot = edges_s.findLastIndex((edge_s) => edge_s <= shownTime());
  if (!player.hidden) mark(Math.min(Math.max(shot, 0), tiles.length - 1), shownTime());
});
document.getElementById("save")?.addEventListener("click", save);
addEventListener("beforeunload", (event) => ordered().join() === saved || event.preventDefault());
draw();
latest.picture = tiles[0].querySelector("img").src;
showStill();
