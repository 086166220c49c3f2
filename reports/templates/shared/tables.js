// Sorting and filtering for every table made by tables.html.j2.
// A cell sorts by its data-v where it has one; cells without a value come last.
/* global countText, element, whilePrinting */

// Laying out thousands of rows takes seconds. base.css holds back the same rows while the page loads.
const FIRST_ROWS = 300;

for (const frame of document.querySelectorAll(".table")) {
  const body = frame.querySelector("tbody");
  const headers = [...frame.querySelectorAll("th")];
  const collator = new Intl.Collator("en", { numeric: true });

  const sortBy = (header, column) => {
    const isText = header.classList.contains("text");
    const was = header.getAttribute("aria-sort");
    const ascending = was ? was === "descending" : isText;
    for (const other of headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const keyed = [...body.rows].map((row) => {
      const cell = row.cells[column];
      return { row, key: isText ? cell.textContent : parseFloat(cell.dataset.v) };
    });
    const direction = ascending ? 1 : -1;
    keyed.sort((a, b) => {
      if (isText) return direction * collator.compare(a.key, b.key);
      if (isNaN(a.key) || isNaN(b.key)) return isNaN(a.key) - isNaN(b.key);
      return direction * (a.key - b.key);
    });
    body.replaceChildren(...keyed.map(({ row }) => row));
  };

  headers.forEach((header, column) => {
    const button = element("button", "", header.textContent);
    button.type = "button";
    header.replaceChildren(button);
    header.addEventListener("click", () => sortBy(header, column));
  });

  const filter = frame.querySelector("input");
  if (!filter) continue;
  const output = frame.querySelector("output");
  const showAll = element("button", "", "Show all");
  showAll.type = "button";
  output.after(showAll);
  const allRows = countText(body.rows.length, "row");
  const searched = headers.filter((header) => header.classList.contains("text"));
  let mostRows = FIRST_ROWS;
  const chooseRows = () => {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    let matches = 0;
    for (const row of [...body.rows]) {
      const texts = searched.map((header) => row.cells[header.cellIndex].textContent);
      const text = texts.join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word)) || ++matches > mostRows;
    }
    const counted = words.length ? `${countText(matches)} of ${allRows}` : allRows;
    output.dataset.filter = words.join(" ");
    output.value = matches > mostRows ? `${counted}; the first ${mostRows} are shown` : counted;
    showAll.hidden = matches <= mostRows;
  };
  filter.addEventListener("input", chooseRows);
  frame.querySelector("thead").addEventListener("click", chooseRows);
  showAll.addEventListener("click", () => {
    mostRows = Infinity;
    chooseRows();
  });
  whilePrinting(() => {
    const before = mostRows;
    const show = (most) => {
      mostRows = most;
      chooseRows();
    };
    show(Infinity);
    return () => show(before);
  });
  chooseRows();
  frame.classList.add("has-chosen-rows");
}
