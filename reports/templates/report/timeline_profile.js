// Adds up the calls of a stretch, or of one call: by function, and as the tree of a flame graph.
/* global Mix, NO_ROW */
/* exported Profile */

class Profile {
  static OUTSIDE_CALLS = -1;
  static LEFT_OUT = ["gap", "[calls-not-in-this-page]", "", false];
  static STALL = ["gap", "[recorder-stall]", "", false];
  static NOT_TAKEN = ["gap", "[not-taken]", "", false];
  static DEEPEST_CALLS = 60; // deeper ones count in their callers' widths
  static NARROWEST_SHARE = 1e-4;

  constructor(calls, stacks, from, to) {
    Object.assign(this, { calls, stacks, from, to });
    this.root = Profile.node(NO_ROW);
    this.functions = new Map();
    this.samples = new Map(); // by function
    this.sampleCount = this.callCount = this.skippedCount = 0;
    this.hasGaps = false;
  }

  // The calls that have one chain of enclosing calls. `row` is the first of them.
  static node(row) {
    return {
      row,
      children: new Map(),
      taken: new Mix(),
      waits: new Mix(),
      count: 0,
      total: 0,
      own: 0,
      stall: 0,
      leftOut: 0,
    };
  }

  covered(start, end) {
    return Math.max(0, Math.min(end, this.to) - Math.max(start, this.from));
  }

  // Those of the rows from `first` up to `last` that reach into the stretch.
  add(lane, first = lane.first, last = lane.last) {
    const { start, end, parent } = this.calls;
    const nodes = new Array(last - first);
    for (let row = first; row < last && start[row] <= this.to; row++) {
      if (end[row] >= this.from)
        nodes[row - first] = this.addCall(row, nodes[parent[row] - first] ?? this.root);
    }
    for (const gap of lane.gaps) this.addGap(gap, (row) => nodes[row - first]);
    for (const { functionId, stack, weight } of this.stacks?.samplesOf(lane, this.from, this.to) ??
      []) {
      Mix.of(this.samples, functionId).add(stack, weight);
      this.sampleCount++;
    }
    return this;
  }

  addCall(row, above) {
    const { start, end, stall, function: functions } = this.calls;
    const id = functions[row];
    if (!above.children.has(id)) above.children.set(id, Profile.node(row));
    if (!this.functions.has(id)) this.functions.set(id, { count: 0, own: 0, longest: row });
    const [node, sums] = [above.children.get(id), this.functions.get(id)];
    const time = this.covered(start[row], end[row]);
    const isWithin = time === end[row] - start[row];
    const stalled = isWithin ? stall[row] : 0;
    node.sums = sums;
    node.count++;
    node.total += time;
    node.stall += stalled;
    above.stall -= stalled;
    this.addOwn(node, time - stalled);
    this.addOwn(above, stalled - time);
    sums.count++;
    if (this.calls.netTime(row) > this.calls.netTime(sums.longest)) sums.longest = row;
    const taken = this.stacks?.takenAt(row);
    if (taken) node.taken.add(...taken);
    for (const [cause, waited] of this.calls.holdUpsOf(row)) {
      node.waits.add(cause, isWithin ? waited : (waited * time) / (end[row] - start[row]));
    }
    this.callCount++;
    return node;
  }

  addOwn(node, time) {
    node.own += time;
    if (node.sums) node.sums.own += time;
  }

  // The time of calls that were left out is not the own time of the call around them.
  addGap({ after, from, to, skipped }, nodeOf) {
    if (!this.covered(from, to)) return;
    this.hasGaps = true;
    this.skippedCount += (skipped * this.covered(from, to)) / (to - from);
    for (const row of this.calls.outwards(after)) {
      const until = Math.max(from, Math.min(to, this.calls.end[row]));
      const node = nodeOf(row);
      if (node) {
        node.leftOut += this.covered(from, until);
        this.addOwn(node, -this.covered(from, until));
      }
      from = until;
    }
  }

