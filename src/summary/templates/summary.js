const $ = (id) => document.getElementById(id);
const GESTURE_MS = 350; // one turn of the wheel sends many events
for (const each of levels) {
  each.map = new Uint16Array(Uint8Array.from(atob(each.map), (letter) => letter.charCodeAt(0)).buffer);
}
let level = 0;
let current = null;
const buttons = () => [...$("keyframes").children];

function keyframeAt(x, y) {
  const box = $("tapestry").getBoundingClientRect();
  const { map, columns } = levels[level];
  const place = (share, count) => Math.min(Math.max(Math.floor(share * count), 0), count - 1);
  const row = place((y - box.top) / box.height, map.length / columns);
  return map[row * columns + place((x - box.left) / box.width, columns)];
}

function buttonNearest(keyframe) {
  const distance = (button) => Math.abs(button.value - keyframe);
  return buttons().reduce((best, each) => (distance(each) < distance(best) ? each : best));
}

function markCurrent() {
  for (const button of buttons()) button.ariaCurrent = Number(button.value) === current ? "true" : null;
}

function play(keyframe) {
  current = keyframe;
  markCurrent();
  seek(keyframes[keyframe].time_s, keyframes[keyframe].still);
  if (!player.hidden) player.play().catch(() => {});
}

function buttonFor([keyframe, left, top, right, bottom]) {
  const { width, height } = levels[level];
  const { label } = keyframes[keyframe];
  const button = Object.assign(document.createElement("button"), { className: "keyframe", value: keyframe });
  const shares = { left: left / width, top: top / height, width: (right - left) / width, height: (bottom - top) / height };
  for (const [side, share] of Object.entries(shares)) button.style[side] = `${100 * share}%`;
  button.append(Object.assign(document.createElement("span"), { textContent: label }));
  button.ariaLabel = `Play from ${label}`;
  button.onclick = () => play(keyframe);
  return button;
}

function draw() {
  const { picture, width, height, cells } = levels[level];
  $("tapestry").src = picture;
  $("tapestry").style.aspectRatio = `${width} / ${height}`;
  $("sheet").style.maxWidth = `${width}px`;
  $("keyframes").replaceChildren(...cells.map(buttonFor));
  markCurrent();
  $("level").textContent = `Level ${level + 1} of ${levels.length}: ${cells.length} of ${keyframes.length} keyframes`;
}

function zoom(step, anchor = null) {
  const focused = buttons().find((button) => button === document.activeElement);
  level = Math.min(Math.max(level + step, 0), levels.length - 1);
  draw();
  const button = buttonNearest(anchor ?? focused?.value ?? current ?? 0);
  button.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (focused) button.focus();
}

// Left and right go through time. Up and down go to the nearest keyframe of the next row.
function neighbour(button, key) {
  if (key === "ArrowLeft") return button.previousElementSibling;
  if (key === "ArrowRight") return button.nextElementSibling;
  const direction = key === "ArrowDown" ? 1 : -1;
  const middle = (each) => each.offsetLeft + each.offsetWidth / 2;
  const down = (each) => direction * (each.offsetTop - button.offsetTop);
  const across = (each) => Math.abs(middle(each) - middle(button));
  const beyond = buttons().filter((each) => down(each) > 0);
  return beyond.sort((one, other) => down(one) - down(other) || across(one) - across(other))[0];
}

let lastWheel = -Infinity;
$("tapestry").addEventListener("wheel", (event) => {
  const mustScroll = $("view").scrollHeight > $("view").clientHeight && !event.ctrlKey;
  if (mustScroll || Math.abs(event.deltaY) <= Math.abs(event.deltaX)) return;
  event.preventDefault();
  if (event.timeStamp - lastWheel < GESTURE_MS) return;
  lastWheel = event.timeStamp;
  zoom(event.deltaY < 0 ? 1 : -1, keyframeAt(event.clientX, event.clientY));
});
$("tapestry").onclick = (event) => play(keyframeAt(event.clientX, event.clientY));
$("in").onclick = () => zoom(1);
$("out").onclick = () => zoom(-1);
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { "+": 1, "=": 1, "-": -1 }[event.key];
  if (step) zoom(step);
  if (!event.key.startsWith("Arrow") || event.target === player) return;
  event.preventDefault();
  (buttons().includes(event.target) ? neighbour(event.target, event.key) : buttonNearest(current ?? 0))?.focus();
});
draw();
