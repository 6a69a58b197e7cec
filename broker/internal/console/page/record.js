// One record, as a row that opens.

import { call, explain, get } from './api.js';
import { h, withQuery } from './dom.js';
import { bytes, indented, moment, plural, zone } from './format.js';
import { aside, badge } from './parts.js';

/** @import { Child } from './dom.js' */
/** @import { Excerpt, KafkaRecord, Visit } from './api.js' */

const lineLength = 300;

/** @type {(excerpt: Excerpt) => HTMLElement} */
function line(excerpt) {
  if (!excerpt?.size) return h('i', {}, excerpt ? 'empty' : 'null');
  const text = excerpt.binary ? excerpt.text.replace(/../g, '$& ') : excerpt.text;
  return h('span', { class: 'line' }, excerpt.binary && badge('plain', 'hex'), excerpt.schema && badge('note', excerpt.schema.split(' ')[0].toLowerCase()), h('bdi', {}, text.slice(0, lineLength), excerpt.cut && '…'));
}

/** @type {(hex: string) => string} Sixteen bytes a line, beside those that are printable. */
const dump = (hex) => (hex.match(/.{1,32}/g) ?? []).map((row, i) => {
  const pairs = row.match(/../g) ?? [];
  const printable = String.fromCharCode(...pairs.map((pair) => parseInt(pair, 16))).replace(/[^ -~]/g, '·');
  return `${(i * 16).toString(16).padStart(4, '0')}  ${pairs.join(' ').padEnd(47)}  ${printable}`;
}).join('\n');

/** @type {(visit: Visit, topic: string, record: KafkaRecord, part: string | number, title: Child, excerpt: Excerpt) => HTMLElement} A number is a header's position. */
function field(visit, topic, { partition, offset }, part, title, excerpt) {
  if (!excerpt?.size) return h('h3', {}, title, line(excerpt));
  const save = h('button', {}, 'Download');
  save.onclick = () => visit.attempt(async () => {
    const response = await call(withQuery('bytes', { topic, partition, offset, part }), { signal: visit.signal });
    const href = URL.createObjectURL(await response.blob());
    h('a', { href, download: `${topic}-${partition}-${offset}.${part}` }).click();
    URL.revokeObjectURL(href);
  });
  return h('div', {},
    h('h3', {}, title, h('small', {}, bytes(excerpt.size), excerpt.schema && `, decoded by the schema ${excerpt.schema}`, excerpt.cut && ', of which the beginning is shown'), save),
    excerpt.undecoded && aside(`It starts as if it named a schema, but cannot be decoded: ${excerpt.undecoded}.`),
    h('pre', {}, excerpt.binary ? dump(excerpt.text) : indented(excerpt.text)));
}

/** @type {(visit: Visit, topic: string, record: KafkaRecord) => HTMLElement} */
function inside(visit, topic, record) {
  if (record.marker) return h('div', { class: 'inside' }, aside('This marker ends a transaction. It takes an offset, and no consumer is given it.'));
  const headers = record.headers ?? [];
  return h('div', { class: 'inside' },
    record.transactional && aside('This record is part of a transaction. If that aborts, read_committed consumers skip it.'),
    field(visit, topic, record, 'key', 'Key', record.key),
    field(visit, topic, record, 'value', 'Value', record.value),
    !record.value && aside('In a compacted topic, a null value deletes the key.'),
    ...headers.map((header, i) => field(visit, topic, record, i, h('bdi', {}, `Header ${header.name?.text ?? ''}`), header.value)),
    record.headerCount > headers.length && aside(`It has ${plural(record.headerCount, 'header')} in all.`));
}

export const columnTitles = () => h('div', { class: 'columns titles' },
  ...[`Time, ${zone}`, 'Partition', 'Offset', 'Key', 'Value', 'Size'].map((title) => h('span', {}, title)));

/** @type {(visit: Visit, topic: string, record: KafkaRecord) => HTMLElement} */
export function recordRow(visit, topic, record) {
  const row = h('details', { class: 'record' }, h('summary', { class: 'columns' },
    h('time', {}, moment(record.timestamp)),
    h('span', {}, String(record.partition)),
    h('span', {}, String(record.offset)),
    h('span', {}, !record.marker && line(record.key)),
    h('span', {}, record.marker ? badge(record.marker === 'abort' ? 'warning' : 'note', `${record.marker} marker`) : line(record.value)),
    h('span', {}, record.value && bytes(record.value.size))));
  const body = row.appendChild(h('div'));
  row.ontoggle = async () => {
    if (!row.open) return;
    try {
      body.replaceChildren(inside(visit, topic, await get('record', { topic, partition: record.partition, offset: record.offset }, visit.signal)));
    } catch (error) {
      body.replaceChildren(h('p', { class: 'refused' }, explain(error)));
    }
  };
  return row;
}