  // In the form of render/html/flames.py.
  flames() {
    this.frames = new Map();
    this.rows = [];
    this.narrowest = -this.root.own * Profile.NARROWEST_SHARE;
    const top = { index: NO_ROW, children: new Map() };
    for (const node of this.root.children.values()) this.placeCalls(node, top, 1);
    for (const [stack, weight] of this.samples.get(Profile.OUTSIDE_CALLS) ?? []) {
      this.spend(top, this.stacks.frames(stack), Math.min(weight, this.to - this.from));
    }
    const rows = this.rows.map(([above, frame, total, count, own]) => {
      return [
        above,
        frame,
        Math.round(total),
        count === null ? null : Math.max(1, Math.round(count)),
        Math.round(own),
      ];
    });
    return { frames: [...this.frames.values()].map(({ frame }) => frame), views: [{ rows }] };
  }

  // Widens the path of `frames` below `place` by `time`, and gives its end.
  descend(place, frames, time) {
    for (const frame of frames) {
      const key = frame.slice(0, 3).join("\n");
      if (!this.frames.has(key)) this.frames.set(key, { frame, index: this.frames.size });
      if (!place.children.has(key)) {
        place.children.set(key, { index: this.rows.length, children: new Map() });
        this.rows.push([place.index, this.frames.get(key).index, 0, null, 0]);
      }
      place = place.children.get(key);
      this.rows[place.index][2] += time;
    }
    return place;
  }

  spend(place, frames, time) {
    const row = time >= 1 && this.rows[this.descend(place, frames, time).index];
    if (row) row[4] += time;
  }

  // An ocall's time is divided among the stacks that were taken at it.
  placeCalls(node, above, share, depth = 0) {
    const { text, kind } = this.calls.functionOf(node.row);
    for (const [frames, part] of this.callers(node, kind, share)) {
      const place = this.descend(above, [...frames, [kind, text, "", false]], part * node.total);
      this.rows[place.index][3] += part * node.count;
      this.spend(place, [Profile.STALL], part * node.stall);
      this.spend(place, [Profile.LEFT_OUT], part * node.leftOut);
      this.placeOwn(node, kind, place, part * this.placeWaits(node, place, part));
      for (const child of depth < Profile.DEEPEST_CALLS ? node.children.values() : [])
        this.placeCalls(child, place, part, depth + 1);
    }
  }

  // Returns the own time that remains. A stall of the recorder is often a wait too.
  placeWaits({ waits, own }, place, share) {
    const waited = Math.min(waits.total, own);
    for (const [cause, time] of waits) {
      this.spend(place, [["gap", `[${cause}]`, "", false]], (share * waited * time) / waits.total);
    }
    return own - waited;
  }

  callers(node, kind, share) {
    if (!this.stacks || kind === "ecall") return [[[], share]];
    const mix = node.taken.total ? node.taken : this.stacks.takenElsewhere(node.row);
    if (!mix?.total)
      return [[this.calls.parent[node.row] === NO_ROW ? [] : [Profile.NOT_TAKEN], share]];
    const parts =
      share * node.total > this.narrowest ? [...mix] : [[mix.heaviestFirst()[0][0], mix.total]];
    return parts.map(([stack, weight]) => [
      this.stacks.frames(stack, true),
      (share * weight) / mix.total,
    ]);
  }

  // A call's own time is divided among its function's samples. An ocall may also sleep, unsampled.
  placeOwn(node, kind, place, time) {
    const mix = this.samples.get(this.calls.function[node.row]) ?? new Mix();
    const whole = Math.max(mix.total, kind === "ecall" ? 1 : node.sums.own, 1);
    for (const [stack, weight] of mix)
      this.spend(place, this.stacks.frames(stack), (time * weight) / whole);
    this.spend(place, [], time * (1 - mix.total / whole));
  }
}
