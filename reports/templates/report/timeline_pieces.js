// The pieces from which the timeline's panels are made.
/* global element */
/* exported callLink, figureTable */

function callLink(calls, row, text) {
  const link = element("a", text ? "" : "name", text ?? calls.functionOf(row).text);
  link.href = `#timeline-call-${calls.id[row]}`;
  return link;
}

// A cell is text or an element. The columns named in `texts` hold no figures.
function figureTable(label, headings, rows, texts = []) {
  const table = element("table");
  const addRow = (section, tag, cells) => {
    const line = section.insertRow();
    cells.forEach((cell, column) => {
      line.appendChild(element(tag, texts.includes(headings[column]) ? "text" : "")).append(cell);
    });
  };
  addRow(table.createTHead(), "th", headings);
  const body = table.createTBody();
  for (const cells of rows) addRow(body, "td", cells);
  const scroller = Object.assign(element("div", "scroller"), {
    tabIndex: 0,
    role: "group",
    ariaLabel: label,
  });
  scroller.append(table);
  return scroller;
}
