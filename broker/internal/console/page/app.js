// Shows the page that the address names.

import { Refusal, call, explain, get, pollUntilDone } from './api.js';
import { clusterPage, topicsPage } from './cluster.js';
import { h } from './dom.js';
import { groupPage, groupsPage } from './groups.js';
import { aclsPage, transactionsPage } from './listings.js';
import { loginForm } from './login.js';
import { recordsPage } from './records.js';
import { schemaPage, schemasPage } from './schemas.js';
import { settingsPage, topicSettingsPage } from './settings.js';
import { topicPage } from './topic.js';

/** @import { Visit } from './api.js' */

/** @type {Map<string, [section: string, show: (visit: Visit) => void]>} */
const pages = new Map([
  ['#/topics', ['#/topics', topicsPage]],
  ['#/topic', ['#/topics', topicPage]],
  ['#/records', ['#/topics', recordsPage]],
  ['#/topic-settings', ['#/topics', topicSettingsPage]],
  ['#/schemas', ['#/schemas', schemasPage]],
  ['#/schema', ['#/schemas', schemaPage]],
  ['#/transactions', ['#/transactions', transactionsPage]],
  ['#/acls', ['#/acls', aclsPage]],
  ['#/settings', ['#/settings', settingsPage]],
  ['#/groups', ['#/groups', groupsPage]],
  ['#/group', ['#/groups', groupPage]],
]);

/** @type {(selector: string) => HTMLElement} */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

let visiting = new AbortController();

// The other tabs share the cookie, and must not go on showing what it let them see.
const otherTabs = new BroadcastChannel('login');

function changeLogin() {
  otherTabs.postMessage('changed');
  navigate();
}

/** @type {(user: string) => void} */
function showUser(user) {
  find('#user').textContent = user;
  find('#log-out').hidden = !user;
}

/** @type {(text: string) => void} */
function showFault(text) {
  find('#fault').textContent = text;
  find('#fault').hidden = !text;
}

/** @type {() => HTMLElement} Ends the visit, and returns an empty page. */
function leave() {
  visiting.abort();
  visiting = new AbortController();
  const root = h('div');
  find('main').replaceChildren(root);
  showFault('');
  return root;
}

/** @type {Visit['attempt']} */
async function attempt(work) {
  const { signal } = visiting;
  try {
    await work();
    if (!signal.aborted) showFault('');
  } catch (error) {
    if (signal.aborted || (error instanceof DOMException && error.name === 'AbortError')) return;
    if (error instanceof Refusal && error.status === 401) {
      showUser('');
      leave().append(loginForm(changeLogin));
    } else {
      showFault(explain(error));
    }
  }
}

function navigate() {
  const root = leave();
  const { signal } = visiting;
  const [path, search] = location.hash.split('?', 2);
  const [section, show] = pages.get(path) ?? ['#/', clusterPage];
  const query = new URLSearchParams(search);
  document.title = [query.get('name'), 'Sazava'].filter(Boolean).join(' · ');
  for (const tab of document.querySelectorAll('header nav a')) tab.ariaCurrent = tab.getAttribute('href') === section ? 'page' : null;
  pollUntilDone({ signal, attempt }, async () => {
    const { user, writes } = await get('session', {}, signal);
    showUser(user);
    show({ root, query, signal, attempt, writes });
  });
}

find('#log-out').onclick = () => attempt(async () => {
  await call('session', { method: 'DELETE' });
  changeLogin();
});
otherTabs.onmessage = navigate;
// A page that asks nothing more would not notice that its login has run out.
document.addEventListener('visibilitychange', () => {
  if (!document.hidden && !find('#log-out').hidden) attempt(async () => showUser((await get('session', {}, visiting.signal)).user));
});
addEventListener('hashchange', navigate);
navigate();
