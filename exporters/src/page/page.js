// The script of report.html: it sorts the hotspots, and hands over the trace.

const PERFETTO = "https://ui.perfetto.dev";
const PING_EVERY_MS = 100;
const GIVE_UP_AFTER_MS = 60_000;

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
function element(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * Unknown figures come last in either direction.
 * @param {HTMLTableCellElement} a
 * @param {HTMLTableCellElement} b
 * @param {1 | -1} direction
 * @returns {number}
 */
function compareCells(a, b, direction) {
  const [first, second] = [a.dataset.value, b.dataset.value];
  if (first === undefined || second === undefined) {
    return direction * (a.textContent ?? "").localeCompare(b.textContent ?? "", "en", { numeric: true });
  }
  if (first === "" || second === "") return Number(first === "") - Number(second === "");
  return direction * (Number(first) - Number(second));
}

/**
 * The first click puts the largest figure first, or names in their order. The next turns that round.
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} title
 */
function sortBy(table, title) {
  const order = title.getAttribute("aria-sort");
  const rising = order ? order === "descending" : title.hasAttribute("data-rising");
  for (const other of table.rows[0].cells) other.removeAttribute("aria-sort");
  title.setAttribute("aria-sort", rising ? "ascending" : "descending");
  const [body, column] = [table.tBodies[0], title.cellIndex];
  body.append(...[...body.rows].sort((a, b) => compareCells(a.cells[column], b.cells[column], rising ? 1 : -1)));
}

/** @returns {{ buffer: ArrayBuffer, fileName: string }} */
function trace() {
  const holder = element("trace");
  const binary = atob(holder.textContent ?? "");
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return { buffer: bytes.buffer, fileName: holder.dataset.name ?? "" };
}

/** @param {string} text */
function tell(text) {
  element("status").textContent = text;
}

/** Perfetto answers PING once it has loaded, and then takes the trace in a message. Nothing is uploaded. */
function openInPerfetto() {
  const tab = window.open(PERFETTO);
  if (!tab) {
    tell("The browser blocked the new tab. Allow it, or save the trace and open it in Perfetto.");
    return;
  }
  tell("Waiting for Perfetto…");
  const listening = new AbortController();
  // Until the tab has loaded, its origin is not yet Perfetto's.
  const ping = setInterval(() => tab.postMessage("PING", "*"), PING_EVERY_MS);
  const patience = setTimeout(() => finish("Perfetto did not answer. Save the trace and open it there."), GIVE_UP_AFTER_MS);
  /** @param {string} outcome */
  const finish = (outcome) => {
    clearInterval(ping);
    clearTimeout(patience);
    listening.abort();
    tell(outcome);
  };
  /** @param {MessageEvent} message */
  const handOver = (message) => {
    if (message.source !== tab || message.origin !== PERFETTO || message.data !== "PONG") return;
    tab.postMessage({ perfetto: { ...trace(), title: document.title } }, PERFETTO);
    finish("Perfetto has the trace. If it asks in its tab whether to trust this page, answer Yes.");
  };
  window.addEventListener("message", handOver, { signal: listening.signal });
}

function saveTrace() {
  const { buffer, fileName } = trace();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([buffer]));
  link.download = fileName;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), GIVE_UP_AFTER_MS);
}

for (const table of document.querySelectorAll("table")) {
  if (!table.classList.contains("sortable")) continue;
  for (const title of table.rows[0].cells) title.addEventListener("click", () => sortBy(table, title));
}
element("open-trace").addEventListener("click", openInPerfetto);
element("save-trace").addEventListener("click", saveTrace);
