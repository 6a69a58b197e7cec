// The list of groups, and one group's page.

import { resetGroup } from './actions.js';
import { get, poll } from './api.js';
import { chart, sparkline } from './chart.js';
import { h, patch, withQuery } from './dom.js';
import { clock, compact, count, plural, zone, zoned } from './format.js';
import { aside, badge, button, card, filterBox, firstRow, heading, link, name, pager, table, tiles } from './parts.js';

/** @import { Finding, Group, History, Position, Visit } from './api.js' */
/** @import { Point } from './chart.js' */

const historyPoints = 30;
const rateMillis = 30_000;

/** @type {(state: string) => string} */
const spaced = (state) => state.replace(/\B[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);

/** @type {(group: {lag: number, uncounted: number}) => string} */
const lagText = ({ lag, uncounted }) => (uncounted > 0 && lag >= 0 ? `≥ ${count(lag)}` : count(lag));

/** @param {Visit} visit */
export function groupsPage(visit) {
  const filter = filterBox(() => {});
  const list = card('');
  /** @type {Map<string, Point[]>} */
  let lags = new Map();
  const refresh = async () => {
    const asked = filter.value;
    const { at, groups, matching, notes } = await get('groups', { filter: asked, from: firstRow('from') }, visit.signal);
    if (asked !== filter.value) return;
    lags = new Map(groups.map((group) => [group.name, [...(lags.get(group.name) ?? []), { at, value: Math.max(group.lag, 0) }].slice(-historyPoints)]));
    patch(list, ...notes.map(aside), pager(matching),
      table(groups, asked ? 'No group matches.' : 'There are no groups yet.', [
        ['Group', (group) => link('group', group.name), 'wide'],
        ['Diagnosis', ({ finding }) => badge(finding.severity, finding.title)],
        ['State', (group) => spaced(group.state)],
        ['Topics', (group) => (group.topics.length === 1 ? link('topic', group.topics[0]) : plural(group.topics.length, 'topic'))],
        ['Members', (group) => count(group.members), 'number'],
        ['Lag', lagText, 'number'],
        ['', (group) => sparkline(lags.get(group.name) ?? [])],
      ]));
  };
  filter.onchange = () => visit.attempt(refresh);
  visit.root.append(heading('Groups', filter), list);
  poll(visit, refresh);
}

/** @type {(position: Position, text: string) => HTMLElement} */
const recordLink = ({ topic, partition, committed }, text) =>
  h('a', { href: withQuery('#/records', { name: topic, partition, offset: committed }) }, text);

/** @type {(finding: Finding) => HTMLElement} */
const findingCard = ({ severity, title, detail, record }) => h('section', { class: `card finding ${severity}` },
  h('h2', {}, title), h('p', {}, detail, ' ', record && recordLink(record, 'See that record')));

/** @type {(samples: Group['samples']) => number} Over long enough to span several commits. */
function consumedPerSecond(samples) {
  const last = samples[samples.length - 1];
  const first = samples.find((sample) => sample.at >= last.at - rateMillis) ?? last;
  return first === last ? -1 : (1000 * (last.consumed - first.consumed)) / (last.at - first.at);
}

/** @type {(position: Position) => number} */
const lagOf = ({ committed, end, last, shareLag }) => (last === 'marker' ? 0 : shareLag ?? (committed < 0 || end < 0 ? -1 : Math.max(end - committed, 0)));

/** @type {(history: History | null, id: string) => string} */
function lastHeard(history, id) {
  const heard = history?.members?.find((member) => member.id === id)?.heard;
  return history && heard ? `${Math.round((Date.parse(history.now) - Date.parse(heard)) / 1000)} s ago` : '–';
}

/** @type {(history: History) => HTMLElement} */
const changesCard = ({ since, changes }) => card('Who came and went', table((changes ?? []).toReversed(), 'Nobody.', [
  [`Time, ${zone}`, (change) => clock(Date.parse(change.at))],
  ['Client', (change) => name(change.instance || change.client)],
  ['Host', (change) => change.host.replace(/^\//, '')],
  ['It', (change) => change.cause],
  ['Its own words', (change) => (change.said ? name(change.said) : '–'), 'wide'],
]), aside(`The coordinator remembers back to ${zoned(since)}.`));

/** @type {[string, (member: Group['members'][number]) => HTMLElement][]} */
const taskColumns = [
  ['Active tasks', (member) => name(member.active?.join(', ') ?? '–')],
  ['Standby tasks', (member) => name(member.standby?.join(', ') ?? '–')],
];

/** @param {Visit} visit */
export function groupPage(visit) {
  const groupName = visit.query.get('name') ?? '';
  /** @type {string[]} */
  let topics = [];
  const reset = Object.assign(button('reset', 'Reset offsets', () => resetGroup(visit, groupName, topics)), { hidden: true });
  const body = h('div');
  visit.root.append(heading(name(groupName), reset), body);
  poll(visit, async () => {
    const group = await get('group', { name: groupName }, visit.signal);
    const clients = new Map(group.members.map((member) => [member.id, member.instance || member.client]));
    const shared = group.protocol === 'share';
    topics = [...new Set(group.partitions.map((p) => p.topic))];
    reset.hidden = !visit.writes || topics.length === 0;
    patch(body,
      h('div', {}, ...group.findings.map(findingCard)),
      tiles(
        ['State', spaced(group.state), `coordinated by broker ${group.coordinator}`],
        ['Members', count(group.members.length), name([group.protocol, group.assignor].filter(Boolean).join(', '))],
        ['Lag', lagText(group), group.uncounted ? `leaves out ${plural(group.uncounted, 'partition')}` : `records in ${plural(group.partitions.length, 'partition')}`],
        [shared ? 'Finished' : 'Committed', compact(consumedPerSecond(group.samples)), 'records a second']),
      card('Lag', chart(group.samples.map(({ at, lag }) => ({ at, value: lag })))),
      card('Partitions', table(group.partitions, 'The group owns no partition, and has committed no offset.', [
        ['Topic', (p) => link('topic', p.topic)],
        ['Partition', (p) => String(p.partition)],
        [shared ? 'Assigned to, among others' : 'Owner', (p) => (p.owner ? name(clients.get(p.owner) ?? p.owner) : '–'), 'wide'],
        [shared ? 'Oldest unfinished' : 'Committed', (p) => (p.committed < 0 ? '–' : recordLink(p, count(p.committed))), 'number'],
        ['High watermark', (p) => count(p.end), 'number'],
        ['Lag', (p) => count(lagOf(p)), 'number'],
      ], 'from')),
      card('Members', table(group.members, 'The group has no members.', [
        ['Client', (member) => h('span', {}, name(member.client), member.instance && badge('plain', member.instance))],
        ['Host', (member) => member.host],
        ['Member id', (member) => name(member.id), 'wide'],
        ['Subscribed to', (member) => name(member.topics.join(', ') || '–')],
        ...(group.protocol === 'streams' ? taskColumns : []),
        ['Partitions', (member) => count(member.assigned), 'number'],
        ['Last heartbeat', (member) => lastHeard(group.history, member.id), 'number'],
      ], 'members')),
      group.history && changesCard(group.history));
  });
}
