// Maps a session's time to the width of the timeline.

const MIN_IDLE_MS = 30000;
const MIN_WINDOW_MS = 10;
const ROOM_TO_GROW = 1.5;
// A narrower pause is not drawn.
const MIN_PAUSE_PIXELS = 3;
const TICK_PIXELS = 84;
const TICK_STEPS_MS = [1, 2, 5, 10, 20, 50, 100, 200, 500]
  .concat([1, 2, 5, 10, 15, 30].map((s) => s * 1000))
  .concat([1, 2, 5, 10, 15, 30, 60, 120, 360, 720, 1440].map((m) => m * 60000));

// A session may rest for hours between two prompts. Such pauses are cut short,
// so a position is a time with the pauses before it taken out.
class Scale {
  // A live session grows. Its scale then keeps the previous one's view, and leaves room to grow into.
  constructor(intervals, previous, isGrowing) {
    this.periods = [];
    for (const { from, to } of intervals.toSorted((a, b) => a.from - b.from)) {
      const last = this.periods.at(-1);
      if (last && from - last.to < MIN_IDLE_MS) last.to = Math.max(last.to, to);
      else this.periods.push({ from, to });
    }
    this.origin = this.periods[0].from;
    const busy = Math.max(MIN_WINDOW_MS, sum(this.periods, (period) => period.to - period.from));
    const keepsPauses = previous && (previous.isZoomed || previous.periods.length === this.periods.length);
    this.pause = keepsPauses ? previous.pause : Math.min(MIN_IDLE_MS, busy / Math.max(30, 5 * this.periods.length));
    let position = 0;
    for (const period of this.periods) {
      period.position = position;
      position += period.to - period.from + this.pause;
    }
    const length = Math.max(MIN_WINDOW_MS, position - this.pause);
    this.room = previous?.room >= length ? previous.room : length * (isGrowing ? ROOM_TO_GROW : 1);
    this.min = -this.room / 60;
    this.max = this.room - this.min;
    this.width = previous?.width ?? 1;
    if (previous?.isZoomed) this.show(previous.start + this.position(previous.origin), previous.length);
    else this.fit();
  }

  get isZoomed() { return this.length < this.max - this.min; }

  position(time) {
    let low = 0;
    for (let high = this.periods.length - 1; low < high; ) {
      const middle = Math.ceil((low + high) / 2);
      if (this.periods[middle].from <= time) low = middle;
      else high = middle - 1;
    }
    const period = this.periods[low];
    return period.position + (low === this.periods.length - 1 ? time : Math.min(time, period.to)) - period.from;
  }

  pixels(length) { return (length / this.length) * this.width; }
  x(time) { return this.pixels(this.position(time) - this.start); }

  show(start, length) {
    this.length = Math.min(Math.max(length, MIN_WINDOW_MS), this.max - this.min);
    this.start = Math.min(Math.max(start, this.min), this.max - this.length);
  }

  fit() { this.show(this.min, Infinity); }
  pan(pixels) { this.show(this.start + (pixels / this.width) * this.length, this.length); }

  // Keeps the time at x where it is.
  zoom(factor, x) {
    const length = Math.max(this.length / factor, MIN_WINDOW_MS);
    this.show(this.start + (x / this.width) * (this.length - length), length);
  }

  frame({ from, to }) {
    const length = Math.max(this.position(to) - this.position(from), MIN_WINDOW_MS);
    this.show(this.position(from) - length / 10, length * 1.2);
  }

  reveal({ from, to }) {
    if (this.x(to) < 0 || this.x(from) > this.width) this.show(this.position(from) - this.length / 3, this.length);
  }

  ticks() {
    const step = TICK_STEPS_MS.find((ms) => this.pixels(ms) >= TICK_PIXELS) ?? TICK_STEPS_MS.at(-1);
    const ticks = [];
    const add = (time) => {
      const x = this.x(time);
      if (x >= 0 && !(x - ticks.at(-1)?.x < TICK_PIXELS * 0.9)) ticks.push({ offset: time - this.origin, x });
    };
    for (const period of this.periods) {
      const first = period.from + Math.max(0, this.start - period.position);
      const last = Math.min(period === this.periods.at(-1) ? Infinity : period.to, period.from + this.start + this.length - period.position);
      for (let time = this.origin + Math.ceil((first - this.origin) / step) * step; time <= last; time += step) add(time);
    }
    return ticks;
  }

  pauses() {
    return this.periods.slice(1)
      .map((period) => ({ x: this.x(period.from) - this.pixels(this.pause), width: this.pixels(this.pause) }))
      .filter(({ x, width }) => width >= MIN_PAUSE_PIXELS && x + width > 0 && x < this.width);
  }
}
