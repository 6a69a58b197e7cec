// The changes that a visitor can make.

import { go } from './address.js';
import { change, get } from './api.js';
import { ask, mistake, pairsOf } from './dialog.js';
import { h, withQuery } from './dom.js';
import { count, indented, plural, zone } from './format.js';
import { button, choice, labelled, name, table } from './parts.js';

/** @import { Child } from './dom.js' */
/** @import { Setting, Visit } from './api.js' */

/** @type {(...content: Child[]) => HTMLElement} */
const say = (...content) => h('p', {}, ...content);

/** @type {(id: string, placeholder: string) => HTMLInputElement} */
const positive = (id, placeholder) => h('input', { id, type: 'number', min: 1, max: 32767, placeholder });

/** @type {(id: string, text?: string) => HTMLTextAreaElement} */
const pairsBox = (id, text = '') => h('textarea', { id, rows: 4, placeholder: 'key=value, one on each line', spellcheck: 'false' }, text);

/** @type {(title: string, pairs: [string, string | null][]) => Child} */
const pairsTable = (title, pairs) => pairs.length > 0 &&
  table(pairs, '', [[title, ([key]) => name(key)], ['Value', ([, value]) => (value === null ? h('i', {}, 'back to its default') : name(value)), 'wide']]);

/** @type {(visit: Visit) => Child} */
export const createTopic = (visit) => visit.writes && button('create', 'Create a topic', () => {
  const topic = h('input', { id: 'topic-name', required: true });
  const [partitions, replicas, settings] = [positive('partitions', 'the default'), positive('replicas', 'the default'), pairsBox('settings')];
  ask(visit, 'Create a topic', [labelled('Name', topic), labelled('Partitions', partitions), labelled('Replicas', replicas), labelled('Settings', settings)], () => {
    const pairs = pairsOf(settings.value);
    const order = { name: topic.value.trim(), partitions: Number(partitions.value), replicas: Number(replicas.value), settings: Object.fromEntries(pairs) };
    /** @type {(n: number, noun: string) => string} */
    const amount = (n, noun) => (n ? plural(n, noun) : `the default number of ${noun}s`);
    return {
      summary: [say('Create ', name(order.name), ` with ${amount(order.partitions, 'partition')} and ${amount(order.replicas, 'replica')}?`), pairsTable('Setting', pairs)],
      verb: 'Create',
      act: async () => {
        await change('POST', 'topic', order);
        go(withQuery('#/topic', { name: order.name }));
      },
    };
  });
});

/** @type {(visit: Visit, topic: string, settings: Setting[]) => Child} */
export const alterTopic = (visit, topic, settings) => visit.writes && button('alter', 'Change', () => {
  const before = new Map(settings.filter(({ source }) => source === 'topic').map(({ key, value }) => [key, value]));
  const [partitions, own] = [positive('partitions', 'as many as now'), pairsBox('settings', [...before].map((pair) => pair.join('=')).join('\n'))];
  ask(visit, 'Change the topic', [labelled('Partitions', partitions), labelled('Settings of its own', own)], () => {
    const after = new Map(pairsOf(own.value));
    /** @type {[string, string | null][]} */
    const changes = [...new Set([...before.keys(), ...after.keys()])].filter((key) => before.get(key) !== after.get(key)).map((key) => [key, after.get(key) ?? null]);
    if (changes.length === 0 && !partitions.value) throw mistake('nothing has been changed');
    return {
      summary: [
        say('Change ', name(topic), '?'), pairsTable('Setting', changes),
        partitions.value && say(`It grows to ${plural(Number(partitions.value), 'partition')}. That cannot be undone, and keys will go to other partitions than before.`),
      ],
      verb: 'Change',
      act: async () => {
        await change('PATCH', 'topic', { name: topic, partitions: Number(partitions.value), settings: Object.fromEntries(changes) });
        go(location.hash);
      },
    };
  });
});

