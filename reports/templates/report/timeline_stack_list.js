// The stacks of one call, as lines that unfold.
/* global Mix, countText, element */
/* exported madeBy, stackList */

const MOST_LISTED_STACKS = 10;

function madeBy(stacks, row) {
  const taken = stacks.takenAt(row);
  if (taken) return stacks.origin(taken[0]);
  const [usual] = stacks.takenElsewhere(row)?.heaviestFirst() ?? [];
  return element("span", "muted", usual ? `most often ${stacks.origin(usual[0])}` : "");
}

function stackFold(stacks, title, stack, isAtOcall) {
  const [origin, frames] = [stacks.origin(stack), stacks.frames(stack, isAtOcall).reverse()];
  // Stacks that lead to one line differ in its callers.
  const place = frames.findIndex(([, name]) => origin.split(/ \(|, with/)[0] === name);
  const callers = frames.slice(place + 1, place + 3).map(([, name]) => ` ← ${name}`);
  const fold = element("details", "one-stack");
  fold
    .appendChild(element("summary", "", `${title}: ${origin}`))
    .append(element("span", "muted", place < 0 ? "" : callers.join("")));
  const list = fold.appendChild(element("ol"));
  for (const [, name, source] of frames) {
    list
      .appendChild(element("li"))
      .append(element("span", "name", name), element("span", "muted", ` ${source}`));
  }
  return fold;
}

// Of the call in row `first`, whose nested calls end before row `after`.
function stackList(stacks, first, after) {
  const { calls } = stacks;
  const samples = new Mix();
  for (const { stack } of stacks.samplesOf(
    calls.laneAt(first),
    calls.start[first],
    calls.end[first],
  ))
    samples.add(stack, 1);
  const taken = new Map();
  for (let row = first; row < after; row++) {
    const [stack] = stacks.takenAt(row) ?? [];
    if (stack === undefined) continue;
    const key = `${calls.function[row]} ${stack}`;
    const sum = taken.get(key) ?? { name: calls.functionOf(row).text, stack, count: 0, time: 0 };
    sum.count++;
    sum.time += calls.netTime(row);
    taken.set(key, sum);
  }
  const atOcalls = [...taken.values()].sort((a, b) => b.time - a.time);
  const folds = [
    ...samples
      .heaviestFirst()
      .slice(0, MOST_LISTED_STACKS)
      .map(([stack, count]) => stackFold(stacks, countText(count, "sample"), stack, false)),
    ...atOcalls.slice(0, MOST_LISTED_STACKS).map(({ name, stack, count }) => {
      return stackFold(
        stacks,
        `At ${name}${count > 1 ? `, ${countText(count, "time")}` : ""}`,
        stack,
        true,
      );
    }),
  ];
  if (folds.length < samples.size + atOcalls.length) {
    folds.push(
      element("p", "note", "These hold the most time. The flame graph has the others too."),
    );
  }
  return folds.length ? folds : stacksOfOthers(stacks, first);
}

function stacksOfOthers(stacks, row) {
  const mix = stacks.takenElsewhere(row) ?? new Mix();
  const common = mix.heaviestFirst().filter(([, weight]) => 100 * weight >= mix.total);
  return [
    element("p", "note", "None was taken in this call: stacks are sampled."),
    ...common.slice(0, MOST_LISTED_STACKS).map(([stack, weight]) => {
      return stackFold(
        stacks,
        `At ${Math.round((100 * weight) / mix.total)}% of the others`,
        stack,
        true,
      );
    }),
  ];
}
