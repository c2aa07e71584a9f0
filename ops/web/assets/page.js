// The pages are whole without this. It keeps the first one fresh, and says why
// thumbnails are missing.
"use strict";

const refreshEvery = 10_000;

// refresh swaps in the parts that change. Unlike a reload, it outlives a restart of the daemon.
function refresh() {
  if (document.hidden) return;
  const request = new XMLHttpRequest(); // which parses HTML with no sink for a string
  request.open("GET", location.href);
  request.responseType = "document";
  request.timeout = 3 * refreshEvery;
  request.onloadend = () => {
    const parts = ["#health", "main"].map((part) => [document.querySelector(part), request.response?.querySelector(part)]);
    const answered = parts.every(([, fresh]) => fresh);
    document.querySelector("#stale").hidden = answered;
    if (answered) parts.forEach(([old, fresh]) => old.replaceWith(fresh));
  };
  request.send();
}

if ("live" in document.body.dataset) {
  setInterval(refresh, refreshEvery);
  document.addEventListener("visibilitychange", refresh);
}

const notice = document.querySelector("#thumbnails");
if (notice) {
  fetch(notice.dataset.sheet)
    .then((response) => (response.ok ? "" : response.text()), () => "No thumbnails: the daemon is not answering.")
    .then((text) => {
      notice.textContent = text;
      notice.hidden = !text;
      notice.dataset.settled = "";
    });
}
