// A change is asked for, shown as it would be made, and made only after a confirmation.

import { Refusal, explain } from './api.js';
import { h } from './dom.js';
import { button } from './parts.js';

/** @import { Child } from './dom.js' */
/** @import { Visit } from './api.js' */
/** @typedef {{summary: Child[], verb: string, act: () => Promise<void>}} Plan */

/** @type {(text: string) => Refusal} For what the visitor has typed. */
export const mistake = (text) => new Refusal(400, text);

/** @type {(text: string) => [string, string][]} Reads a key=value from each line. */
export const pairsOf = (text) => text.split('\n').filter((line) => line.trim()).map((line) => {
  const at = line.indexOf('=');
  if (at < 0) throw mistake(`"${line}" is not key=value`);
  return [line.slice(0, at).trim(), line.slice(at + 1).trim()];
});

/**
 * @param {Visit} visit
 * @param {string} title
 * @param {Child[]} fields
 * @param {() => Promise<Plan> | Plan} plan
 */
export function ask(visit, title, fields, plan) {
  const [asked, summary] = [h('div', { class: 'fields' }, ...fields), h('div', { class: 'summary' })];
  const fault = h('p', { class: 'refused', role: 'alert' });
  const submit = h('button', { id: 'proceed', class: 'primary' });
  /** @type {Plan | null} */
  let planned = null;
  /** @type {(next: Plan | null) => void} */
  function step(next) {
    planned = next;
    asked.hidden = Boolean(next);
    back.hidden = !next;
    summary.replaceChildren(h('div', {}, ...(next?.summary ?? [])));
    submit.textContent = next?.verb ?? 'Review';
    fault.textContent = '';
  }
  const back = button('back', 'Back', () => step(null));
  const cancel = button('cancel', 'Cancel', () => dialog.close());
  const form = h('form', {}, h('h1', {}, title), asked, summary, fault, h('div', { class: 'tools' }, back, h('span', { class: 'gap' }), cancel, submit));
  const dialog = h('dialog', { class: 'card' }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      if (planned) {
        await planned.act();
        dialog.close();
      } else {
        step(await plan());
        cancel.focus(); // A second Enter must not confirm.
      }
    } catch (error) {
      fault.textContent = explain(error);
    }
    submit.disabled = false;
  };
  dialog.onclose = () => dialog.remove();
  visit.signal.addEventListener('abort', () => dialog.remove());
  step(null);
  document.body.append(dialog);
  dialog.showModal();
}
