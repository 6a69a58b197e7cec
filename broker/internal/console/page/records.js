// The record browser. Every control changes the address, which says all that is shown.

import { sendRecord } from './actions.js';
import { changed, current, go } from './address.js';
import { get, poll, pollUntilDone } from './api.js';
import { h, patch } from './dom.js';
import { moment, zone } from './format.js';
import { aside, button, card, choice, labelled, topicHeading } from './parts.js';
import { columnTitles, recordRow } from './record.js';
import { search } from './search.js';

/** @import { Visit } from './api.js' */
/** @typedef {{topic: string, partition: string, seek: string, at: string}} Place */
/** @typedef {{notes: HTMLElement, rows: HTMLElement}} Sheet */

const tailRowsMax = 1000;
const tailPauseMillis = 500;
// As many as the broker merges into one page.
const partitionsAtOnce = 64;

/** @type {(text: string) => HTMLElement} Stays among the records. */
const gapRow = (text) => h('p', { class: 'gap-mark warning' }, text);

/** @type {(total: number) => (string | number)[][]} */
function partitionOptions(total) {
  const each = Array.from({ length: total }, (_, i) => [i, i]);
  if (total <= partitionsAtOnce) return [['', 'All'], ...each];
  const runs = each.filter(([i]) => i % partitionsAtOnce === 0).map(([i]) => [i ? `${i}-` : '', `${i} to ${Math.min(i + partitionsAtOnce, total) - 1}`]);
  return [...runs, ...each];
}

/** @type {(place: Place, from: string, partitions: number) => HTMLElement[]} */
function placeControls(place, from, partitions) {
  const partition = choice('partition', partitionOptions(partitions), place.partition);
  const seek = choice('seek', [['newest', 'The newest'], ['oldest', 'The oldest'], ['offset', 'An offset'], ['time', `A time, in ${zone}`]], from);
  const query = current();
  const offset = h('input', { id: 'offset', type: 'number', min: 0, value: query.get('offset') ?? 0, hidden: from !== 'offset', 'aria-label': 'Offset' });
  const time = h('input', {
    id: 'time', type: 'datetime-local', step: 1, value: moment(Number(query.get('time') ?? Date.now())).slice(0, 19).replace(' ', 'T'), hidden: from !== 'time', 'aria-label': 'Time',
  });
  partition.onchange = seek.onchange = offset.onchange = time.onchange = () => go(changed({
    partition: partition.value, before: '', after: '', tail: '', oldest: seek.value === 'oldest' ? 1 : '', offset: seek.value === 'offset' ? offset.value || 0 : '',
    time: seek.value === 'time' ? Math.max(new Date(time.value).getTime() || 0, 0) : '',
  }));
  return [labelled('Partition', partition), labelled('From', seek), offset, time];
}

/** @type {(query: URLSearchParams) => HTMLElement} */
function searchForm(query) {
  const text = h('input', { id: 'search-text', type: 'search', placeholder: 'Search', 'aria-label': 'Search', value: query.get('text') ?? '' });
  const within = choice('search-in', [['', 'Anywhere'], ['key', 'In keys'], ['value', 'In values'], ['header', 'In headers']], query.get('in') ?? '');
  const form = h('form', { class: 'search' }, text, within, h('button', { id: 'search' }, 'Search'));
  form.onsubmit = (event) => {
    event.preventDefault();
    go(changed({ text: text.value, in: within.value, before: '', after: '', tail: '' }));
  };
  return form;
}

/** @type {(visit: Visit, place: Place, sheet: Sheet, newestFirst: boolean) => HTMLElement[]} Returns its buttons. */
function showPage(visit, place, { notes, rows }, newestFirst) {
  const [older, newer] = [h('button', { id: 'older', disabled: true }, 'Older'), h('button', { id: 'newer', disabled: true }, 'Newer')];
  pollUntilDone(visit, async () => {
    const page = await get('records', place, visit.signal);
    const shown = [...page.gaps.map(gapRow), ...page.records.map((record) => recordRow(visit, place.topic, record))];
    patch(notes, ...page.notes.map(aside));
    rows.replaceChildren(...(newestFirst ? shown.reverse() : shown));
    rows.classList.add('read');
    older.disabled = !page.hasOlder;
    older.onclick = () => go(changed({ before: page.older, after: '' }));
    // More may have come by the time that it is pressed.
    newer.disabled = false;
    newer.onclick = () => go(page.hasNewer ? changed({ after: page.newer, before: '' }) : changed({ before: '', after: '', oldest: '', offset: '', time: '' }));
  });
  return [older, newer, button('tail', 'Live tail', () => go(changed({ tail: 1, before: '', after: '', oldest: '', offset: '', time: '' })))];
}

/** @type {(visit: Visit, place: Place, sheet: Sheet) => HTMLElement[]} Returns its button. */
function showTail(visit, place, { notes, rows }) {
  const dropped = gapRow(`The tail keeps its newest ${tailRowsMax} rows. Stop it to page back further.`);
  let cursor = '';
  poll(visit, async () => {
    for (let more = true; more && !document.hidden;) {
      const page = await get('records', { ...place, seek: cursor ? 'tail' : 'newest', at: cursor }, visit.signal);
      [cursor, more] = [page.newer, page.hasNewer && page.records.length > 0];
      patch(notes, ...page.notes.map(aside));
      rows.prepend(...[...page.gaps.map(gapRow), ...page.records.map((record) => recordRow(visit, place.topic, record))].reverse());
      rows.classList.add('read');
      if (rows.childElementCount > tailRowsMax) {
        while (rows.childElementCount > tailRowsMax) rows.lastChild?.remove();
        rows.append(dropped);
      }
    }
  }, tailPauseMillis);
  const stop = button('tail', 'Live tail', () => go(changed({ tail: '', before: cursor })));
  stop.ariaPressed = 'true';
  return [stop];
}

/** @param {Visit} visit */
export function recordsPage(visit) {
  const { query } = visit;
  const topic = query.get('name') ?? '';
  const from = ['offset', 'time', 'oldest'].find((key) => query.has(key)) ?? 'newest';
  const seek = ['before', 'after'].find((key) => query.has(key)) ?? from;
  const place = { topic, partition: query.get('partition') ?? '', seek, at: query.get(seek) ?? '' };
  const sheet = { notes: h('div'), rows: h('div', { id: 'records' }) };
  const controls = h('span', { class: 'tools' });
  /** @type {HTMLElement[]} */
  let buttons;
  if (query.has('text')) buttons = search(visit, { ...place, seek: seek === 'newest' ? 'oldest' : seek }, sheet);
  else if (query.has('tail')) buttons = showTail(visit, place, sheet);
  else buttons = showPage(visit, place, sheet, from === 'newest');
  visit.root.append(topicHeading(topic, 'records', sendRecord(visit, topic)),
    h('div', { class: 'tools' }, controls, searchForm(query), h('span', { class: 'gap' }), ...buttons),
    card('', sheet.notes, h('div', { class: 'scroll' }, columnTitles(), sheet.rows)));
  // Its success must not clear a fault in reading the records, and theirs is the one to show.
  pollUntilDone({ signal: visit.signal, attempt: (work) => work().catch(() => {}) }, async () => {
    const { partitions } = await get('topic', { name: topic }, visit.signal);
    controls.append(...placeControls(place, query.has('text') && from === 'newest' ? 'oldest' : from, partitions));
  });
}
