// What one call waited for, and who ended each wait for a lock.
/* global callLink, element, timeText */
/* exported waitList */

const MOST_LISTED_WAITS = 10;
const NOTABLE_WAKE_UP_SHARE = 0.1;

// Of the call in row `first`, whose nested calls end before row `after`. Waits are added up by
// cause and function, each with a link to the call that waited longest.
function waitList(calls, first, after) {
  const waits = new Map();
  for (let row = first; row < after; row++) {
    const { lock } = calls.functionOf(row);
    const words = lock === "wake" ? "waking another thread" : "waiting for a lock";
    const netTime = calls.netTime(row);
    for (const [cause, waited] of lock ? [[words, netTime]] : calls.holdUpsOf(row)) {
      // A stall of the recorder is often a wait too, and is not the call's.
      const time = Math.min(waited, netTime);
      const key = `${cause} ${calls.function[row]}`;
      const wait = waits.get(key) ?? { cause, count: 0, total: 0, most: -1 };
      wait.count++;
      wait.total += time;
      if (time > wait.most) Object.assign(wait, { most: time, row });
      waits.set(key, wait);
    }
  }
  const longest = [...waits.values()].sort((a, b) => b.total - a.total).slice(0, MOST_LISTED_WAITS);
  const lines = longest.map(({ cause, count, total, row }) => {
    const line = element("div");
    line.append(
      `${timeText(total)} ${cause}, in `,
      row === first ? "this call itself" : callLink(calls, row),
      ...wokenBy(calls, row, count > 1 ? "The longest was woken" : "Woken"),
    );
    return line;
  });
  if (!calls.holdUps) return [...lines, "Time off the CPU: not measured in this trace"];
  return lines.length ? lines : ["None seen. Only long stretches off the CPU are measured."];
}

function wokenBy(calls, row, opening) {
  const wake = calls.functionOf(row).lock === "sleep" && calls.wakeOf(row);
  if (!wake) return [];
  const lag = calls.end[row] - wake.time;
  const isLate = calls.duration[row] >= 0 && lag >= NOTABLE_WAKE_UP_SHARE * calls.duration[row];
  return [
    `. ${opening} by `,
    ...(wake.ecall === undefined ? [] : [callLink(calls, wake.ecall), " on "]),
    `thread ${wake.lane.label}`,
    isLate ? `, and ran again only ${timeText(lag)} later` : "",
  ];
}
