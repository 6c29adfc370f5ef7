// Brings entrance animations to their end, so that the picture shows the page and not its fade-in.
(function pose() {
  for (const animation of document.getAnimations()) {
    const timed = animation.timeline === document.timeline && animation.playbackRate !== 0;
    if (timed && animation.effect?.getComputedTiming().endTime <= 5000) animation.finish();
  }
  // Chromium paints such a section only near the viewport.
  for (const element of document.querySelectorAll("body *")) {
    if (element.clientHeight > 0 && getComputedStyle(element).contentVisibility === "auto") {
      element.style.setProperty("content-visibility", "visible");
    }
  }
});
