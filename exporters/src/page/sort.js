// Sorts the hotspots of report.html.

/**
 * Unknown figures come last in either direction.
 * @param {HTMLTableCellElement} a
 * @param {HTMLTableCellElement} b
 * @param {1 | -1} direction
 * @returns {number}
 */
function compareCells(a, b, direction) {
  const first = a.dataset.value;
  const second = b.dataset.value;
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
  const body = table.tBodies[0];
  const column = title.cellIndex;
  body.append(...[...body.rows].sort((a, b) => compareCells(a.cells[column], b.cells[column], rising ? 1 : -1)));
}

for (const table of document.querySelectorAll("table")) {
  if (!table.classList.contains("sortable")) continue;
  for (const title of table.rows[0].cells) title.addEventListener("click", () => sortBy(table, title));
}
