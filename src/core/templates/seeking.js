// Our times count from a video's first frame; a browser's may count from the container's zero.
// Returns the two conversions. A seek that comes too early waits until the video can make it.
function timelineOf(video) {
  let origin_s = null;
  let wanted_s = null;
  let patience;
  let firstFrame;

  function trySeek() {
    if (origin_s === null || wanted_s === null) return;
    // A new source takes the duration away at once, but reports "emptied" only later.
    if (video.readyState === video.HAVE_NOTHING) return;
    if (video.seeking) return; // overlapping seeks can leave a stale picture
    const target_s = origin_s + wanted_s + 0.002; // so that rounding never lands on the frame before
    // For an MP4 that starts late, Chromium reports too short a duration until it has read further.
    if (target_s <= video.duration) wanted_s = null;
    else if (video.currentTime >= video.duration) return;
    video.currentTime = Math.min(target_s, video.duration);
  }

  function begin(time_s) {
    origin_s ??= time_s;
    video.controls = true; // not before, or a click on the seek bar would pass for the first frame
    trySeek();
  }

  // Only the first frame's own time is reliable. A video that is not being painted never reports it.
  function findOrigin() {
    firstFrame = video.requestVideoFrameCallback?.((_, frame) => begin(frame.mediaTime));
    patience = setTimeout(() => begin(video.currentTime), 2000);
  }

  video.addEventListener("emptied", () => {
    origin_s = null;
    video.controls = false;
    clearTimeout(patience);
    video.cancelVideoFrameCallback?.(firstFrame);
  });
  video.addEventListener("loadedmetadata", findOrigin);
  video.addEventListener("durationchange", trySeek);
  video.addEventListener("seeked", trySeek);
  return {
    seek(time_s) {
      wanted_s = time_s;
      trySeek();
    },
    now: () => video.currentTime - (origin_s ?? 0),
  };
}
