// A table that is wider than its place says how many columns are out of view, and leads to them.
// One that is taller says so too, since its last row in view may look like its end.
/* global countText, element */
/* exported offerMoreColumns */

function offerMoreColumns(scroller) {
  const headers = [...scroller.querySelectorAll("th")];
  const more = element("button", "more-columns");
  more.type = "button";
  more.hidden = true;
  scroller.before(more);
  const below = element("p", "note more-rows");
  below.hidden = true;
  scroller.after(below);

  const cutOff = () => {
    const edge = scroller.getBoundingClientRect().left + scroller.clientWidth;
    return headers.filter((header) => header.getBoundingClientRect().right > edge + 1);
  };
  const describe = () => {
    const { length } = cutOff();
    more.hidden = !length && !scroller.scrollLeft;
    more.textContent = length ? `${countText(length, "more column")} →` : "← First columns";
    const hiddenPx = scroller.scrollHeight - scroller.clientHeight;
    below.hidden = hiddenPx < 2;
    below.textContent = hiddenPx - scroller.scrollTop < 2 ? "That is the last row." : "More rows ↓";
    scroller.classList.toggle("is-scrolled", scroller.scrollLeft > 0);
  };
  more.addEventListener("click", () => {
    const [next] = cutOff();
    if (!next) return scroller.scrollTo({ left: 0 });
    // It comes to rest beside the rows' names. One that is there already is too wide to fit.
    const distance = next.getBoundingClientRect().left - headers[0].getBoundingClientRect().right;
    return scroller.scrollBy({ left: distance > 1 ? distance : scroller.clientWidth / 2 });
  });
  scroller.addEventListener("scroll", describe, { passive: true });
  // The button changes the layout, which an observer may not do at once.
  const sizes = new ResizeObserver(() => requestAnimationFrame(describe));
  sizes.observe(scroller);
  sizes.observe(scroller.querySelector("table"));
}

for (const scroller of document.querySelectorAll(".scroller")) offerMoreColumns(scroller);
