// One record, as a row that opens.

import { call } from './api.js';
import { h, withQuery } from './dom.js';
import { bytes, indented, moment, plural } from './format.js';
import { aside, badge, table } from './parts.js';

/** @import { Excerpt, KafkaRecord, Visit } from './api.js' */

const lineLength = 300;

/** @type {(excerpt: Excerpt) => HTMLElement} */
function line(excerpt) {
  if (!excerpt?.size) return h('i', {}, excerpt ? 'empty' : 'null');
  const text = excerpt.binary ? excerpt.text.replace(/../g, '$& ') : excerpt.text;
  return h('span', { class: 'line' }, excerpt.binary && badge('plain', 'hex'), h('bdi', {}, text.slice(0, lineLength), excerpt.cut && '…'));
}

/** @type {(hex: string) => string} Sixteen bytes a line, beside those that are printable. */
const dump = (hex) => (hex.match(/.{1,32}/g) ?? []).map((row, i) => {
  const pairs = row.match(/../g) ?? [];
  const printable = String.fromCharCode(...pairs.map((pair) => parseInt(pair, 16))).replace(/[^ -~]/g, '·');
  return `${(i * 16).toString(16).padStart(4, '0')}  ${pairs.join(' ').padEnd(47)}  ${printable}`;
}).join('\n');

/** @type {(visit: Visit, topic: string, record: KafkaRecord, part: 'key' | 'value') => HTMLElement | null} */
function field(visit, topic, record, part) {
  const excerpt = record[part];
  if (!excerpt?.size) return null;
  const { partition, offset } = record;
  const save = h('button', {}, 'Download');
  save.onclick = () => visit.attempt(async () => {
    const response = await call(withQuery('bytes', { topic, partition, offset, part }), { signal: visit.signal });
    const href = URL.createObjectURL(await response.blob());
    h('a', { href, download: `${topic}-${partition}-${offset}.${part}` }).click();
    URL.revokeObjectURL(href);
  });
  return h('div', {},
    h('h3', {}, part === 'key' ? 'Key' : 'Value', h('small', {}, bytes(excerpt.size), excerpt.cut && ', of which the beginning is shown'), save),
    h('pre', {}, excerpt.binary ? dump(excerpt.text) : indented(excerpt.text)));
}

/** @type {(visit: Visit, topic: string, record: KafkaRecord) => HTMLElement} */
function inside(visit, topic, record) {
  const headers = record.headers ?? [];
  return h('div', { class: 'inside' },
    record.marker && aside('This marker ends a transaction. It takes an offset, and no consumer is given it.'),
    record.transactional && aside('This record is part of a transaction. If that aborts, read_committed consumers skip it.'),
    field(visit, topic, record, 'key'),
    field(visit, topic, record, 'value'),
    !record.marker && !record.value && aside('The value is null: in a compacted topic, that deletes the key.'),
    headers.length > 0 && table(headers, '', [['Header', (header) => line(header.name)], ['Value', (header) => line(header.value), 'wide']]),
    record.headerCount > headers.length && aside(`It has ${plural(record.headerCount, 'header')} in all.`));
}

export const columnTitles = () => h('div', { class: 'columns titles' },
  ...['Time', 'Partition', 'Offset', 'Key', 'Value', 'Size'].map((title) => h('span', {}, title)));

/** @type {(visit: Visit, topic: string, record: KafkaRecord) => HTMLElement} */
export function recordRow(visit, topic, record) {
  const row = h('details', { class: 'record' }, h('summary', { class: 'columns' },
    h('time', {}, moment(record.timestamp)),
    h('span', {}, String(record.partition)),
    h('span', {}, String(record.offset)),
    h('span', {}, !record.marker && line(record.key)),
    h('span', {}, record.marker ? badge(record.marker === 'abort' ? 'warning' : 'note', `${record.marker} marker`) : line(record.value)),
    h('span', {}, record.value && bytes(record.value.size))));
  row.addEventListener('toggle', () => row.append(inside(visit, topic, record)), { once: true });
  return row;
}
