// The zoomable timeline: which part of the run is in view, and which call or stretch is chosen.
// The choice is in the address: #timeline-call-ID, or #timeline-FROM-TO in nanoseconds.
/* global Calls, NO_ROW, Painter, Panel, Stacks, countText, element, embeddedData, listenToTimeline, momentText, timeText */

class Timeline {
  static SHORTEST_VIEW_NS = 200;
  static CLOSE_UP_CALLS = 40;

  static async load(frame) {
    const data = embeddedData(frame);
    const calls = await Calls.load(data);
    new Timeline(frame, calls, data.stacks && (await Stacks.load(data.stacks, calls)));
  }

  constructor(frame, calls, stacks) {
    Object.assign(this, { frame, calls, run: calls.data.run });
    this.scroller = frame.querySelector(".lanes");
    // Replacing this node, and not just its text, would restyle the whole page.
    this.shown = frame.querySelector(".shown").appendChild(new Text());
    this.tip = frame.querySelector(".tip");
    this.ruler = frame.querySelector(".ruler canvas");
    this.panel = new Panel(frame, calls, stacks);
    for (const lane of calls.lanes) if (!lane.isSpare) this.addLane(lane);
    listenToTimeline(this);
    this.scroller.addEventListener("scroll", () => this.draw());
    addEventListener("themechange", () => this.draw());
    addEventListener("hashchange", () => this.follow());
    const resizes = new ResizeObserver(() => this.draw());
    for (const each of [this.ruler, this.scroller]) resizes.observe(each);
    this.look(...this.run);
    this.follow();
  }

  addLane(lane) {
    const line = this.scroller.appendChild(element("div", "lane"));
    const heading = line.appendChild(element("div"));
    heading.title = lane.label;
    heading.append(element("b", "", lane.label), element("span", "", lane.note));
    lane.height = lane.rows * Painter.ROW + 8;
    lane.canvas = line.appendChild(element("canvas"));
    lane.canvas.style.height = `${lane.height}px`;
  }

  get pixelNs() {
    return (this.to - this.from) / this.ruler.clientWidth;
  }

  get visibleLanes() {
    const visible = this.scroller.getBoundingClientRect();
    return this.calls.lanes.filter((lane) => {
      const box = lane.canvas?.getBoundingClientRect();
      return box && box.bottom > visible.top && box.top < visible.bottom;
    });
  }

  timeAt(clientX) {
    return this.from + (clientX - this.ruler.getBoundingClientRect().left) * this.pixelNs;
  }

  zoom(factor, fixed = (this.from + this.to) / 2, shift = 0) {
    factor = Math.max(factor, Timeline.SHORTEST_VIEW_NS / (this.to - this.from));
    this.look(
      fixed + (this.from - fixed + shift) * factor,
      fixed + (this.to - fixed + shift) * factor,
    );
  }

  pan(ns) {
    this.look(this.from + ns, this.to + ns);
  }

  look(from, to) {
    const [first, last] = this.run;
    const length = Math.min(
      Math.max(to - from, Timeline.SHORTEST_VIEW_NS),
      Math.max(last - first, 1),
    );
    this.from = Math.max(first, Math.min(from, last - length));
    this.to = this.from + length;
    const start = momentText(this.from, length / 100, this.to);
    this.shown.data = `Showing ${timeText(length)} from ${start}`;
    this.draw();
  }

  lookAtChoice() {
    const { from, to } = this.choice;
    const margin = Math.max(to - from, Timeline.SHORTEST_VIEW_NS) / 10;
    this.look(from - margin, to + margin);
  }

  draw(choice = this.choice) {
    const [width, lanes] = [this.ruler.clientWidth, this.visibleLanes];
    if (!width) return;
    const painter = new Painter(this.frame, this.calls, width, {
      from: this.from,
      to: this.to,
      choice,
    });
    painter.ruler(this.ruler);
    for (const lane of lanes) painter.lane(lane);
  }

  // Among the lanes in sight, the call that begins closest to the middle of the view.
  nearest() {
    const { calls } = this;
    const middle = (this.from + this.to) / 2;
    const lanes = [this.visibleLanes, calls.lanes].map((each) =>
      each.filter((lane) => lane.canvas && lane.last > lane.first),
    );
    const rows = (lanes[0].length ? lanes[0] : lanes[1]).flatMap((lane) => {
      const row = Math.max(calls.latestAt(lane, middle), lane.first);
      return [row, Math.min(row + 1, lane.last - 1)];
    });
    return rows.sort(
      (a, b) => Math.abs(calls.start[a] - middle) - Math.abs(calls.start[b] - middle),
    )[0];
  }

  // Zooms in around the chosen call if that is in view, or else around the middle.
  closeUp() {
    const { calls, choice } = this;
    const row =
      choice?.row >= 0 && choice.from >= this.from && choice.to <= this.to
        ? choice.row
        : this.nearest();
    if (row === undefined) return;
    const lane = calls.laneAt(row);
    const most = Math.min(Timeline.CLOSE_UP_CALLS, this.ruler.clientWidth / 20);
    const distance = (next) => {
      const isNear =
        next >= lane.first &&
        next < lane.last &&
        calls.ordinal[next] - calls.ordinal[row] === next - row;
      return isNear ? Math.abs(calls.start[next] - calls.start[row]) : Infinity;
    };
    let [first, last] = [row, row];
    while (last - first < most && Math.min(distance(first - 1), distance(last + 1)) < Infinity) {
      if (distance(first - 1) < distance(last + 1)) first--;
      else last++;
    }
    const [from, to] = [calls.start[first], calls.start[last]];
    const end = first === last ? calls.end[last] : Math.min(calls.end[last], 2 * to - from);
    this.look(from, end);
    this.showLane(lane);
  }

