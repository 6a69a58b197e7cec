// The cluster's page, and the list of topics.

import { createTopic } from './actions.js';
import { remember } from './address.js';
import { get, poll } from './api.js';
import { Rates, chart, sparkline } from './chart.js';
import { h, patch } from './dom.js';
import { bytes, compact, count, zoned } from './format.js';
import { badge, card, filterBox, heading, health, link, name, passes, table, tiles } from './parts.js';

/** @import { Broker, Cluster, TopicRow, Trouble, Visit } from './api.js' */

const busiestShown = 6;

/** @type {(visit: Visit, rates: Rates, show: (cluster: Cluster) => void) => Promise<void>} */
const watch = (visit, rates, show) => poll(visit, async () => {
  const cluster = await get('cluster', {}, visit.signal);
  rates.observe(cluster.at, cluster.topics.map((topic) => [topic.name, topic.written]));
  show(cluster);
});

/** @type {(topics: TopicRow[], rates: Rates, ifEmpty: string) => HTMLElement} */
const topicTable = (topics, rates, ifEmpty) => table(topics, ifEmpty, [
  ['Topic', (topic) => link('topic', topic.name), 'wide'],
  ['Health', health],
  ['Partitions', (topic) => count(topic.partitions), 'number'],
  ['Replicas', (topic) => count(topic.replicas), 'number'],
  ['Records', (topic) => count(topic.records), 'number'],
  ['Size', (topic) => bytes(topic.size), 'number'],
  ['Records/s', (topic) => compact(rates.latest(topic.name)), 'number'],
  ['', (topic) => sparkline(rates.of(topic.name))],
], 'from');

/** @type {(broker: Broker) => HTMLElement} */
function role(broker) {
  if (!broker.up) return badge('problem', 'Down');
  return broker.controller ? badge('note', 'Controller') : badge('fine', 'Up');
}

/** @type {(brokers: Broker[]) => HTMLElement} */
const brokerTable = (brokers) => table(brokers, 'No broker is ready.', [
  ['Id', (broker) => String(broker.id)],
  ['Address', (broker) => h('span', {}, name(broker.address || '–'), broker.rack && badge('plain', broker.rack)), 'wide'],
  ['State', role],
  ['Leaders', (broker) => count(broker.leaders), 'number'],
  ['Replicas', (broker) => count(broker.replicas), 'number'],
  ['Stored', (broker) => bytes(broker.stored), 'number'],
  ['Free', (broker) => bytes(broker.free), 'number'],
]);

/** @type {(trouble: Trouble) => HTMLElement} */
const troubleCard = (trouble) => h('section', { class: `card finding ${trouble.severity === 'critical' ? 'problem' : 'warning'}` },
  h('h2', {}, trouble.meaning),
  h('p', {}, h('code', {}, trouble.name), ': ', h('bdi', {}, trouble.detail), '. ', trouble.remedy),
  h('p', {}, `Since ${zoned(trouble.since)}, says broker ${trouble.brokers.join(', ')}.`));

/** @type {(cluster: Cluster) => HTMLElement} */
function attendance({ brokers, troubles, whole }) {
  const down = brokers.filter((broker) => !broker.up).length;
  if (down > 0) return badge('problem', `${down} down`);
  if (troubles.some((trouble) => trouble.name === 'voter_down')) return badge('warning', 'A voter is down');
  return whole ? badge('fine', 'All up') : badge('plain', 'That you may see');
}

/** @param {Visit} visit */
export function clusterPage(visit) {
  const rates = new Rates();
  watch(visit, rates, (cluster) => {
    const { id, brokers, topics, troubles } = cluster;
    const own = topics.filter((topic) => !topic.internal);
    const written = rates.sum(own.map((topic) => topic.name));
    const up = brokers.filter((broker) => broker.up).length;
    /** @type {(figure: 'partitions' | 'offline' | 'underReplicated') => number} */
    const total = (figure) => topics.reduce((sum, topic) => sum + topic[figure], 0);
    /** @type {(topic: TopicRow) => number} */
    const activity = (topic) => rates.of(topic.name).reduce((sum, point) => sum + point.value, 0);
    patch(visit.root,
      heading('Cluster', h('code', {}, id)),
      h('div', {}, ...troubles.map(troubleCard)),
      tiles(
        ['Brokers', count(up), attendance(cluster)],
        ['Topics', count(own.length), `and ${topics.length - own.length} internal`],
        ['Partitions', count(total('partitions')), health({ offline: total('offline'), underReplicated: total('underReplicated') })],
        ['Written', compact(written.at(-1)?.value ?? -1), 'records a second']),
      own.length > 0 && card('Records written a second', chart(written)),
      card('Brokers', brokerTable(brokers)),
      card('Busiest topics', topicTable(own.toSorted((a, b) => activity(b) - activity(a)).slice(0, busiestShown), rates, 'There are no topics yet.')));
  });
}

/** @param {Visit} visit */
export function topicsPage(visit) {
  const rates = new Rates();
  const internal = h('input', { type: 'checkbox', checked: visit.query.has('internal') });
  const list = card('');
  /** @type {TopicRow[]} */
  let topics = [];
  const show = () => {
    const wanted = topics.filter((topic) => (internal.checked || !topic.internal) && passes(filter, topic.name));
    patch(list, topicTable(wanted, rates, filter.value ? 'No topic matches.' : 'There are no topics yet.'));
  };
  const filter = filterBox(show);
  internal.oninput = () => {
    remember({ internal: internal.checked ? 1 : '' });
    show();
  };
  visit.root.append(heading('Topics', h('label', {}, internal, 'Internal'), filter, createTopic(visit)), list);
  watch(visit, rates, (cluster) => {
    topics = cluster.topics;
    show();
  });
}
