// The flame graph: a frame's width is its total time. render/html/flames.py makes the data.

for (const card of document.querySelectorAll("#flames")) {
  const ROW_PIXELS = 22;
  const NARROWEST_SHARE = 0.001;
  const HINT = "Callers are on top. Choose a frame to zoom in.";
  const data = embeddedData(card);
  const [area, details, matches, search, reset, select] = [
    ".flame-rows", ".flame-details", ".matches", "input", ".toolbar button", "select",
  ].map((selector) => card.querySelector(selector));
  let top, focus, nodes;

  const duration = (ns) => {
    const [unit, size] = [["s", 1e9], ["ms", 1e6], ["µs", 1e3]].find(([, size]) => ns >= 0.9995 * size) ?? [];
    return unit ? `${ns < 1e12 ? (ns / size).toPrecision(3) : Math.round(ns / size)} ${unit}` : `${ns} ns`;
  };
  const share = (ns) => `${((100 * ns) / (top.total || 1)).toFixed(1)}%`;
  const within = (ns, margin) =>
    margin ? `${duration(ns)} ±${duration(margin)} (${share(ns)} ±${share(margin)})` : `${duration(ns)} (${share(ns)})`;
  // What a row holds after its caller, its frame and its width.
  const ofProfile = (total, [calls, own, totalMargin, ownMargin, guessed]) => ({
    isGuessed: 2 * guessed > total,
    figures: () =>
      [
        calls !== null && `${calls.toLocaleString("en")} call${calls === 1 ? "" : "s"}`,
        `total ${within(total, totalMargin)}`,
        calls === null && !own ? "no sample of its own" : `own ${within(own, ownMargin)}`,
        guessed && `${duration(guessed)} on stacks with a guessed caller`,
      ]
        .filter(Boolean)
        .join(", "),
  });
  const ofDifference = (_, [direction, strength, words]) => ({ tone: direction ?? "same", strength, figures: () => words });
  const describe = (node) =>
    `${node.name} (${[node.kind, node.isInlined && "inlined", node.source].filter(Boolean).join(", ")}): ${node.figures()}`;
  // In a difference, colours do not tell a call from the function of its name.
  const labelOf = (node) => (node.tone && node.kind.endsWith("call") ? `${node.name} [${node.kind}]` : node.name);

  const load = () => {
    focus = top = { children: [], total: 0, depth: -1 };
    nodes = [];
    for (const [above, frame, total, ...rest] of data.views[select?.value ?? 0].rows) {
      const [kind, name, source, isInlined] = data.frames[frame];
      const parent = nodes[above] ?? top;
      const node = { kind, name, source, isInlined, total, parent, children: [], depth: parent.depth + 1 };
      Object.assign(node, (data.is_difference ? ofDifference : ofProfile)(total, rest));
      nodes.push(node);
      parent.children.push(node);
      if (parent === top) top.total += total;
    }
    for (const node of [top, ...nodes]) node.children.sort((a, b) => b.total - a.total);
  };

  // A match inside a match adds no time.
  const find = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    let count = 0, total = 0;
    for (const node of nodes) {
      const text = `${node.name} ${node.source}`.toLowerCase();
      node.isMatch = words.length > 0 && words.every((word) => text.includes(word));
      node.isCovered = node.isMatch || node.parent.isCovered;
      count += node.isMatch;
      if (node.isMatch && !node.parent.isCovered) total += node.total;
    }
    matches.value = !words.length ? "" : count ? `${share(total)} of the time, on ${count} path${count === 1 ? "" : "s"}` : "No match";
  };

  const draw = () => {
    const buttons = [];
    let rows = 1;
    const add = (node, left, width, isAbove) => {
      const button = element("button", `flame-${node.tone ?? node.kind}`, width > 0.02 ? labelOf(node) : "");
      button.classList.toggle("flame-inlined", Boolean(node.isInlined));
      button.classList.toggle("flame-guessed", Boolean(node.isGuessed));
      button.classList.toggle("flame-match", node.isMatch);
      button.classList.toggle("flame-above", isAbove);
      Object.assign(button, { type: "button", title: describe(node), node, tabIndex: width > 0.02 ? 0 : -1 });
      button.style.cssText = `left:${100 * left}%;width:${100 * width}%;top:${node.depth * ROW_PIXELS}px;--strength:${node.strength ?? 0}`;
      rows = Math.max(rows, node.depth + 1);
      buttons.push(button);
    };
    const addBelow = (parent, left) => {
      for (const node of parent.children) {
        const width = node.total / focus.total;
        if (width < NARROWEST_SHARE) break;
        add(node, left, width, false);
        addBelow(node, left);
        left += width;
      }
    };
    for (let node = focus; node !== top; node = node.parent) add(node, 0, 1, node !== focus);
    buttons.reverse();
    addBelow(focus, 0);
    area.replaceChildren(...buttons);
    area.style.height = `${rows * ROW_PIXELS}px`;
    reset.disabled = focus === top;
    details.value = focus === top ? HINT : describe(focus);
  };

  const zoom = (node) => {
    focus = node;
    draw();
    ([...area.children].find((button) => button.node === node) ?? area.firstChild)?.focus({ preventScroll: true });
  };
  const show = () => (load(), find(), draw());
  area.addEventListener("click", ({ target }) => target.node && zoom(target.node));
  area.addEventListener("keydown", ({ key }) => key === "Escape" && zoom(top));
  for (const type of ["mouseover", "focusin"])
    area.addEventListener(type, ({ target }) => target.node && (details.value = describe(target.node)));
  reset.addEventListener("click", () => zoom(top));
  search.addEventListener("input", () => (find(), draw()));
  select?.addEventListener("change", show);
  show();
}
