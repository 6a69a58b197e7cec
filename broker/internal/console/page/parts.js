// The pieces that the pages share.

import { h, withQuery } from './dom.js';
import { count } from './format.js';

/** @import { Child } from './dom.js' */
/** @import { Severity, TopicRow } from './api.js' */

const rowsMax = 500;

/** @type {(text: string) => HTMLElement} Someone's own text, which cannot reorder or overrun what is around it. */
export const name = (text) => h('bdi', { class: 'name', title: text }, text || '(empty)');

/** @type {(page: 'topic' | 'group', text: string) => HTMLElement} */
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

/** @type {(topic: string, current: 'topic' | 'records') => HTMLElement} */
export const topicHeading = (topic, current) => heading(name(topic), h('nav', { class: 'tabs' },
  h('a', { href: withQuery('#/topic', { name: topic }), 'aria-current': current === 'topic' && 'page' }, 'Partitions'),
  h('a', { href: withQuery('#/records', { name: topic }), 'aria-current': current === 'records' && 'page' }, 'Records')));

/**
 * @template Row
 * @param {Row[]} rows
 * @param {string} ifEmpty
 * @param {[title: string, cell: (row: Row) => Child, className?: string][]} columns
 * @returns {HTMLElement}
 */
export function table(rows, ifEmpty, columns) {
  if (rows.length === 0) return h('p', { class: 'empty' }, ifEmpty);
  return h('div', { class: 'scroll' },
    h('table', {},
      h('thead', {}, h('tr', {}, ...columns.map(([title, , className]) => h('th', { class: className }, title)))),
      h('tbody', {}, ...rows.slice(0, rowsMax).map((row) =>
        h('tr', {}, ...columns.map(([, cell, className]) => h('td', { class: className }, cell(row))))))),
    rows.length > rowsMax && aside(`The first ${rowsMax} of ${count(rows.length)} are shown.`));
}
