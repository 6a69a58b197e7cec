// The record browser.

import { get, poll } from './api.js';
import { h, patch } from './dom.js';
import { plural } from './format.js';
import { aside, card, topicHeading } from './parts.js';
import { columnTitles, recordRow } from './record.js';

/** @import { Records, Visit } from './api.js' */

const tailRowsMax = 200;
const tailPauseMillis = 1000;

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
const labelled = (label, control) => h('label', {}, label, control);

/** @param {Visit} visit */
export function recordsPage(visit) {
  const topic = visit.query.get('name') ?? '';
  const partition = h('select', { id: 'partition' }, h('option', { value: '' }, 'All'));
  const seek = h('select', { id: 'seek' }, ...[['newest', 'The newest'], ['oldest', 'The oldest'], ['offset', 'An offset'], ['time', 'A time']]
    .map(([value, text]) => h('option', { value, selected: value === 'offset' && visit.query.has('offset') }, text)));
  const offset = h('input', { id: 'offset', type: 'number', min: 0, value: visit.query.get('offset') ?? 0, 'aria-label': 'Offset' });
  const time = h('input', { id: 'time', type: 'datetime-local', step: 1, 'aria-label': 'Time' });
  const older = h('button', { id: 'older', disabled: true }, 'Older');
  const newer = h('button', { id: 'newer', disabled: true }, 'Newer');
  const tail = h('button', { id: 'tail', 'aria-pressed': 'false' }, 'Live tail');
  const notes = h('div');
  const rows = h('div', { id: 'records' });
  visit.root.append(topicHeading(topic, 'records'),
    h('div', { class: 'tools' }, labelled('Partition', partition), labelled('From', seek), offset, time, h('span', { class: 'gap' }), older, newer, tail),
    card('', notes, h('div', { class: 'scroll' }, columnTitles(), rows)));

  let reading = new AbortController();

  /** @type {(tailing: boolean) => AbortSignal} Ends whatever was being read. */
  function begin(tailing) {
    reading.abort();
    reading = new AbortController();
    tail.ariaPressed = String(tailing);
    older.disabled = newer.disabled = true;
    return AbortSignal.any([visit.signal, reading.signal]);
  }

  /** @type {(from: string, at: string, signal: AbortSignal) => Promise<Records>} */
  async function read(from, at, signal) {
    const page = await get('records', { topic, partition: partition.value, seek: from, at }, signal);
    patch(notes, ...page.notes.map(aside), page.skipped > 0 && aside(`Records come faster than they can be shown: ${plural(page.skipped, 'offset')} just went by.`));
    return page;
  }

  /** @type {(page: Records) => HTMLElement[]} */
  const rowsOf = (page) => page.records.map((record) => recordRow(visit, topic, record));

  /** @type {(from: string, at: string, newestFirst: boolean) => Promise<void>} */
  const showPage = (from, at, newestFirst) => visit.attempt(async () => {
    const page = await read(from, at, begin(false));
    rows.replaceChildren(...(newestFirst ? rowsOf(page).reverse() : rowsOf(page)));
    older.disabled = !page.hasOlder;
    newer.disabled = !page.hasNewer;
    older.onclick = () => showPage('before', page.older, newestFirst);
    newer.onclick = () => showPage('after', page.newer, newestFirst);
  });

  function showChosen() {
    offset.hidden = seek.value !== 'offset';
    time.hidden = seek.value !== 'time';
    const at = seek.value === 'time' ? String(Math.max(new Date(time.value).getTime() || 0, 0)) : offset.value || '0';
    return showPage(seek.value, at, seek.value === 'newest');
  }

  function startTail() {
    const signal = begin(true);
    let cursor = '';
    seek.value = 'newest';
    offset.hidden = time.hidden = true;
    poll({ signal, attempt: visit.attempt }, async () => {
      const page = await read(cursor ? 'tail' : 'newest', cursor, signal);
      if (!cursor) rows.replaceChildren();
      cursor = page.newer;
      rows.prepend(...rowsOf(page).reverse());
      while (rows.childElementCount > tailRowsMax) rows.lastChild?.remove();
    }, tailPauseMillis);
  }

  partition.onchange = seek.onchange = offset.onchange = time.onchange = showChosen;
  tail.onclick = () => (tail.ariaPressed === 'true' ? begin(false) : startTail());
  offset.hidden = time.hidden = true;
  visit.attempt(async () => {
    for (const p of (await get('topic', { name: topic }, visit.signal)).detail) {
      partition.append(h('option', { selected: String(p.partition) === visit.query.get('partition') }, String(p.partition)));
    }
  }).then(() => {
    if (tail.ariaPressed === 'false') showChosen();
  });
}
