import type { NodeExplanationView, NodeView } from '../../shared/api/views.js';
import { describeFailure } from './api.js';
import { badge, type Child, fill, focusOn, html, loading, note, panel, select } from './dom.js';
import { hourly, joined, moment, number } from './format.js';
import { decisionList, reasonList } from './lists.js';

const PAGE_SIZE = 60;
const ORDERS: Record<string, (a: NodeView, b: NodeView) => number> = {
  'By name': (a, b) => a.name.localeCompare(b.name),
  'Emptiest first': (a, b) => fullness(a) - fullness(b),
  'Dearest first': (a, b) => (b.hourlyCost ?? 0) - (a.hourlyCost ?? 0),
};

/** Filters and sorts every node, and draws a page of them. */
export class NodeGrid {
  readonly element: HTMLElement;
  private readonly filter = html('input', {
    type: 'search',
    'aria-label': 'Filter nodes',
    placeholder: 'Name, size, zone…',
  });
  private readonly order = select('Order of nodes', Object.keys(ORDERS));
  private readonly range = html('span', { class: 'muted', role: 'status' });
  private readonly previous = html('button', { hidden: '' }, 'Previous');
  private readonly next = html('button', { hidden: '' }, 'Next');
  private readonly cards = loading();
  private nodes: readonly NodeView[] = [];
  private page = 0;

  constructor(private readonly onOpen: (node: string) => void) {
    this.filter.oninput = () => this.goToPage(0);
    this.order.onchange = () => this.goToPage(0);
    this.previous.onclick = () => this.goToPage(this.page - 1);
    this.next.onclick = () => this.goToPage(this.page + 1);
    this.element = panel('nodes', 'Nodes', this.cards, this.range, this.previous, this.next, this.filter, this.order);
  }

  show(nodes: readonly NodeView[]): void {
    this.nodes = nodes;
    this.draw();
  }

  focus(node: string): void {
    focusOn(this.cards, node);
  }

  private goToPage(page: number): void {
    this.page = page;
    this.draw();
    this.cards.scrollTop = 0;
  }

  private draw(): void {
    const words = this.filter.value.toLowerCase().split(/\s+/);
    const matching = this.nodes.filter((node) => matches(node, words)).sort(ORDERS[this.order.value]);
    const lastPage = Math.max(0, Math.ceil(matching.length / PAGE_SIZE) - 1);
    this.page = Math.max(0, Math.min(this.page, lastPage));
    const skipped = this.page * PAGE_SIZE;
    const cards = matching.slice(skipped, skipped + PAGE_SIZE).map((node) => {
      const card = nodeCard(node);
      card.onclick = () => this.onOpen(node.name);
      return card;
    });
    fill(this.cards, ...cards, cards.length === 0 && note('No node matches.'));
    fill(
      this.range,
      lastPage > 0 && `${number(skipped + 1)}–${number(skipped + cards.length)} of ${number(matching.length)}`,
    );
    this.previous.hidden = lastPage === 0;
    this.next.hidden = lastPage === 0;
    // A disabled button would lose the keyboard's focus.
    this.previous.ariaDisabled = String(this.page === 0);
    this.next.ariaDisabled = String(this.page === lastPage);
  }
}

function matches({ name, size, zone, nodePool, agentPool, capacityType, state }: NodeView, words: string[]): boolean {
  const text = joined(name, size, zone, nodePool, agentPool, capacityType, state).toLowerCase();
  return words.every((word) => text.includes(word));
}

/** Why a node was bought, and why it stays. */
export class NodeDialog {
  readonly element: HTMLDialogElement;
  private readonly title = html('h2', { id: 'node-name' });
  private readonly body = html('div');
  private node = '';

  constructor(
    private readonly explain: (node: string) => Promise<NodeExplanationView>,
    onClose: (node: string) => void,
  ) {
    const close = html('button', {}, 'Close');
    this.element = html(
      'dialog',
      { 'aria-labelledby': 'node-name', closedby: 'any' },
      html('header', {}, this.title, close),
      this.body,
    );
    close.onclick = () => this.element.close();
    this.element.onclose = () => onClose(this.node);
  }

  async open(node: string): Promise<void> {
    this.node = node;
    fill(this.title, node);
    fill(this.body, note('Loading…'));
    this.element.showModal();
    const content = await this.explain(node).then(explanation, (error) => [note(describeFailure(error))]);
    if (this.node === node) fill(this.body, ...content);
  }
}

function explanation(node: NodeExplanationView): Child[] {
  const { summary, bought, stays, pods, decisions, capacityType, hourlyCost, createdAt } = node;
  const price = hourlyCost !== undefined && hourly(hourlyCost);
  return [
    note(joined(describeNode(node), capacityType, price, createdAt && `since ${moment(createdAt)}`)),
    html('p', {}, summary),
    bars(node),
    html('h3', {}, 'Why it was bought'),
    bought ? html('p', {}, bought) : note('Joiner has no record of buying it.'),
    ...(stays.length > 0 ? [html('h3', {}, 'Why it stays'), reasonList(stays)] : []),
    html('h3', {}, 'Pods'),
    note(pods.join(', ') || 'None.'),
    ...(decisions.length > 0 ? [html('h3', {}, 'Decisions'), decisionList(decisions)] : []),
  ];
}

type Resource = keyof NodeView['requested'];

const BARS: readonly { resource: Resource; label: string; per: number; unit: string }[] = [
  { resource: 'cpuMillis', label: 'CPU', per: 1000, unit: '' },
  { resource: 'memoryMiB', label: 'Memory', per: 1024, unit: ' GiB' },
  { resource: 'pods', label: 'Pods', per: 1, unit: '' },
];

function share({ requested, allocatable }: NodeView, resource: Resource): number {
  return allocatable[resource] > 0 ? Math.min(1, requested[resource] / allocatable[resource]) : 0;
}

/** The requested share of the resource that runs out first. */
function fullness(node: NodeView): number {
  return Math.max(...BARS.map(({ resource }) => share(node, resource)));
}

export function describeNode({ size, zone, nodePool, agentPool, system }: NodeView): string {
  return joined(size?.replace(/^Standard_/, ''), zone, !system && (nodePool ?? agentPool));
}

function bars(node: NodeView): HTMLElement {
  const cells = BARS.flatMap(({ resource, label, per, unit }) => {
    const filled = html('span', { class: resource });
    filled.style.width = `${Math.round(share(node, resource) * 100)}%`;
    const amounts = `${number(node.requested[resource] / per)} / ${number(node.allocatable[resource] / per)}${unit}`;
    return [html('span', {}, label), html('span', { class: 'bar' }, filled), html('span', {}, amounts)];
  });
  return html('span', { class: 'bars muted' }, ...cells);
}

function nodeCard(node: NodeView): HTMLButtonElement {
  const { name, state, hourlyCost, capacityType, system, owned } = node;
  return html(
    'button',
    { class: 'node', 'data-focus': name, 'aria-haspopup': 'dialog' },
    html('strong', {}, name),
    html(
      'span',
      { class: 'heading' },
      html('span', { class: 'muted' }, describeNode(node)),
      state !== 'Ready' && badge(state, state === 'NotReady' ? 'bad' : 'warn'),
      capacityType === 'spot' && badge('spot', 'good'),
      !owned && badge(system ? 'system' : 'not Joiner’s'),
      html('span', { class: 'aside' }, hourlyCost === undefined ? 'no price' : hourly(hourlyCost)),
    ),
    bars(node),
  );
}
