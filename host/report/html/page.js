/* SPDX-License-Identifier: Apache-2.0 */
/* Sorts tables, and saves plots and tables. The page reads the same without it. */
"use strict";

const SECONDS = new Map([["ns", 1e-9], ["us", 1e-6], ["ms", 1e-3], ["s", 1], ["min", 60], ["h", 3600]]);

/* A number or a time becomes a number; other text stays. */
function sortKey(text) {
  const [, number, unit] = /^([-+]?[\d.]+(?:e[-+]?\d+)?) ?(\w*|%)$/.exec(text) ?? [];
  const known = unit === "" || unit === "%" || SECONDS.has(unit);
  return known ? Number(number) * (SECONDS.get(unit) ?? 1) : text;
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const down = heading.ariaSort ? heading.ariaSort === "ascending" : !heading.matches(".l");
  const order = new Intl.Collator("en", { numeric: true }).compare;
  const compare = (a, b) =>
    typeof a === "number" && typeof b === "number" ? a - b : order(String(a), String(b));
  const rows = [...body.rows].map((row) => [sortKey(row.cells[heading.cellIndex].textContent), row]);
  rows.sort(([a], [b]) => (a === "") - (b === "") || (down ? compare(b, a) : compare(a, b)));
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = down ? "descending" : "ascending";
  body.replaceChildren();
  for (const [, row] of rows) body.append(row);
}

function save(button) {
  const svg = button.closest("figure").querySelector("svg");
  const text = svg ? new XMLSerializer().serializeToString(svg) : button.dataset.text;
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text]));
  link.download = button.dataset.file;
  link.click();
}

for (const heading of document.querySelectorAll("th")) heading.tabIndex = 0;
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.matches("th")) sortBy(target);
});
document.addEventListener("click", ({ target }) => {
  if (target.matches("th")) sortBy(target);
  if (target.matches("button")) save(target);
});
