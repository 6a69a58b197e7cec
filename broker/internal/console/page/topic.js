// One topic's partitions and throughput.

import { get, poll } from './api.js';
import { Rates, chart, sparkline } from './chart.js';
import { h, patch, withQuery } from './dom.js';
import { bytes, compact, count } from './format.js';
import { badge, card, health, name, table, tiles, topicHeading } from './parts.js';

/** @import { Partition, Visit } from './api.js' */

/** @type {(partition: Partition) => HTMLElement} */
const replicas = (partition) => h('span', {}, ...partition.replicas.map((id) =>
  (partition.isr.includes(id) ? badge('plain', String(id)) : badge('problem', `${id} out of sync`))));

/** @type {[string, (partition: Partition) => string, string][]} */
const tiers = [
  ['On disk from', (p) => count(p.localStart), 'number'],
  ['In the store below', (p) => count(p.copiedEnd), 'number'],
];

/** @param {Visit} visit */
export function topicPage(visit) {
  const topicName = visit.query.get('name') ?? '';
  const rates = new Rates();
  patch(visit.root, topicHeading(topicName, 'topic'));
  poll(visit, async () => {
    const topic = await get('topic', { name: topicName }, visit.signal);
    /** @type {[string, number][]} */
    const watermarks = topic.detail.map((p) => [String(p.partition), p.watermark]);
    rates.observe(topic.at, watermarks);
    const written = rates.sum(watermarks.map(([partition]) => partition));
    const settings = Object.entries(topic.settings);
    patch(visit.root,
      topicHeading(topicName, 'topic'),
      tiles(
        ['Partitions', count(topic.partitions), health(topic)],
        ['Records', count(topic.records), 'by their offsets'],
        [topic.tiered ? 'Size on disk' : 'Size', bytes(topic.size), topic.replicas > 1 ? `in each of ${topic.replicas} replicas` : 'with no other replica'],
        ['Written', compact(written.at(-1)?.value ?? -1), 'records a second']),
      card('Records written a second', chart(written)),
      card('Partitions', table(topic.detail, '', [
        ['Partition', (p) => h('a', { href: withQuery('#/records', { name: topicName, partition: p.partition }) }, String(p.partition))],
        ['Leader', (p) => (p.leader < 0 ? badge('problem', 'None') : String(p.leader))],
        ['Replicas and ISR', replicas, 'wide'],
        ['Log start', (p) => count(p.start), 'number'],
        ...(topic.tiered ? tiers : []),
        ['High watermark', (p) => count(p.watermark), 'number'],
        ['Size', (p) => bytes(p.size), 'number'],
        ['Records/s', (p) => compact(rates.latest(String(p.partition))), 'number'],
        ['', (p) => sparkline(rates.of(String(p.partition)))],
      ], 'from')),
      settings.length > 0 && card('Settings of its own', table(settings, '', [['Key', ([key]) => key], ['Value', ([, value]) => name(value), 'wide']])));
  });
}
