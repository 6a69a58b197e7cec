// The pieces that the pages share.

import { changed, current, remember } from './address.js';
import { h, withQuery } from './dom.js';
import { count } from './format.js';

/** @import { Child } from './dom.js' */
/** @import { Severity, TopicRow } from './api.js' */

const rowsMax = 500;

/** @type {(text: string) => HTMLElement} Someone's own text, which cannot reorder or overrun what is around it. */
export const name = (text) => h('bdi', { class: 'name', title: text }, text || '(empty)');

/** @type {(page: 'topic' | 'group' | 'schema', text: string) => HTMLElement} */
export const link = (page, text) => h('a', { href: withQuery(`#/${page}`, { name: text }) }, name(text));

/** @type {(severity: Severity | 'plain', text: string) => HTMLElement} */
export const badge = (severity, text) => h('span', { class: `badge ${severity}`, title: text }, text);

/** @type {(text: string) => HTMLElement} */
export const aside = (text) => h('p', { class: 'aside' }, text);

/** @type {(title: string, ...content: Child[]) => HTMLElement} */
export const card = (title, ...content) => h('section', { class: 'card' }, title && h('h2', {}, title), ...content);

/** @type {(...figures: [label: string, value: Child, remark?: Child][]) => HTMLElement} */
export const tiles = (...figures) => h('div', { class: 'tiles' }, ...figures.map(([label, value, remark]) =>
  h('div', { class: 'card' }, h('h2', {}, label), h('strong', {}, value), h('div', { class: 'remark' }, remark))));

/** @type {(title: Child, ...tools: Child[]) => HTMLElement} */
export const heading = (title, ...tools) => h('div', { class: 'heading' }, h('h1', {}, title), ...tools);

/** @type {(topic: Pick<TopicRow, 'offline' | 'underReplicated'>) => HTMLElement} */
export function health({ offline, underReplicated }) {
  if (offline) return badge('problem', `${count(offline)} offline`);
  return underReplicated ? badge('warning', `${count(underReplicated)} under-replicated`) : badge('fine', 'In sync');
}

/** @type {(topic: string, shown: string, ...tools: Child[]) => HTMLElement} */
export const topicHeading = (topic, shown, ...tools) => heading(name(topic), ...tools, h('nav', { class: 'tabs' },
  ...[['topic', 'Partitions'], ['topic-settings', 'Settings'], ['records', 'Records']].map(([page, title]) =>
    h('a', { href: withQuery(`#/${page}`, { name: topic }), 'aria-current': page === shown && 'page' }, title))));

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
export const labelled = (label, control) => h('label', {}, label, control);

/** @type {(id: string, options: (string | number)[][], chosen: string | number) => HTMLSelectElement} Each option is a value and its text. */
export const choice = (id, options, chosen) => h('select', { id },
  ...options.map(([value, text]) => h('option', { value, selected: String(value) === String(chosen) }, String(text))));

/** @type {(id: string, text: string, act: () => void) => HTMLButtonElement} */
export const button = (id, text, act) => Object.assign(h('button', { id, type: 'button' }, text), { onclick: act });

/** @type {(show: () => void) => HTMLInputElement} */
export function filterBox(show) {
  const box = h('input', { id: 'filter', type: 'search', placeholder: 'Filter', 'aria-label': 'Filter', value: current().get('filter') ?? '' });
  box.oninput = () => {
    remember({ filter: box.value, from: '' });
    show();
  };
  return box;
}

/** @type {(box: HTMLInputElement, ...texts: string[]) => boolean} */
export const passes = (box, ...texts) => texts.join(' ').toLowerCase().includes(box.value.toLowerCase());

/** @type {(key: string) => number} */
export const firstRow = (key) => Math.max(Math.floor(Number(current().get(key))) || 0, 0);

/** @type {(total: number, key?: string) => Child} The address holds the first row's position under the key. */
export function pager(total, key = 'from') {
  const from = firstRow(key);
  return (total > rowsMax || from > 0) && h('p', { class: 'aside pager' },
    `${count(Math.min(from + 1, total))} to ${count(Math.min(from + rowsMax, total))} of ${count(total)}`,
    from > 0 && h('a', { href: changed({ [key]: Math.max(from - rowsMax, 0) }) }, 'Previous'),
    from + rowsMax < total && h('a', { rel: 'next', href: changed({ [key]: from + rowsMax }) }, 'Next'));
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {string} ifEmpty
 * @param {[title: string, cell: (row: Row) => Child, className?: string][]} columns
 * @param {string} key Pages the rows, unless it is empty.
 * @returns {HTMLElement}
 */
export function table(rows, ifEmpty, columns, key = '') {
  if (rows.length === 0) return h('p', { class: 'empty' }, ifEmpty);
  return h('div', {}, key && pager(rows.length, key), h('div', { class: 'scroll' },
    h('table', {},
      h('thead', {}, h('tr', {}, ...columns.map(([title, , className]) => h('th', { class: className }, title)))),
      h('tbody', {}, ...(key ? rows.slice(firstRow(key), firstRow(key) + rowsMax) : rows).map((row) =>
        h('tr', {}, ...columns.map(([, cell, className]) => h('td', { class: className }, cell(row)))))))));
}
