// Fills a file input in a browser that cannot read the caller's disk.
(function giveFiles(files) {
  const transfer = new DataTransfer();
  for (const [name, type, base64] of files) {
    transfer.items.add(new File([Uint8Array.from(atob(base64), (char) => char.charCodeAt(0))], name, { type }));
  }
  this.files = transfer.files;
  for (const type of ["input", "change"]) this.dispatchEvent(new Event(type, { bubbles: true }));
});
