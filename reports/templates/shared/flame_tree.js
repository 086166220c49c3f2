// Turns one view of the rows that render/html/flames.py makes into a tree, with its words.
/* global countText, timeText */
/* exported flameTree */

function flameTree(data, view) {
  const wholeNs = view.rows.reduce((sum, [above, , total]) => sum + (above < 0 ? total : 0), 0);
  const share = (ns) => `${((100 * ns) / (wholeNs || 1)).toFixed(1)}%`;
  const within = (ns, margin) =>
    margin
      ? `${timeText(ns)} ±${timeText(margin)} (${share(ns)} ±${share(margin)})`
      : `${timeText(ns)} (${share(ns)})`;
  const listed = (...parts) => parts.filter(Boolean).join(", ");

  // What a row holds after its caller, its frame and its width.
  const ofProfile = ({ kind, total }, [calls, own, totalMargin, ownMargin, guessed]) => ({
    classes: [`flame-${kind}`, ...(2 * guessed > total ? ["flame-guessed"] : [])],
    figures: () =>
      listed(
        calls !== null && countText(calls, "call"),
        `total ${within(total, totalMargin)}`,
        calls === null && !own ? "no sample of its own" : `own ${within(own, ownMargin)}`,
        guessed && `${timeText(guessed)} on stacks with a guessed caller`,
      ),
  });
  const ofDifference = ({ kind, name }, [direction, strength, words]) => ({
    classes: [`flame-${direction ?? "same"}`],
    // Here colours do not tell a call from the function of its name.
    label: kind.endsWith("call") ? `${name} [${kind}]` : name,
    strength,
    figures: () => words,
  });

  const tree = { children: [], nodes: [], share };
  for (const [above, frame, total, ...rest] of view.rows) {
    const [kind, name, source, isInlined] = data.frames[frame];
    const node = {
      kind,
      name,
      source,
      total,
      children: [],
      get description() {
        return `${name} (${listed(kind, isInlined && "inlined", source)}): ${node.figures()}`;
      },
    };
    Object.assign(node, (data.is_difference ? ofDifference : ofProfile)(node, rest));
    if (isInlined) node.classes.push("flame-inlined");
    (tree.nodes[above] ?? tree).children.push(node);
    tree.nodes.push(node);
  }
  return tree;
}
