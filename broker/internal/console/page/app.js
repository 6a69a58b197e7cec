// Shows the page that the address names.

import { Refusal, call, get, poll } from './api.js';
import { clusterPage, topicsPage } from './cluster.js';
import { h } from './dom.js';
import { groupPage, groupsPage } from './groups.js';
import { loginForm } from './login.js';
import { recordsPage } from './records.js';
import { topicPage } from './topic.js';

/** @import { Visit } from './api.js' */

/** @type {Map<string, [section: string, show: (visit: Visit) => void]>} */
const pages = new Map([
  ['#/topics', ['#/topics', topicsPage]],
  ['#/topic', ['#/topics', topicPage]],
  ['#/records', ['#/topics', recordsPage]],
  ['#/groups', ['#/groups', groupsPage]],
  ['#/group', ['#/groups', groupPage]],
]);

/** @type {(selector: string) => HTMLElement} */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

let visiting = new AbortController();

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
      leave().append(loginForm(navigate));
    } else {
      showFault(error instanceof Refusal ? error.message : `The broker does not answer (${error}).`);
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
  const entered = new AbortController();
  poll({ signal: AbortSignal.any([signal, entered.signal]), attempt }, async () => {
    showUser((await get('session', {}, signal)).user);
    entered.abort();
    show({ root, query, signal, attempt });
  });
}

find('#log-out').onclick = () => attempt(async () => {
  await call('session', { method: 'DELETE' });
  navigate();
});
addEventListener('hashchange', navigate);
navigate();
