// One side of a row. The server sends only video whose clock is ours, so times need no converting.
const NUDGE_S = 0.002; // so that rounding never lands on the frame before
const RETRY_MS = 3000;

class Player {
  constructor(side) {
    const part = (selector) => $(`#${side} ${selector}`);
    Object.assign(this, { video: part("video"), still: part("img"), state: part(".state"), track: part(".track") });
    Object.assign(this, { caption: part("figcaption"), fault: part(".fault") });
    this.playhead = element("i", { className: "playhead" });
    this.video.onloadedmetadata = () => this.video.videoWidth || this.fallBack();
    // After an earlier seek, a browser may still paint the first frame.
    this.video.onloadeddata = () => {
      this.isLoaded = true;
      this.seek(this.wanted_s);
    };
    this.video.onemptied = () => (this.isLoaded = false);
    this.video.onerror = () => this.fallBack();
    this.video.onseeked = () => this.reveal();
    this.video.ontimeupdate = () => this.video.readyState && this.drawPlayhead(this.video.currentTime);
    this.still.onload = () => (this.still.hidden = !this.isWaiting);
    this.track.onclick = (event) => {
      const { left, width } = this.track.getBoundingClientRect();
      this.seek(((event.clientX - left) / width) * files[this.number].duration_s);
    };
  }

  reset(number, caption) {
    Object.assign(this, { number, isWaiting: true, isLoaded: false });
    clearTimeout(this.retry);
    this.caption.textContent = caption;
    this.fault.textContent = this.state.textContent = "";
    this.still.hidden = true; // never another row's picture
    this.video.removeAttribute("src");
    this.video.load();
    this.video.hidden = this.track.hidden = number === undefined;
  }

  showPicture(name, source) {
    this.reset(undefined, name);
    this.still.src = source;
  }

  open(number) {
    if (number === this.number && !this.fault.textContent) return this.video.pause();
    this.reset(number, nameOf(number));
    this.state.textContent = "Loading the video…";
    this.video.src = `media/${number}`;
  }

  // A still stands in until the video has this frame.
  seek(time_s) {
    this.wanted_s = time_s;
    this.drawPlayhead(time_s);
    if (this.isLoaded) this.video.currentTime = time_s + NUDGE_S;
    else if (this.isWaiting) this.still.src = stillAddress(this.number, time_s);
  }

  reveal() {
    this.isWaiting = false;
    this.still.hidden = true;
    this.state.textContent = this.fault.textContent = "";
  }

  // For a codec that the browser lacks, the server makes a small copy. If that fails too, it says why.
  async fallBack() {
    const number = this.number;
    if (this.video.src.includes("/media/")) {
      this.state.textContent = "Converting the video…";
      this.video.src = `preview/${number}`;
      return;
    }
    const cause = await request(`preview/${number}`, { headers: { Range: "bytes=0-0" } });
    if (number !== this.number) return;
    this.state.textContent = "";
    this.fault.textContent = cause ?? `${nameOf(number)} cannot be played. Try another browser.`;
    if (cause) this.retry = setTimeout(() => this.tryAgain(), RETRY_MS);
  }

  async tryAgain() {
    const number = this.number;
    const cause = await request(stillAddress(number, this.wanted_s));
    if (number !== this.number) return;
    if (cause) return void (this.retry = setTimeout(() => this.tryAgain(), RETRY_MS));
    this.open(number);
    this.seek(this.wanted_s);
  }

  // Each bar is a class name, a start and an end.
  drawTrack(bars) {
    const percent = (time_s) => `${(100 * time_s) / files[this.number].duration_s}%`;
    const drawn = bars.map(([className, start_s, end_s]) =>
      element("i", {
        className,
        title: `${clock(start_s)} to ${clock(end_s)}`,
        style: `left: ${percent(start_s)}; width: ${percent(end_s - start_s)}`,
      }),
    );
    this.track.replaceChildren(...drawn, this.playhead);
  }

  drawPlayhead(time_s) {
    this.playhead.style.left = `calc(${Math.min((100 * time_s) / files[this.number].duration_s, 100)}% - 2px)`;
  }
}

const stillAddress = (number, time_s) => `still/${number}/${Math.round(1000 * (time_s + NUDGE_S))}`;

// Returns what went wrong, or null.
async function request(address, options) {
  try {
    const response = await fetch(address, options);
    return response.ok ? null : await response.text();
  } catch {
    return "The server does not answer. Start `shotlab review` again, and open its new address.";
  }
}
