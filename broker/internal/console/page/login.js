// The login form.

import { call, explain } from './api.js';
import { h } from './dom.js';
import { aside } from './parts.js';

/** @type {(loggedIn: () => void) => HTMLElement} */
export function loginForm(loggedIn) {
  const user = h('input', { id: 'login-user', autocomplete: 'username', required: true, autofocus: true });
  const password = h('input', { id: 'login-password', type: 'password', autocomplete: 'current-password', required: true });
  const submit = h('button', { class: 'primary' }, 'Log in');
  const fault = h('p', { class: 'refused', role: 'alert' });
  const form = h('form', { class: 'card login' },
    h('h1', {}, 'Log in'),
    aside('Use the name and password of a Kafka user. You will see what that user may see.'),
    h('label', {}, 'User', user), h('label', {}, 'Password', password), fault, submit);
  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await call('session', { method: 'POST', body: JSON.stringify({ user: user.value, password: password.value }) });
      loggedIn();
    } catch (error) {
      fault.textContent = explain(error);
      submit.disabled = false;
    }
  };
  return form;
}
