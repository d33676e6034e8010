// Rows on the page. Histories have a line between subjects, and their parents above them.

import { element } from "./elements.js";

function table({ header, rows, firsts = [] }, caption) {
  const cellsOf = (tag, cells) => cells.map((cell) => element(tag, { textContent: cell }));
  const lines = rows.map((row, i) => element("tr", { className: firsts.includes(i) ? "first" : "" }, cellsOf("td", row)));
  const title = caption ? [element("caption", { textContent: caption })] : [];
  return element("table", {}, [...title, element("tr", {}, cellsOf("th", header)), ...lines]);
}

const tables = (shown) =>
  shown.parents ? element("div", {}, [table(shown.parents, "Parents"), table(shown, "Their rows")]) : table(shown);

export default () => ({ count: 15, signature: (where) => where && "where", draw: tables, drawOne: tables });
