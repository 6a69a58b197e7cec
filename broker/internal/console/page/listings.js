// The lists of ACLs and of transactions.

import { get, poll } from './api.js';
import { h, patch } from './dom.js';
import { count, moment, zone } from './format.js';
import { aside, badge, card, filterBox, firstRow, heading, name, pager, passes, table } from './parts.js';

/** @import { Views, Visit } from './api.js' */

/** @param {Visit} visit */
export function aclsPage(visit) {
  const list = card('');
  /** @type {Views['acls']} */
  let found = { enforced: true, acls: [] };
  const show = () => patch(list, table(found.acls.filter((acl) => passes(filter, acl.principal, acl.operation, acl.type, acl.name)),
    found.enforced ? 'No ACL matches.' : 'This cluster has no authorizer, so every client may do anything.', [
      ['Principal', (acl) => name(acl.principal)],
      ['', (acl) => (acl.allows ? badge('fine', 'May') : badge('problem', 'May not'))],
      ['Operation', (acl) => acl.operation],
      ['Resource', (acl) => acl.type],
      ['Name', (acl) => h('span', {}, name(acl.name), acl.prefixed && badge('plain', 'prefix')), 'wide'],
      ['From', (acl) => name(acl.host)],
    ], 'from'));
  const filter = filterBox(show);
  visit.root.append(heading('ACLs', filter), list);
  poll(visit, async () => {
    found = await get('acls', {}, visit.signal);
    show();
  }, 10_000);
}

/** @param {Visit} visit */
export function transactionsPage(visit) {
  const list = card('');
  visit.root.append(heading('Transactions'), list);
  poll(visit, async () => {
    const { transactions, matching, notes } = await get('transactions', { from: firstRow('from') }, visit.signal);
    patch(list, ...notes.map(aside), pager(matching), table(transactions, 'No producer uses transactions.', [
      ['Transactional id', (t) => name(t.id)],
      ['State', (t) => badge(t.state === 'Ongoing' ? 'note' : 'plain', t.state)],
      [`Began, ${zone}`, (t) => moment(t.began).slice(0, 19)],
      ['Timeout, s', (t) => count(t.timeout / 1000), 'number'],
      ['Partitions', (t) => name(t.partitions.join(', ') || '–'), 'wide'],
      ['Producer id', (t) => t.producer, 'number'],
      ['Coordinator', (t) => String(t.coordinator), 'number'],
    ]));
  });
}
