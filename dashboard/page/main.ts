import {
  describeFailure,
  forgetKey,
  get,
  KeyRefused,
  type Pace,
  poll,
  storedKey,
  storeKey,
  takeKeyFromAddress,
} from './api.js';
import { ClusterPage } from './cluster-page.js';
import { fill, html, note, select } from './dom.js';

const controls = html('nav', { 'aria-label': 'Dashboard' });
const content = html('main');
let current = new AbortController();

/** Ends the requests and the polling of what was on show. */
function nextView(): AbortSignal {
  current.abort();
  current = new AbortController();
  return current.signal;
}

function askForKey(complaint?: string): void {
  nextView();
  forgetKey();
  const input = html('input', { id: 'key', type: 'password', autocomplete: 'off', required: '' });
  const form = html(
    'form',
    {},
    html('label', { for: 'key' }, 'Function key'),
    input,
    html('button', {}, 'Open'),
    complaint && html('p', { role: 'alert', class: 'banner bad' }, complaint),
    note('It is kept in this tab, until you close it.'),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    storeKey(input.value);
    start();
  };
  controls.replaceChildren();
  content.replaceChildren(form);
  input.focus();
}

function keepTrying(round: () => Promise<Pace>, signal: AbortSignal): void {
  void poll(async () => {
    try {
      return await round();
    } catch (error) {
      if (signal.aborted) return 'failed';
      if (error instanceof KeyRefused) askForKey(error.message);
      else fill(content, html('p', { role: 'alert', class: 'banner bad' }, describeFailure(error)));
      return 'failed';
    }
  }, signal);
}

function showClusters(names: string[]): void {
  const picker = select('Cluster', names);
  const wanted = new URLSearchParams(location.search).get('cluster');
  if (wanted && names.includes(wanted)) picker.value = wanted;
  const forget = html('button', {}, 'Forget key');
  forget.onclick = () => askForKey();
  controls.replaceChildren(picker, forget);
  picker.onchange = () => {
    history.replaceState(null, '', `?${new URLSearchParams({ cluster: picker.value })}`);
    showCluster(picker.value);
  };
  showCluster(picker.value);
}

function showCluster(name: string): void {
  const signal = nextView();
  const page = new ClusterPage(name, signal);
  document.title = `${name} · Joiner`;
  content.replaceChildren(page.element);
  keepTrying(() => page.refresh(), signal);
}

function start(): void {
  takeKeyFromAddress();
  if (!storedKey()) {
    askForKey();
    return;
  }
  const signal = nextView();
  fill(content, note('Loading…'));
  keepTrying(async () => {
    const { clusters } = await get<{ clusters: { name: string }[] }>(['clusters'], signal);
    if (clusters.length === 0) throw new Error('The setting JOINER_CLUSTERS names no cluster.');
    showClusters(clusters.map(({ name }) => name));
    return 'quiet';
  }, signal);
}

document.body.append(html('header', {}, html('h1', {}, 'Joiner'), controls), content);
addEventListener('hashchange', start);
start();
