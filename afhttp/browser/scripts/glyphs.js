// The names of the samples that are drawn as the box for a missing character, or not at all.
(function glyphs(samples) {
  const context = new OffscreenCanvas(40, 40).getContext("2d");
  context.font = "30px sans-serif";
  const drawn = (text) => {
    context.clearRect(0, 0, 40, 40);
    context.fillText(text, 2, 30);
    return context.getImageData(0, 0, 40, 40).data.join();
  };
  const missing = [drawn("\u{10fffd}"), drawn("")];
  return Object.keys(samples).filter((name) => missing.includes(drawn(samples[name])));
});
