// Calls the broker, and describes what it answers. A figure of -1 is not known.

import { withQuery } from './dom.js';

/**
 * @typedef {{id: number, up: boolean, address: string, rack: string, controller: boolean, leaders: number, replicas: number, stored: number, free: number}} Broker
 * @typedef {{name: string, internal: boolean, partitions: number, replicas: number, underReplicated: number, offline: number,
 *   written: number, records: number, size: number}} TopicRow
 * @typedef {{name: string, severity: 'critical' | 'warning', meaning: string, remedy: string, detail: string, since: string, brokers: number[]}} Trouble
 * @typedef {{at: number, id: string, brokers: Broker[], topics: TopicRow[], troubles: Trouble[], whole: boolean}} Cluster
 * @typedef {{partition: number, leader: number, replicas: number[], isr: number[], start: number, watermark: number, size: number,
 *   localStart: number, copiedEnd: number}} Partition
 * @typedef {TopicRow & {at: number, detail: Partition[], settings: Record<string, string>, tiered: boolean}} Topic
 *
 * @typedef {{text: string, binary?: boolean, cut?: boolean, size: number, schema?: string, undecoded?: string} | null} Excerpt
 * @typedef {{partition: number, offset: number, timestamp: number, marker?: string, transactional?: boolean,
 *   key: Excerpt, value: Excerpt, headers?: {name: Excerpt, value: Excerpt}[], headerCount: number}} KafkaRecord
 * @typedef {{records: KafkaRecord[], older: string, newer: string, hasOlder: boolean, hasNewer: boolean, notes: string[], gaps: string[]}} Records
 * @typedef {{records: KafkaRecord[], next: string, searched: number, left: number, notes: string[]}} Search
 *
 * @typedef {'problem' | 'warning' | 'note' | 'fine'} Severity
 * @typedef {{topic: string, partition: number, owner: string, committed: number, start: number, end: number, last?: 'record' | 'marker', shareLag?: number}} Position
 * @typedef {{severity: Severity, title: string, detail: string, record?: Position}} Finding
 * @typedef {{name: string, state: string, members: number, topics: string[], lag: number, uncounted: number, finding: Finding}} GroupRow
 * @typedef {{at: number, groups: GroupRow[], matching: number, notes: string[]}} Groups
 * @typedef {{id: string, instance: string, client: string, host: string, topics: string[], assigned: number, active?: string[], standby?: string[]}} Member
 * @typedef {{id: string, instance: string, client: string, host: string, heard?: string}} Witnessed
 * @typedef {{now: string, since: string, members: Witnessed[] | null, changes: (Witnessed & {at: string, cause: string, said?: string})[] | null}} History
 * @typedef {{state: string, protocol: string, assignor: string, coordinator: number, lag: number, members: Member[], partitions: Position[],
 *   samples: {at: number, lag: number, consumed: number}[], findings: Finding[], uncounted: number, history: History | null}} Group
 * @typedef {{group: string, topic: string, moves: {partition: number, from: number, to: number}[]}} Reset
 *
 * @typedef {{versions: number[], version: number, id: number, type: string, compatibility: string,
 *   references: {name: string, subject: string, version: number}[], text: string, against: number, changes: string}} Subject
 * @typedef {{key: string, value: string, secret: boolean, source: string}} Setting
 * @typedef {{principal: string, host: string, allows: boolean, operation: string, type: string, name: string, prefixed: boolean}} ACL
 * @typedef {{id: string, state: string, producer: string, coordinator: number, began: number, timeout: number, partitions: string[]}} Transaction
 *
 * @typedef {{session: {user: string, writes: boolean}, cluster: Cluster, topic: Topic, records: Records, record: KafkaRecord, search: Search,
 *   groups: Groups, group: Group, reset: Reset, subjects: string[], subject: Subject, settings: Setting[], acls: {enforced: boolean, acls: ACL[]},
 *   transactions: {transactions: Transaction[], matching: number, notes: string[]}}} Views
 */

/**
 * What a page is given. Its signal aborts when the visitor leaves it.
 * @typedef {{root: HTMLElement, query: URLSearchParams, signal: AbortSignal, writes: boolean, attempt: (work: () => Promise<void>) => Promise<void>}} Visit
 */

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {(error: unknown) => string} */
export const explain = (error) => (error instanceof Refusal ? error.message : 'The broker does not answer.');

/**
 * @param {string} path
 * @param {RequestInit} init
 * @returns {Promise<Response>}
 */
export async function call(path, init) {
  const response = await fetch(`api/${path}`, { ...init, headers: { 'X-Sazava-Console': '1' } });
  if (!response.ok) throw new Refusal(response.status, (await response.text()).trim());
  return response;
}

/**
 * @template {keyof Views} Name
 * @param {Name} name
 * @param {Record<string, string | number>} query
 * @param {AbortSignal} signal
 * @returns {Promise<Views[Name]>}
 */
export async function get(name, query, signal) {
  return (await call(withQuery(name, query), { signal })).json();
}

/**
 * Runs work again and again until the visit ends. A hidden tab asks nothing of the broker.
 * @param {Pick<Visit, 'signal' | 'attempt'>} visit
 * @param {() => Promise<void>} work
 * @param {number} pauseMillis
 */
export async function poll({ signal, attempt }, work, pauseMillis = 2000) {
  while (!signal.aborted) {
    if (document.hidden) {
      await new Promise((shown) => document.addEventListener('visibilitychange', shown, { once: true }));
      continue;
    }
    const began = performance.now();
    await attempt(work);
    // The more an answer costs, the less often it is asked for.
    await new Promise((rested) => setTimeout(rested, Math.max(pauseMillis, 2 * (performance.now() - began))));
  }
}

/**
 * Runs work until it has succeeded once.
 * @param {Pick<Visit, 'signal' | 'attempt'>} visit
 * @param {() => Promise<void>} work
 */
export function pollUntilDone({ signal, attempt }, work) {
  const done = new AbortController();
  poll({ signal: AbortSignal.any([signal, done.signal]), attempt }, async () => {
    await work();
    done.abort();
  });
}

/** @type {<Result>(method: string, path: string, order: object) => Promise<Result>} */
export const change = async (method, path, order) => (await call(path, { method, body: JSON.stringify(order) })).json();
