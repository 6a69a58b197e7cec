// A search through a topic, in steps, so that it shows its progress and can be stopped.

import { get } from './api.js';
import { h, patch } from './dom.js';
import { count, plural } from './format.js';
import { aside, button } from './parts.js';
import { recordRow } from './record.js';

/** @import { Visit } from './api.js' */
/** @import { Place, Sheet } from './records.js' */

const matchesAtOnce = 200;

/** @type {(visit: Visit, place: Place, sheet: Sheet) => HTMLElement[]} Returns its button. */
export function search(visit, place, { notes, rows }) {
  const wanted = { text: visit.query.get('text') ?? '', in: visit.query.get('in') ?? '' };
  /** @type {Set<string>} */
  const remarks = new Set();
  let [next, searched, left] = [place, 0, -1];
  /** @type {AbortController | null} */
  let running = null;

  function show() {
    const state = running ? 'Searching' : 'Stopped';
    toggle.textContent = running ? 'Stop' : 'Go on';
    toggle.hidden = left === 0;
    patch(notes,
      h('p', { class: 'aside', id: 'progress' }, h('progress', { max: searched + Math.max(left, 0) || 1, value: searched }),
        `${left === 0 ? 'Done' : state}: ${plural(rows.childElementCount, 'record')} found in ${count(searched)} of ${count(left < 0 ? -1 : searched + left)} offsets.`),
      ...[...remarks].map(aside));
  }

  async function run() {
    const own = new AbortController();
    const enough = rows.childElementCount + matchesAtOnce;
    running = own;
    await visit.attempt(async () => {
      while (left !== 0 && rows.childElementCount < enough) {
        show();
        const step = await get('search', { ...next, ...wanted }, AbortSignal.any([visit.signal, own.signal]));
        [next, searched, left] = [{ ...place, seek: 'after', at: step.next }, searched + step.searched, step.left];
        for (const note of step.notes) remarks.add(note);
        rows.append(...step.records.map((record) => recordRow(visit, place.topic, record)));
        if (step.searched === 0) break; // What is left cannot be read.
      }
    });
    if (running === own) running = null;
    show();
  }

  const toggle = button('stop', '', () => (running ? running.abort() : run()));
  run();
  return [toggle];
}