/** @type {(visit: Visit, topic: string) => Child} */
export const deleteTopic = (visit, topic) => visit.writes && button('delete', 'Delete', () => {
  const typed = h('input', { id: 'topic-name', required: true, autocomplete: 'off' });
  ask(visit, 'Delete the topic', [labelled("Type the topic's name", typed)], () => {
    if (typed.value.trim() !== topic) throw mistake(`that is not "${topic}"`);
    return {
      summary: [say('Delete ', name(topic), ' and all its records, for good?'),
        topic === '_schemas' && say('A schema registry keeps its schemas there. Records that name them can then no longer be decoded, and their ids go to other schemas.')],
      verb: 'Delete',
      act: async () => {
        await change('DELETE', 'topic', { name: topic });
        go('#/topics');
      },
    };
  });
});

/** @type {(part: string) => {fields: Child[], read: () => {text: string | null, encodes: boolean}}} */
function partFields(part) {
  const text = h('textarea', { id: `send-${part}`, rows: part === 'key' ? 1 : 6, spellcheck: 'false', 'aria-label': `The ${part}` });
  const as = choice(`send-${part}-as`, [['text', 'Text'], ['schema', 'JSON for the latest schema'], ['null', 'Null']], 'text');
  as.onchange = () => { text.hidden = as.value === 'null'; };
  // A key that is left empty is no key.
  const isNull = () => as.value === 'null' || (part === 'key' && !text.value);
  return { fields: [labelled(part === 'key' ? 'Key' : 'Value', as), text], read: () => ({ text: isNull() ? null : text.value, encodes: as.value === 'schema' }) };
}

/** @type {(visit: Visit, topic: string) => Child} */
export const sendRecord = (visit, topic) => visit.writes && button('send', 'Send a record', () => {
  const partition = h('input', { id: 'send-partition', type: 'number', min: 0, placeholder: 'by its key' });
  const [keyFields, valueFields, headers] = [partFields('key'), partFields('value'), pairsBox('send-headers')];
  ask(visit, 'Send a record', [...keyFields.fields, ...valueFields.fields, labelled('Headers', headers), labelled('Partition', partition)], () => {
    const [key, value, pairs] = [keyFields.read(), valueFields.read(), pairsOf(headers.value)];
    const order = {
      topic, partition: partition.value, key: key.text, value: value.text, headers: pairs, encode: [key.encodes && 'key', value.encodes && 'value'].filter(Boolean),
    };
    return {
      summary: [
        say('Send this to ', name(topic), key.text === null ? ', with no key' : h('span', {}, ', with the key ', name(key.text)), '?'),
        value.text === null ? say('Its value is null: in a compacted topic, that deletes the key.') : h('pre', {}, indented(value.text)), pairsTable('Header', pairs),
      ],
      verb: 'Send',
      act: async () => {
        /** @type {{partition: number, offset: number}} */
        const sent = await change('POST', 'record', order);
        go(withQuery('#/records', { name: topic, ...sent }));
      },
    };
  });
});

/** @type {(visit: Visit, group: string, topics: string[]) => void} */
export function resetGroup(visit, group, topics) {
  const topic = choice('reset-topic', topics.map((t) => [t, t]), topics[0]);
  const partition = h('input', { id: 'reset-partition', type: 'number', min: 0, placeholder: 'all' });
  const seek = choice('reset-to', [['oldest', 'The oldest record'], ['newest', 'The end'], ['offset', 'An offset'], ['time', `A time, in ${zone}`]], 'oldest');
  const at = h('input', { id: 'reset-at', hidden: true, step: 1, 'aria-label': 'The offset or time' });
  seek.onchange = () => {
    at.required = seek.value === 'offset' || seek.value === 'time';
    at.hidden = !at.required;
    at.type = seek.value === 'time' ? 'datetime-local' : 'number';
  };
  ask(visit, 'Reset the offsets', [labelled('Topic', topic), labelled('Partition', partition), labelled('To', seek), at], async () => {
    const place = seek.value === 'time' ? new Date(at.value).getTime() : at.value;
    const plan = await get('reset', { group, topic: topic.value, partition: partition.value, seek: seek.value, at: place }, visit.signal);
    return {
      summary: [
        say('Move ', name(group), ' in ', name(plan.topic), '? It must have no members.'),
        table(plan.moves, '', [['Partition', (m) => String(m.partition)], ['From', (m) => count(m.from), 'number'], ['To', (m) => count(m.to), 'number']]),
      ],
      verb: 'Reset',
      act: async () => {
        await change('POST', 'reset', plan);
        go(location.hash);
      },
    };
  });
}
