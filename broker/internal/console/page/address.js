// Keeps what a page shows in its address, so that a link, a reload and the back button return there.

/** @type {() => URLSearchParams} */
export const current = () => new URLSearchParams(location.hash.split('?', 2)[1]);

/** @type {(changes: Record<string, string | number>) => string} This page's address with some changes. An empty value goes. */
export function changed(changes) {
  const query = current();
  for (const [key, value] of Object.entries(changes)) {
    if (value === '') query.delete(key);
    else query.set(key, String(value));
  }
  return `${location.hash.split('?', 1)[0] || '#/'}?${query}`;
}

/** @type {(address: string) => void} Shows a page, also if it is the present one. */
export function go(address) {
  if (address === location.hash) dispatchEvent(new Event('hashchange'));
  else location.hash = address;
}

/** @type {(changes: Record<string, string | number>) => void} For what the page shows already. */
export const remember = (changes) => history.replaceState(null, '', changed(changes));
