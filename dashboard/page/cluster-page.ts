import type { ClusterView } from '../../shared/api/status-views.js';
import type { DecisionsView, NodeView, PodView, ReportView, WorkflowView } from '../../shared/api/views.js';
import { DAY_MS } from '../../shared/model/time.js';
import { describeFailure, get, KeyRefused, type Pace } from './api.js';
import { costChart } from './cost-chart.js';
import { fill, html, loading, note, panel, select } from './dom.js';
import { decisionList, podList, workflowList } from './lists.js';
import { NodeDialog, NodeGrid } from './nodes.js';
import { banners, type Figures, tiles } from './summary.js';

const PERIOD_DAYS: Record<string, number> = { '24 hours': 1, '7 days': 7, '30 days': 30 };
const LIMIT = { limit: '50' };

/** All that is shown of one cluster. A part that cannot be read keeps its last content, and a banner says so. */
export class ClusterPage {
  readonly element: HTMLElement;
  private readonly figures: Figures = {};
  private readonly faults = html('div', { role: 'alert' });
  private readonly banners = html('div', { class: 'banners' });
  private readonly tiles = html('dl', { class: 'tiles' });
  private readonly period = select('Period', Object.keys(PERIOD_DAYS));
  private readonly cost = loading();
  private readonly pods = loading();
  private readonly workflows = loading();
  private readonly decisions = loading();
  private readonly grid: NodeGrid;
  private busy = false;

  constructor(
    private readonly name: string,
    private readonly signal: AbortSignal,
  ) {
    const dialog = new NodeDialog(
      (node) => this.get(['nodes', node]),
      (node) => this.grid.focus(node),
    );
    this.grid = new NodeGrid((node) => dialog.open(node));
    this.period.onchange = () => this.readReport().catch((error) => fill(this.cost, note(describeFailure(error))));
    const panels = html(
      'div',
      { class: 'panels' },
      panel('cost', 'Cost over time', this.cost, this.period),
      panel('pods', 'Pending pods', this.pods),
      this.grid.element,
      panel('decisions', 'Recent decisions', this.decisions),
      panel('workflows', 'Workflows', this.workflows),
    );
    this.element = html('div', {}, this.faults, this.banners, this.tiles, panels, dialog.element);
  }

  async refresh(): Promise<Pace> {
    const parts = {
      status: this.readStatus(),
      nodes: this.readNodes(),
      cost: this.readReport(),
      'pending pods': this.readPods(),
      workflows: this.readWorkflows(),
      decisions: this.readDecisions(),
    };
    const partsByCause = new Map<string, string[]>();
    await Promise.all(
      Object.entries(parts).map(([part, read]) =>
        read.catch((error: unknown) => {
          if (error instanceof KeyRefused) throw error;
          const cause = describeFailure(error);
          partsByCause.set(cause, [...(partsByCause.get(cause) ?? []), part].sort());
        }),
      ),
    );
    const faults = [...partsByCause].map(([cause, stale]) => `Not up to date: ${stale.join(', ')}. ${cause}`);
    fill(this.faults, ...faults.map((fault) => html('p', { class: 'banner bad' }, fault)));
    if (faults.length > 0) return 'failed';
    return this.busy ? 'busy' : 'quiet';
  }

  private get<View>(path: string[], query?: Record<string, string>): Promise<View> {
    return get(['clusters', this.name, ...path], this.signal, query);
  }

  private showFigures(figures: Figures): void {
    fill(this.tiles, ...tiles(Object.assign(this.figures, figures)));
  }

  private async readStatus(): Promise<void> {
    const status = await this.get<ClusterView>([]);
    fill(this.banners, ...banners(status));
    this.showFigures({ status });
  }

  private async readNodes(): Promise<void> {
    const { nodes } = await this.get<{ nodes: NodeView[] }>(['nodes']);
    this.grid.show(nodes);
    this.showFigures({ nodes });
  }

  private async readReport(): Promise<void> {
    const period = this.period.value;
    const days = PERIOD_DAYS[period] ?? 1;
    // The app's clock counts, not the browser's: the emulator's runs fast.
    const now = this.figures.report?.to;
    const from = days > 1 && now && new Date(Date.parse(now) - days * DAY_MS).toISOString();
    const report = await this.get<ReportView>(['report'], from ? { from } : {});
    if (period !== this.period.value) return;
    fill(this.cost, ...costChart(report));
    this.showFigures({ report });
  }

  private async readPods(): Promise<void> {
    const { pods, total } = await this.get<{ total: number; pods: PodView[] }>(['pods'], LIMIT);
    fill(this.pods, ...podList(pods, total));
  }

  private async readWorkflows(): Promise<void> {
    const { workflows } = await this.get<{ workflows: WorkflowView[] }>(['workflows']);
    this.busy = workflows.some(({ status, paused }) => status === 'running' && !paused);
    fill(this.workflows, workflowList(workflows));
  }

  private async readDecisions(): Promise<void> {
    const { decisions } = await this.get<DecisionsView>(['decisions'], LIMIT);
    fill(this.decisions, decisionList(decisions));
  }
}
