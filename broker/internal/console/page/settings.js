// A broker's settings, and a topic's.

import { alterTopic, deleteTopic } from './actions.js';
import { changed, go } from './address.js';
import { get, pollUntilDone } from './api.js';
import { h, patch } from './dom.js';
import { badge, card, choice, filterBox, heading, labelled, passes, table, topicHeading } from './parts.js';

/** @import { Child } from './dom.js' */
/** @import { Setting, Visit } from './api.js' */

const sources = new Map([['topic', 'The topic'], ['broker', 'This broker'], ['cluster', 'The cluster'], ['file', 'Start-up'], ['default', 'Default']]);

/** @type {(settings: Setting[], ...tools: Child[]) => HTMLElement} Those that someone has set come first. */
function sheet(settings, ...tools) {
  const list = card('');
  const sorted = settings.toSorted((a, b) => Number(a.source === 'default') - Number(b.source === 'default'));
  const show = () => patch(list, table(sorted.filter(({ key, value }) => passes(filter, key, value)), 'No setting matches.', [
    ['Key', ({ key }) => key, 'wraps'],
    ['Value', ({ value, secret }) => (secret ? h('i', {}, 'hidden') : h('bdi', {}, value)), 'wide wraps'],
    ['Set by', ({ source }) => badge(source === 'default' ? 'plain' : 'note', sources.get(source) ?? source)],
  ]));
  const filter = filterBox(show);
  show();
  return h('div', {}, h('div', { class: 'tools' }, filter, h('span', { class: 'gap' }), ...tools), list);
}

/** @param {Visit} visit */
export function settingsPage(visit) {
  const title = visit.root.appendChild(heading('Settings'));
  pollUntilDone(visit, async () => {
    const up = (await get('cluster', {}, visit.signal)).brokers.filter((broker) => broker.up);
    const id = visit.query.get('broker') ?? up[0].id;
    const broker = choice('broker', up.map((b) => [b.id, b.id]), id);
    broker.onchange = () => go(changed({ broker: broker.value }));
    title.replaceChildren(h('h1', {}, 'Settings'), labelled('Broker', broker));
    visit.root.append(sheet(await get('settings', { broker: id }, visit.signal)));
  });
}

/** @param {Visit} visit */
export function topicSettingsPage(visit) {
  const topic = visit.query.get('name') ?? '';
  visit.root.append(topicHeading(topic, 'topic-settings', deleteTopic(visit, topic)));
  pollUntilDone(visit, async () => {
    const settings = await get('settings', { topic }, visit.signal);
    visit.root.append(sheet(settings, alterTopic(visit, topic, settings)));
  });
}
