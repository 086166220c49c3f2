// The zoomable timeline. Its data comes from render/html/timeline.py; times are nanoseconds.

class Timeline {
  static ROW = 22;
  static SHORTEST_VIEW_NS = 200;
  static UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];

  constructor(frame) {
    this.frame = frame;
    this.data = embeddedData(frame);
    this.scroller = frame.querySelector(".lanes");
    this.tip = frame.querySelector(".tip");
    this.ruler = frame.querySelector("canvas");
    this.lanes = this.data.lanes.map((lane) => this.addLane(lane));
    this.listen();
    this.look(...this.data.run);
  }

  // To the given precision, which a tick needs when it is zoomed in far from the start.
  static time(ns, precisionNs = ns / 100, unitOf = ns) {
    const [size, unit] = Timeline.UNITS.find(([size]) => unitOf >= size) ?? [1, "ns"];
    const digits = Math.ceil(Math.log10(size / Math.max(precisionNs, 1)) - 1e-9);
    return `${(ns / size).toFixed(Math.max(0, digits))} ${unit}`;
  }

  addLane(lane) {
    const decode = ([gaps, durations, names, depths]) => {
      let start = 0;
      return gaps.map((gap, i) => {
        start += gap;
        const end = durations[i] < 0 ? this.data.run[1] : start + durations[i];
        const row = Math.min(depths[i], this.data.rows - 1);
        return { start, end, row, open: durations[i] < 0, name: this.data.names[names[i]] };
      });
    };
    const spans = decode(lane.spans);
    const rows = spans.reduce((most, span) => Math.max(most, span.row + 1), lane.density ? 2 : 1);
    const line = this.scroller.appendChild(element("div", "lane"));
    const heading = line.appendChild(element("div"));
    heading.title = lane.label;
    heading.append(element("b", "", lane.label), element("span", "", lane.note));
    const canvas = line.appendChild(element("canvas"));
    canvas.style.height = `${rows * Timeline.ROW + 8}px`;
    // A summary does not say what its calls were; it takes the colour of the row's known ones.
    const colours = Array.from({ length: rows }, (_, row) => {
      const known = spans.findLast((span) => span.row === row && span.name.colour !== "creation");
      return known?.name.colour ?? "ocall";
    });
    return { ...lane, spans, colours, canvas };
  }

  listen() {
    const { frame, scroller } = this;
    const step = (share) => this.pan(share * (this.to - this.from));
    const actions = {
      in: () => this.zoom(0.5),
      out: () => this.zoom(2),
      fit: () => this.look(...this.data.run),
      calls: () => this.look(...this.data.closeUp),
      left: () => step(-0.2),
      right: () => step(0.2),
    };
    for (const button of frame.querySelectorAll("[data-zoom]")) {
      button.addEventListener("click", actions[button.dataset.zoom]);
    }
    frame.querySelector("select")?.addEventListener("change", ({ target }) => {
      this.look(...(target.value ? target.value.split(" ").map(Number) : this.data.run));
    });
    const keys = { "+": "in", "=": "in", "-": "out", 0: "fit", ArrowLeft: "left", ArrowRight: "right" };
    scroller.addEventListener("keydown", (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      actions[keys[event.key]]();
    });
    scroller.addEventListener("wheel", (event) => {
      // A plain turn of the wheel is left to the page.
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(event.deltaY / 200), this.timeAt(event));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX * this.nsPerPixel);
      else return;
      event.preventDefault();
    });
    let pressedX = 0;
    let lastX = 0;
    scroller.addEventListener("pointerdown", (event) => (pressedX = lastX = event.clientX));
    scroller.addEventListener("pointermove", (event) => {
      if (event.buttons === 1) this.pan((lastX - event.clientX) * this.nsPerPixel);
      lastX = event.clientX;
      this.describe(event);
    });
    scroller.addEventListener("pointerleave", () => (this.tip.hidden = true));
    scroller.addEventListener("click", (event) => {
      const href = this.spanAt(event)?.name.href;
      if (href && Math.abs(event.clientX - pressedX) < 4) location.hash = href;
    });
    scroller.addEventListener("scroll", () => this.draw());
    addEventListener("themechange", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.ruler);
  }

  get nsPerPixel() {
    return (this.to - this.from) / this.ruler.clientWidth;
  }

  timeAt(event) {
    return this.from + (event.clientX - this.ruler.getBoundingClientRect().left) * this.nsPerPixel;
  }

  zoom(factor, fixed = (this.from + this.to) / 2) {
    factor = Math.max(factor, Timeline.SHORTEST_VIEW_NS / (this.to - this.from));
    this.look(fixed - (fixed - this.from) * factor, fixed + (this.to - fixed) * factor);
  }

  pan(ns) {
    this.look(this.from + ns, this.to + ns);
  }

  look(from, to) {
    const [first, last] = this.data.run;
    const length = Math.min(Math.max(to - from, Timeline.SHORTEST_VIEW_NS), Math.max(last - first, 1));
    this.from = Math.max(first, Math.min(from, last - length));
    this.to = this.from + length;
    const start = Timeline.time(this.from, length / 100, this.to);
    this.frame.querySelector("output").value = `Showing ${Timeline.time(length)} from ${start}`;
    this.draw();
  }

  spanAt(event) {
    const lane = this.lanes.find((lane) => lane.canvas === event.target);
    if (!lane) return undefined;
    const [time, row] = [this.timeAt(event), Math.floor((event.offsetY - 4) / Timeline.ROW)];
    // The last is the one drawn on top, where deep calls share a row.
    const within = (slack) =>
      lane.spans.findLast((s) => s.row === row && s.start - slack <= time && time <= s.end + slack);
    return within(0) ?? within(2 * this.nsPerPixel);
  }

  describe(event) {
    const span = event.buttons ? undefined : this.spanAt(event);
    this.tip.hidden = !span;
    if (!span) return;
    const length = span.open ? this.data.open : Timeline.time(span.end - span.start);
    const start = Timeline.time(span.start, this.nsPerPixel);
    this.tip.replaceChildren(element("b", "name", span.name.text), `${length}, at ${start}`);
    this.tip.style.left = `${Math.min(event.clientX + 12, innerWidth - this.tip.offsetWidth - 20)}px`;
    this.tip.style.top = `${event.clientY + 16}px`;
  }

  draw() {
    if (!this.ruler.clientWidth) return;
    const style = getComputedStyle(this.frame);
    const colours = {};
    this.colour = (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));
    this.width = this.ruler.clientWidth;
    const pixelsPerNs = 1 / this.nsPerPixel;
    this.x = (ns) => Math.max(-2, Math.min(this.width + 2, (ns - this.from) * pixelsPerNs));
    const rough = Math.min(110, this.width / 3.5) * this.nsPerPixel;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = Math.max(1, power * [1, 2, 5, 10].find((factor) => power * factor >= rough));
    this.ticks = [];
    for (let ns = Math.ceil(this.from / step) * step; ns < this.to; ns += step) this.ticks.push(ns);

    const pen = this.cleared(this.ruler);
    pen.fillStyle = this.colour("muted");
    for (const ns of this.ticks) {
      const text = Timeline.time(ns, step, this.to);
      if (this.x(ns) + pen.measureText(text).width + 4 > this.width) break;
      pen.fillText(text, this.x(ns) + 4, this.ruler.clientHeight - 9);
    }
    for (const [name, start, end] of this.data.phases) {
      this.box(pen, start, end, 0, "outside", name, "text");
    }
    const visible = this.scroller.getBoundingClientRect();
    for (const lane of this.lanes) {
      const { top, bottom } = lane.canvas.getBoundingClientRect();
      if (bottom > visible.top && top < visible.bottom) this.drawLane(lane);
    }
  }

  cleared(canvas) {
    canvas.width = this.width * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${this.colour("sans")}`;
    pen.textBaseline = "middle";
    pen.fillStyle = this.colour("line");
    for (const ns of this.ticks) pen.fillRect(Math.floor(this.x(ns)), 0, 1, canvas.clientHeight);
    return pen;
  }

  box(pen, start, end, y, colour, text, textColour = "surface") {
    if (end < this.from || start > this.to) return;
    const [left, height] = [this.x(start), Timeline.ROW - 2];
    const width = this.x(end) - left;
    pen.fillStyle = this.colour("surface");
    if (width > 4) pen.fillRect(left, y, width, height);
    pen.fillStyle = this.colour(colour);
    pen.fillRect(left, y, width > 4 ? width - 1 : Math.max(width, 1), height);
    if (width < 36) return;
    pen.save();
    pen.beginPath();
    pen.rect(left, y, width - 4, height);
    pen.clip();
    pen.fillStyle = this.colour(textColour);
    // The colour already tells the kind, so that is the first thing to go.
    if (pen.measureText(text).width > width - 8) text = text.replace(RegExp(`^${colour}_`), "");
    pen.fillText(text, Math.max(left, 0) + 4, y + height / 2 + 0.5);
    pen.restore();
  }

  drawLane(lane) {
    const pen = this.cleared(lane.canvas);
    const top = (row) => 5 + row * Timeline.ROW;
    // Calls narrower than a pixel shade it by the share that they fill, and so does the summary.
    const shades = lane.colours.map(() => ({ share: new Float32Array(this.width), colour: [] }));
    const pixelNs = this.nsPerPixel;
    const wide = [];
    for (const span of lane.spans) {
      if (span.start > this.to) break;
      if (span.end < this.from) continue;
      const pixels = (span.end - span.start) / pixelNs;
      if (pixels >= 1.5) wide.push(span);
      else {
        const pixel = Math.floor(this.x(span.start));
        shades[span.row].share[pixel] += Math.max(pixels, 1e-6);
        shades[span.row].colour[pixel] = span.name.colour;
      }
    }
    if (lane.density) this.shadeSummary(pen, lane, shades);
    shades.forEach(({ share, colour }, row) => {
      share.forEach((filled, pixel) => {
        if (!filled) return;
        pen.globalAlpha = 0.35 + 0.65 * Math.min(filled, 1);
        pen.fillStyle = this.colour(colour[pixel] ?? lane.colours[row]);
        pen.fillRect(pixel, top(row), 1, Timeline.ROW - 2);
      });
    });
    pen.globalAlpha = 1;
    for (const { start, end, row, name, open } of wide) {
      this.box(pen, start, end, top(row), name.colour, name.text + (open ? ` (${this.data.open})` : ""));
    }
  }

  shadeSummary(pen, lane, shades) {
    const { start, slice, rows, exactUntil } = lane.density;
    const left = Math.max(0, Math.floor(this.x(exactUntil)));
    const right = Math.min(this.width, this.x(start + rows[0].length * slice));
    const pixelNs = this.nsPerPixel;
    const sliceAt = (pixel) => Math.max(0, (this.from + pixel * pixelNs - start) / slice);
    pen.fillStyle = this.colour("muted");
    for (let pixel = left; pixel < right; pixel++) {
      rows.forEach((percents, row) => {
        const covered = percents.slice(Math.floor(sliceAt(pixel)), Math.ceil(sliceAt(pixel + 1)));
        const sum = covered.reduce((a, b) => a + b, 0);
        if (sum) shades[row].share[pixel] = sum / covered.length / 100;
      });
      if (pixel % 4 === 0) pen.fillRect(pixel, lane.canvas.clientHeight - 3, 2, 2);
    }
  }
}

for (const frame of document.querySelectorAll(".timeline")) new Timeline(frame);
