// Keeps short histories, and draws them.

import { h, svg } from './dom.js';
import { clock, compact, zone } from './format.js';

/** @typedef {{at: number, value: number}} Point */

const memoryMillis = 300_000;
const spanMinMillis = 10_000;

/** Turns running totals into rates a second. */
export class Rates {
  /** @type {Map<string, {last: Point, points: Point[]}>} */
  #series = new Map();

  /**
   * Forgets any series that totals leaves out. An unknown or falling total gives no point.
   * @param {number} at
   * @param {[string, number][]} totals
   */
  observe(at, totals) {
    this.#series = new Map(totals.map(([name, value]) => {
      const { last, points } = this.#series.get(name) ?? { last: { at, value }, points: [] };
      if (at > last.at && last.value >= 0 && value >= last.value) points.push({ at, value: (1000 * (value - last.value)) / (at - last.at) });
      return [name, { last: { at, value }, points: points.filter((point) => point.at > at - memoryMillis) }];
    }));
  }

  /** @type {(name: string) => Point[]} */
  of = (name) => this.#series.get(name)?.points ?? [];

  /** @type {(name: string) => number} */
  latest = (name) => this.of(name).at(-1)?.value ?? -1;

  /** @type {(names: string[]) => Point[]} */
  sum = (names) => {
    /** @type {Map<number, number>} */
    const sums = new Map();
    for (const { at, value } of names.flatMap(this.of)) sums.set(at, (sums.get(at) ?? 0) + value);
    return [...sums].map(([at, value]) => ({ at, value })).sort((a, b) => a.at - b.at);
  };
}

/** @type {(points: Point[]) => number} A round figure at or above the highest point. */
function ceiling(points) {
  const highest = Math.max(1, ...points.map((point) => point.value));
  const unit = 10 ** Math.floor(Math.log10(highest));
  return unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= highest) ?? 10);
}

/** @type {(points: Point[]) => [number, number]} */
function period(points) {
  const end = points[points.length - 1].at;
  return [Math.min(points[0].at, end - spanMinMillis), end];
}

/** @type {(points: Point[], className: string) => SVGElement} */
function plot(points, className) {
  const drawing = svg('svg', { class: className, viewBox: '0 0 100 100', preserveAspectRatio: 'none', 'aria-hidden': 'true' });
  if (points.length < 2) return drawing;
  const [from, to] = period(points);
  const top = ceiling(points);
  /** @type {(point: Point) => string} */
  const x = (point) => ((100 * (point.at - from)) / (to - from)).toFixed(2);
  const line = points.map((point) => `${x(point)},${(100 - (100 * point.value) / top).toFixed(2)}`).join(' ');
  drawing.append(svg('polygon', { points: `${x(points[0])},100 ${line} 100,100` }), svg('polyline', { points: line }));
  return drawing;
}

/** @type {(points: Point[]) => SVGElement} */
export const sparkline = (points) => plot(points.slice(-30), 'plot spark');

/** @type {(points: Point[]) => HTMLElement} */
export function chart(points) {
  if (points.length < 2) return h('div', { class: 'chart waiting' }, 'Measuring…');
  const top = ceiling(points);
  const [from, to] = period(points);
  return h('div', { class: 'chart' },
    h('div', { class: 'scale' }, ...[top, top / 2, 0].map((value) => h('span', {}, compact(value)))),
    plot(points, 'plot'),
    h('div', { class: 'times' }, ...[from, (from + to) / 2, to].map((at) => h('span', {}, clock(at), at === to && ` ${zone}`))));
}
