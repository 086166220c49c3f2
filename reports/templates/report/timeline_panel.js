// What is shown below the timeline: one call, or the calls of a stretch.
/* global Profile, callLink, countText, drawFlames, element, figureTable, flameTree */
/* global madeBy, momentText, offerMoreColumns, stackList, timeText, waitList */
/* exported Panel */

class Panel {
  static MOST_ROWS = 300;
  static MOST_LINES = 10;
  static NOTABLE_SHARE = 0.1;

  constructor(frame, calls, stacks) {
    Object.assign(this, { calls, stacks });
    this.box = frame.querySelector(".chosen");
    this.heading = this.box.querySelector("h3");
    this.body = this.box.querySelector(".chosen-body");
    this.flames = this.box.querySelector(".chosen-flames");
  }

  show(title, parts, profile) {
    this.box.hidden = false;
    this.heading.replaceChildren(...title);
    this.body.replaceChildren(...parts.filter(Boolean));
    for (const scroller of this.body.querySelectorAll(".scroller")) offerMoreColumns(scroller);
    const tree = profile?.flames();
    this.flames.hidden = !tree?.views[0].rows.length;
    if (this.flames.hidden) return;
    this.flames.querySelector(".basis-note").textContent = this.basis(profile);
    drawFlames(this.flames.querySelector(".flames"), flameTree(tree, tree.views[0]));
  }

  basis({ sampleCount }) {
    if (!this.stacks)
      return "Calls only. sgxperf record --stacks would add the functions inside them.";
    const { oneSampleIn } = this.stacks.data;
    const samples = sampleCount
      ? `The time that each function ran is divided as its samples are, of which there ${sampleCount === 1 ? "is" : "are"} ${countText(sampleCount)} here`
      : "No sample falls here, so a call's own time is not divided";
    const thinned = oneSampleIn > 1 ? ` (this page holds one sample in ${oneSampleIn})` : "";
    return `${samples}${thinned}. An ocall at which no stack was taken follows others of its kind.`;
  }

  showMissing(id) {
    const why =
      "It is not among the calls that this page holds. The address may be from another report.";
    this.show([`Call ${id}`], [element("p", "note", why)]);
  }

  showStretch(from, to) {
    const profile = new Profile(this.calls, this.stacks, from, to);
    for (const lane of this.calls.lanes) if (lane.canvas && lane.thread) profile.add(lane);
    const others = profile.hasGaps
      ? ` About ${countText(Math.ceil(profile.skippedCount))} more are not in this page, and are not counted below.`
      : "";
    this.show(
      [`${timeText(to - from)} from ${momentText(from, (to - from) / 100, to)}`],
      [
        element("p", "", `${countText(profile.callCount, "call")} in this stretch.${others}`),
        profile.callCount > 0 && this.byFunction(profile),
      ],
      profile,
    );
  }

  showCall(row) {
    const { calls } = this;
    const [lane, after] = [calls.laneAt(row), calls.afterNested(row)];
    const profile = new Profile(calls, this.stacks, calls.start[row], calls.end[row]).add(
      lane,
      row,
      after,
    );
    const length = calls.duration[row] < 0 ? calls.data.open : timeText(calls.netTime(row));
    const hasNested = after > row + 1;
    const section = (title, parts) => {
      const made = element("div");
      made.append(element("h4", "", title), ...parts.filter(Boolean));
      return made;
    };
    const columns = element("div", "columns");
    if (hasNested) columns.append(section("By function", [this.byFunction(profile)]));
    if (this.stacks) columns.append(section("Stacks", stackList(this.stacks, row, after)));
    this.show(
      [element("span", "name", calls.functionOf(row).text), `, ${length}`],
      [
        this.facts(row, after, lane, profile),
        columns,
        hasNested &&
          section(
            `${countText(after - row - 1, "nested call")}, in order`,
            this.nested(row, after),
          ),
      ],
      (hasNested || profile.sampleCount) && calls.netTime(row) ? profile : undefined,
    );
  }

