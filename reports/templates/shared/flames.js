// The flame graph's card: the choice of a thread, the search, and the links from findings.
/* global countText, drawFlames, embeddedData, flameTree */

for (const card of document.querySelectorAll("#flames")) {
  const data = embeddedData(card);
  const [picture, summary, search, next, reset, select] = [
    ".flame-picture",
    ".matches",
    "input",
    ".next-match",
    ".show-all",
    "select",
  ].map((selector) => card.querySelector(selector));
  let tree, graph, matches, found, visited;

  // A match inside a match adds no time.
  const find = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    let total = 0;
    for (const node of tree.nodes) {
      const text = `${node.name} ${node.source}`.toLowerCase();
      node.isMatch = words.length > 0 && words.every((word) => text.includes(word));
      node.isCovered = node.isMatch || node.parent.isCovered;
      if (node.isMatch && !node.parent.isCovered) total += node.total;
    }
    matches = tree.nodes.filter((node) => node.isMatch).sort((a, b) => b.total - a.total);
    const paths = countText(matches.length, "path");
    found = matches.length ? `${tree.share(total)} of the time, on ${paths}` : "No match";
    summary.value = words.length ? found : "";
    next.disabled = !matches.length;
    visited = 0;
    graph.draw();
  };
  const showNextMatch = () => {
    if (!matches.length) return;
    const position = visited++ % matches.length;
    summary.value = `${found}; this is number ${position + 1}`;
    graph.reveal(matches[position]);
  };
  const show = () => {
    tree = flameTree(data, data.views[select?.value ?? 0]);
    graph = drawFlames(picture, tree);
    find();
  };
  const showLinkedFrame = () => {
    const anchor = [...card.querySelectorAll("[data-row]")].find(
      (each) => `#${each.id}` === location.hash,
    );
    if (!anchor) return;
    if (select) select.value = 0;
    show();
    graph.reveal(tree.nodes[anchor.dataset.row]);
    graph.focusCurrent();
  };

  picture.addEventListener("flamezoom", ({ detail: isZoomed }) => (reset.disabled = !isZoomed));
  reset.addEventListener("click", () => graph.showAll());
  search.addEventListener("input", find);
  search.addEventListener("keydown", ({ key }) => key === "Enter" && showNextMatch());
  next.addEventListener("click", showNextMatch);
  select?.addEventListener("change", show);
  // The browser's own jump to the address comes first, and would take the focus back.
  for (const type of ["hashchange", "load"]) {
    addEventListener(type, () => setTimeout(showLinkedFrame));
  }
  show();
}
