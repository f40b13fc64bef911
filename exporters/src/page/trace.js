// Hands over the trace that report.html holds.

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

element("open-trace").addEventListener("click", openInPerfetto);
element("save-trace").addEventListener("click", saveTrace);
