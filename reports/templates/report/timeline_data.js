// The timeline's calls, as columns. render/html/timeline.py makes the data; times are nanoseconds.
/* exported Calls, NO_ROW, firstWhere, runningSums, unpack */

const NO_ROW = -1;

// The inverse of render/html/packing.py.
async function unpack({ rows, widths, text }) {
  const binary = atob(text);
  const compressed = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) compressed[i] = binary.charCodeAt(i);
  const stream = new Response(compressed).body.pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const columns = {};
  let offset = 0;
  for (const [name, width] of Object.entries(widths)) {
    const values = (columns[name] = new Float64Array(rows));
    // The lowest bit is the sign.
    for (let plane = 1, scale = 128; plane < width; plane++, scale *= 256) {
      const first = offset + plane * rows;
      for (let row = 0; row < rows; row++) values[row] += bytes[first + row] * scale;
    }
    for (let row = 0; width && row < rows; row++) {
      const size = values[row] + (bytes[offset + row] >> 1);
      values[row] = bytes[offset + row] & 1 ? -size - 1 : size;
    }
    offset += width * rows;
  }
  return columns;
}

function runningSums(steps) {
  for (let row = 1; row < steps.length; row++) steps[row] += steps[row - 1];
  return steps;
}

// The first of the numbers from `low` up to `high` for which `holds` does, or else `high`.
function firstWhere(low, high, holds) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

// A call is a row. Each lane's rows lie together, from `first` up to `last`, in order of start.
class Calls {
  static async load(data) {
    const holdUps = data.holdUps && (await unpack(data.holdUps));
    return new Calls(data, await unpack(data.calls), holdUps, await unpack(data.wakes));
  }

  constructor(data, columns, holdUps, wakes) {
    this.data = data;
    this.count = data.calls.rows;
    this.thread = runningSums(columns.threadStep);
    this.id = runningSums(columns.idStep);
    this.ordinal = runningSums(columns.ordinalStep);
    for (const name of ["function", "depth", "duration", "status", "stall"])
      this[name] = columns[name];
    this.placeInTime(columns.pause);
    this.parent = new Int32Array(this.count);
    this.lanes = data.lanes.map((lane) => this.laneOf(lane, columns.untilGap));
    this.holdUps = holdUps && { ...holdUps, id: runningSums(holdUps.idStep) };
    this.wakes = { ...wakes, start: runningSums(wakes.startStep) };
  }

  placeInTime(pauses) {
    const { depth, duration } = this;
    this.start = new Float64Array(this.count);
    this.end = new Float64Array(this.count);
    for (let row = 0, mark = 0; row < this.count; row++) {
      const start = (this.start[row] = mark + pauses[row]);
      this.end[row] = duration[row] < 0 ? Math.max(start, this.data.run[1]) : start + duration[row];
      mark = depth[row + 1] > depth[row] ? start : start + Math.max(duration[row], 0);
    }
  }

  // A gap is a stretch whose calls are not in the page. It follows the row `after`.
  laneOf(lane, untilGap) {
    const { depth, start, end, parent } = this;
    const first = firstWhere(0, this.count, (row) => this.thread[row] >= lane.thread);
    const last = firstWhere(first, this.count, (row) => this.thread[row] > lane.thread);
    const gaps = [];
    const addGap = (after, from, skipped) => {
      gaps.push({
        after,
        from,
        to: after + 1 < last ? start[after + 1] : this.data.run[1],
        skipped,
      });
    };
    const ordinalOf = (row) => (row < last ? this.ordinal[row] : lane.count);
    if (ordinalOf(first)) addGap(first - 1, this.data.run[0], ordinalOf(first));
    let deepest = lane.density?.rows[1].some(Boolean) ? 1 : 0;
    for (let row = first; row < last; row++) {
      let above = row > first ? row - 1 : NO_ROW;
      while (above !== NO_ROW && (depth[above] >= depth[row] || end[above] < start[row]))
        above = parent[above];
      parent[row] = above;
      deepest = Math.max(deepest, depth[row]);
      if (untilGap[row] >= 0)
        addGap(row, start[row] + untilGap[row], ordinalOf(row + 1) - ordinalOf(row) - 1);
    }
    const marks = lane.marks.map(([start, length, text, colour, row]) => ({
      start,
      end: start + length,
      text,
      colour,
      row,
    }));
    for (const mark of marks) deepest = Math.max(deepest, mark.row);
    return { ...lane, first, last, gaps, marks, rows: Math.min(deepest + 1, this.data.rows) };
  }

  functionOf(row) {
    return this.data.functions[this.function[row]];
  }

  // Without the recorder's stalls. A call that never returned lasts until the end of the run.
  netTime(row) {
    return this.end[row] - this.start[row] - this.stall[row];
  }

  laneAt(row) {
    return this.lanes.find((lane) => lane.first <= row && row < lane.last);
  }

  // The last of the lane's calls to have begun by then.
  latestAt(lane, time) {
    const row = firstWhere(lane.first, lane.last, (row) => this.start[row] > time) - 1;
    return row < lane.first ? NO_ROW : row;
  }

  // The call itself, and then those around it.
  outwards(row) {
    const rows = [];
    for (; row !== NO_ROW; row = this.parent[row]) rows.push(row);
    return rows;
  }

  // The row after the last of the calls that are nested in this one.
  afterNested(row) {
    const { last } = this.laneAt(row);
    let next = row + 1;
    while (next < last && this.parent[next] >= row) next++;
    return next;
  }

  // The next or the previous call on the thread that is nested no deeper.
  neighbour(row, direction) {
    const { first, last } = this.laneAt(row);
    let next = row + direction;
    while (next >= first && next < last && this.depth[next] > this.depth[row]) next += direction;
    return next >= first && next < last ? next : NO_ROW;
  }

  // Of a long sleep: when it was ended, on which lane, and in which ecall if the page has that.
  wakeOf(row) {
    const { start, thread, waker, untilWake } = this.wakes;
    let at = firstWhere(0, start.length, (at) => start[at] >= this.start[row]);
    while (start[at] === this.start[row] && thread[at] !== this.thread[row]) at++;
    const lane = start[at] === this.start[row] && this.lanes.find((of) => of.thread === waker[at]);
    if (!lane) return undefined;
    const time = start[at] + untilWake[at];
    const ecall = this.outwards(this.latestAt(lane, time)).find(
      (each) => this.functionOf(each).kind === "ecall" && this.end[each] >= time,
    );
    return { time, lane, ecall };
  }

  // Each time that it was off the CPU, as a cause and a time.
  holdUpsOf(row) {
    if (!this.holdUps) return [];
    const { id, cause, time } = this.holdUps;
    const found = [];
    for (
      let at = firstWhere(0, id.length, (at) => id[at] >= this.id[row]);
      id[at] === this.id[row];
      at++
    ) {
      found.push([this.data.causes[cause[at]], time[at]]);
    }
    return found;
  }
}