  showLane(lane) {
    if (!lane.canvas) this.addLane(lane);
    const [line, visible] = [lane.canvas.parentNode, this.scroller].map((each) =>
      each.getBoundingClientRect(),
    );
    if (line.top < visible.top || line.bottom > visible.bottom)
      this.scroller.scrollTop += line.top - visible.top;
  }

  // The call or the mark under a pointer. A finger is less exact than a mouse.
  under(event) {
    const { calls } = this;
    const lane = calls.lanes.find((lane) => lane.canvas === event.target);
    if (!lane) return {};
    const time = this.timeAt(event.clientX);
    const y = event.clientY - lane.canvas.getBoundingClientRect().top - Painter.TOP;
    const level = Math.max(0, Math.min(Math.floor(y / Painter.ROW), lane.rows - 1));
    const within = (slack) => {
      const reaches = (start, end) => start - slack <= time && time <= end + slack;
      const mark = lane.marks.findLast(({ start, end, row }) => {
        return (
          reaches(start, end) &&
          (row === Painter.ALL_ROWS ? end - start >= this.pixelNs : row === level)
        );
      });
      const rows = [time, time + slack].flatMap((moment) =>
        calls.outwards(calls.latestAt(lane, moment)),
      );
      const row = rows.find(
        (row) =>
          Math.min(calls.depth[row], lane.rows - 1) === level &&
          reaches(calls.start[row], calls.end[row]),
      );
      return (mark || row !== undefined) && { mark, row };
    };
    const gap = lane.gaps.find(({ from, to }) => from <= time && time < to);
    return within(0) || within((event.pointerType === "touch" ? 12 : 3) * this.pixelNs) || { gap };
  }

  describe(event) {
    const { calls, tip } = this;
    const { mark, row, gap } = event ? this.under(event) : {};
    tip.hidden = !mark && !gap && row === undefined;
    if (tip.hidden) return;
    const at = (start) => `at ${momentText(start, this.pixelNs)}`;
    if (mark)
      tip.replaceChildren(
        element("b", "", mark.text),
        `${timeText(mark.end - mark.start)}, ${at(mark.start)}`,
      );
    else if (gap) tip.replaceChildren(`${countText(gap.skipped)} calls here are only summarised`);
    else {
      const stall = calls.stall[row] ? ` and a stall of ${timeText(calls.stall[row])}` : "";
      const length =
        calls.duration[row] < 0
          ? calls.data.open
          : timeText(calls.duration[row] - calls.stall[row]);
      tip.replaceChildren(
        element("b", "name", calls.functionOf(row).text),
        `${length}${stall}, ${at(calls.start[row])}`,
      );
    }
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${event.clientY + 16}px`;
  }

  openAt(event) {
    const { row } = this.under(event);
    this.describe(row === undefined ? event : undefined);
    if (row !== undefined) this.go(`#timeline-call-${this.calls.id[row]}`);
  }

  openNearest() {
    const row = this.nearest();
    if (row !== undefined) this.go(`#timeline-call-${this.calls.id[row]}`);
  }

  step(direction) {
    if (!(this.choice?.row >= 0)) return this.openNearest();
    const row = this.calls.neighbour(this.choice.row, direction);
    if (row !== NO_ROW) this.go(`#timeline-call-${this.calls.id[row]}`, "replaceState");
  }

  stretchOf(...times) {
    const [from, to] = times
      .map((time) => Math.round(Math.max(this.run[0], Math.min(time, this.run[1]))))
      .sort((a, b) => a - b);
    return { row: NO_ROW, from, to };
  }

  preview(from, to) {
    this.draw(this.stretchOf(from, to));
  }

  select(...times) {
    const { from, to } = this.stretchOf(...times);
    this.go(`#timeline-${from}-${to}`);
  }

  close() {
    if (!this.panel.box.hidden) this.go("#timeline");
    this.scroller.focus({ preventScroll: true });
  }

  // A choice made in the timeline itself moves the view only to stay in sight.
  go(address, change = "pushState") {
    if (address !== location.hash) history[change](null, "", address);
    this.choose();
    if (this.choice && (this.choice.to < this.from || this.choice.from > this.to)) {
      this.pan(this.choice.from - (0.9 * this.from + 0.1 * this.to));
    }
  }

  // One that comes by a link is brought into view, with the keyboard's focus.
  follow() {
    if (!this.choose()) return;
    if (this.choice) this.lookAtChoice();
    if (history.state?.leftBy) return; // base.js returns to the link by which the reader left
    this.frame.scrollIntoView();
    this.panel.heading.focus({ preventScroll: true });
  }

  // Returns whether the address names anything.
  choose() {
    const { calls, panel } = this;
    const [isNamed, id, from, to] =
      location.hash.match(/^#timeline-(?:call-(\d+)|(\d+)-(\d+))$/) ?? [];
    const row = id ? calls.id.indexOf(Number(id)) : NO_ROW;
    panel.box.hidden = !isNamed;
    this.frame.classList.toggle("has-choice", Boolean(isNamed));
    this.choice = undefined;
    if (row !== NO_ROW) {
      this.choice = { row, from: calls.start[row], to: calls.end[row] };
      this.showLane(calls.laneAt(row));
      panel.showCall(row);
    } else if (id) panel.showMissing(id);
    else if (isNamed) {
      this.choice = this.stretchOf(Number(from), Number(to));
      panel.showStretch(this.choice.from, this.choice.to);
    }
    for (const button of panel.box.querySelectorAll(".of-call")) button.hidden = row === NO_ROW;
    panel.box.querySelector("[data-zoom=chosen]").hidden = !this.choice;
    this.draw();
    return Boolean(isNamed);
  }
}

for (const frame of document.querySelectorAll(".timeline")) Timeline.load(frame);
