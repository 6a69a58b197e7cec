// The registry's subjects, and one subject's versions.

import { changed, go } from './address.js';
import { get, poll, pollUntilDone } from './api.js';
import { h, patch, withQuery } from './dom.js';
import { plural } from './format.js';
import { aside, card, choice, filterBox, heading, labelled, link, name, passes, table, tiles } from './parts.js';

/** @import { Visit } from './api.js' */

/** @param {Visit} visit */
export function schemasPage(visit) {
  const list = card('');
  /** @type {string[]} */
  let subjects = [];
  const show = () => patch(list, table(subjects.filter((subject) => passes(filter, subject)),
    filter.value ? 'No subject matches.' : 'No schema has been registered yet.', [['Subject', (subject) => link('schema', subject)]], 'from'));
  const filter = filterBox(show);
  visit.root.append(heading('Schemas', filter), list);
  poll(visit, async () => {
    subjects = await get('subjects', {}, visit.signal);
    show();
  }, 10_000);
}

/** @type {(line: string) => HTMLElement} */
function changedLine(line) {
  if (line.startsWith('@@')) return h('div', {}, h('small', {}, '⋯'));
  if (line.startsWith('+')) return h('ins', {}, line);
  return h(line.startsWith('-') ? 'del' : 'div', {}, line);
}

/** @type {(unified: string) => HTMLElement} */
const changesOf = (unified) => (unified ? h('pre', { id: 'changes' }, ...unified.split('\n').slice(2).map(changedLine)) : aside('The texts are the same.'));

/** @param {Visit} visit */
export function schemaPage(visit) {
  const subject = visit.query.get('name') ?? '';
  patch(visit.root, heading(name(subject)));
  pollUntilDone(visit, async () => {
    const schema = await get('subject', Object.fromEntries(visit.query), visit.signal);
    const options = schema.versions.map((version) => [version, version]);
    const version = choice('version', options, schema.version);
    const against = choice('against', [['', '–'], ...options], schema.against);
    version.onchange = () => go(changed({ version: version.value, against: '' }));
    against.onchange = () => go(changed({ against: against.value }));
    visit.root.replaceChildren(h('div', {},
      heading(name(subject), labelled('Version', version), options.length > 1 && labelled('Compared with', against)),
      tiles(
        ['Version', String(schema.version), `of ${plural(options.length, 'version')}`], ['Id', String(schema.id)], ['Format', schema.type.toLowerCase()],
        ['Compatibility', schema.compatibility.toLowerCase().replace('_', ' ') || '–']),
      schema.against > 0 && card(`Changes from version ${schema.against}`, changesOf(schema.changes)),
      card('Schema', h('pre', {}, schema.text)),
      schema.references.length > 0 && card('References', table(schema.references, '', [
        ['Name', (r) => name(r.name)],
        ['Subject', (r) => h('a', { href: withQuery('#/schema', { name: r.subject, version: r.version }) }, name(r.subject)), 'wide'],
        ['Version', (r) => String(r.version), 'number'],
      ]))));
  });
}
