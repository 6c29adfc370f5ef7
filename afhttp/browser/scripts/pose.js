// Brings entrance animations to their end, so that the picture shows the page and not its fade-in.
(function pose() {
  for (const animation of document.getAnimations()) {
    const timed = animation.timeline === document.timeline && animation.playbackRate !== 0;
    if (!timed || !animation.effect) continue;
    const opacities = animation.effect.getKeyframes().map((frame) => (frame.visibility === "hidden" ? 0 : Number(frame.opacity ?? 1)));
    // What fades out, or runs long like a countdown, may take a message with it when it ends.
    const longest = opacities.at(-1) > opacities[0] ? 5000 : 1500;
    if (opacities.at(-1) !== 0 && animation.effect.getComputedTiming().endTime <= longest) animation.finish();
  }
  // Chromium paints such a section only near the viewport.
  for (const element of document.querySelectorAll("body *")) {
    if (element.clientHeight > 0 && getComputedStyle(element).contentVisibility === "auto") {
      element.style.setProperty("content-visibility", "visible");
    }
  }
});
