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
  for (const element of document.querySelectorAll("body *")) {
    const style = element.clientHeight > 0 ? getComputedStyle(element) : {};
    // Chromium paints such a section only near the viewport.
    if (style.contentVisibility === "auto") element.style.setProperty("content-visibility", "visible");
    // And a page shows such a one only there. An animation changes no markup, and ends by itself.
    if (style.opacity === "0" && /static|relative/.test(style.position)) {
      const { top, bottom } = element.getBoundingClientRect();
      const enters = parseFloat(style.transitionDuration) || element.style.transform || element.dataset.wId;
      const shown = { opacity: 1, transform: "none" };
      if (enters && (top > innerHeight - 150 || bottom < 0)) element.animate([shown, shown], 6000);
    }
  }
});