  facts(row, after, lane, profile) {
    const { calls } = this;
    const { href, median } = calls.functionOf(row);
    const list = element("dl", "facts");
    const add = (term, ...parts) => {
      list.append(element("dt", "", term));
      list.appendChild(element("dd")).append(...parts);
    };
    const [start, duration, stall] = [calls.start[row], calls.duration[row], calls.stall[row]];
    add(
      "When",
      `at ${momentText(start, Math.min(start / 100, profile.to - start))}, on thread ${lane.label}`,
    );
    const around = calls.outwards(calls.parent[row]).slice(0, Panel.MOST_LINES);
    if (around.length)
      add(
        "Inside",
        ...around.flatMap((each, place) => [place ? ", in " : "", callLink(calls, each)]),
      );
    if (calls.status[row])
      add("Failed", calls.data.statuses[calls.status[row]] ?? `status ${calls.status[row]}`);
    const page = href
      ? [" · ", Object.assign(element("a", "", "All calls of this function"), { href })]
      : [];
    const times = (duration - stall) / median;
    const factor = times < 10 ? times.toFixed(1) : countText(Math.round(times));
    const ratio = duration >= 0 && median ? `${factor}× the` : "The";
    add(
      "Compared",
      median === undefined ? "No call succeeded" : `${ratio} median of ${timeText(median)}`,
      ...page,
    );
    if (stall) {
      const figures = `${timeText(stall)} more passed in a stall of the recorder, ${timeText(duration)} in all.`;
      add("Recorder", `${figures} That is not the program's time, and is left out here.`);
    }
    if (after > row + 1) {
      const { own } = profile.root.children.get(calls.function[row]);
      add(
        "Own time",
        `${timeText(Math.max(own, 0))}, outside ${countText(after - row - 1, "nested call")}`,
      );
    }
    if (profile.hasGaps) {
      const count = countText(Math.ceil(profile.skippedCount));
      add(
        "Left out",
        `About ${count} more nested calls. To get them all, analyse with --from and --to.`,
      );
    }
    add("Waits", ...waitList(calls, row, after));
    return list;
  }

  byFunction(profile) {
    const { calls } = this;
    const sums = [...profile.functions.values()]
      .sort((a, b) => b.own - a.own)
      .slice(0, Panel.MOST_ROWS);
    const rows = sums.map(({ count, own, longest }) => [
      element("span", "name", calls.functionOf(longest).text),
      countText(count),
      timeText(Math.max(own, 0)),
      callLink(
        calls,
        longest,
        calls.duration[longest] < 0 ? calls.data.open : timeText(calls.netTime(longest)),
      ),
    ]);
    const table = figureTable(
      "Calls by function",
      ["Function", "Calls", "Own time", "Longest"],
      rows,
    );
    if (sums.length < profile.functions.size)
      table.append(this.leftOut(profile.functions.size, "function"));
    return table;
  }

  leftOut(count, noun) {
    return element("p", "note", `The first ${Panel.MOST_ROWS} of ${countText(count, noun)}.`);
  }

  nested(first, after) {
    const { calls, stacks } = this;
    const rows = [];
    const whole = calls.netTime(first);
    const stalls = calls.laneAt(first).marks.filter(({ colour }) => colour === "stall");
    const gap = (from, to) => {
      const stalled = stalls.reduce(
        (sum, { start, end }) => sum + Math.max(0, Math.min(end, to) - Math.max(start, from)),
        0,
      );
      const cell = element("span");
      cell.append(figure(Math.max(to - from - stalled, 0)));
      if (stalled) cell.append(element("div", "note", `and a stall of ${timeText(stalled)}`));
      return cell;
    };
    const figure = (time) =>
      element(time >= Panel.NOTABLE_SHARE * whole ? "b" : "span", "", timeText(time));
    const latestEnds = new Map(); // of the calls in each parent
    for (let row = first + 1; row < Math.min(after, first + 1 + Panel.MOST_ROWS); row++) {
      const link = callLink(calls, row);
      link.style.marginLeft = `${Math.min(calls.depth[row] - calls.depth[first] - 1, 8)}em`;
      const parent = calls.parent[row];
      const follows = calls.ordinal[row] === calls.ordinal[row - 1] + 1;
      const freeSince = latestEnds.get(parent) ?? calls.start[parent];
      latestEnds.set(parent, calls.end[row]);
      const length = figure(calls.netTime(row));
      if (calls.duration[row] < 0) length.textContent = calls.data.open;
      if (calls.status[row]) length.append(", failed");
      rows.push([
        link,
        `+${timeText(calls.start[row] - calls.start[first])}`,
        follows ? gap(freeSince, calls.start[row]) : "calls left out",
        length,
        ...(stacks ? [madeBy(stacks, row)] : []),
      ]);
    }
    const headings = ["Call", "Start", "Gap before", "Duration", ...(stacks ? ["Made by"] : [])];
    const table = figureTable("Nested calls", headings, rows, ["Made by"]);
    return [
      table,
      rows.length < after - first - 1 && this.leftOut(after - first - 1, "nested call"),
    ];
  }
}
