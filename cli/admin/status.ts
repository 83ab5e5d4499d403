import {
  type ClusterSummaryView,
  type ClusterView,
  clustersView,
  clusterView,
  type NodePoolView,
  nodePoolsView,
  preflightView,
} from '../../shared/api/status-views.js';
import { pendingPodsView, workflowsView } from '../../shared/api/views.js';
import type { Verdict } from '../../shared/migration/preflight/check.js';
import { abridged, counted, dollarsAnHour } from '../../shared/model/text.js';
import { describeReason, monthly } from '../plan/table.js';
import { EXIT, type ExitCode } from './exit.js';
import { fields, list, sections, table } from './format.js';
import { renderWorkflows } from './render-workflow.js';
import type { Session } from './session.js';

const PENDING_SHOWN_MAX = 10;

export async function showStatus(session: Session, { all }: { all?: boolean }): Promise<ExitCode> {
  if (all) return showClusters(session);
  const status = await session.client.json(clusterView, await session.path());
  const activity = session.flags.output === 'json' ? '' : await renderActivity(session, status);
  session.print(status, () => sections(renderStatus(status), activity));
  return EXIT.ok;
}

async function showClusters(session: Session): Promise<ExitCode> {
  const answer = await session.client.json(clustersView, ['clusters']);
  session.print(answer, ({ clusters }) => renderClusters(clusters));
  return answer.clusters.some(({ error }) => error !== undefined) ? EXIT.no : EXIT.ok;
}

export function renderClusters(clusters: readonly ClusterSummaryView[]): string {
  const rows = table(clusters, {
    CLUSTER: ({ name }) => name,
    MODE: ({ mode }) => mode,
    'SET TO': ({ configuredMode }) => configuredMode,
    BY: ({ modeSet }) => modeSet?.by,
    NOTE: ({ error, standingDown = [] }) =>
      error ? `unreachable: ${error}` : standingDown.map((rival) => `standing down: ${rival}`).join('; '),
  });
  return rows || 'The app serves no cluster.';
}

export async function showNodePools(session: Session): Promise<ExitCode> {
  const answer = await session.client.json(nodePoolsView, await session.path('nodepools'));
  session.print(answer, ({ nodePools }) => renderNodePools(nodePools));
  return EXIT.ok;
}

export async function showPreflight(session: Session, target: 'joiner' | 'nap'): Promise<ExitCode> {
  const answer = await session.client.json(preflightView, await session.path('preflight'));
  session.print(answer, ({ joiner, nap }) =>
    sections(renderVerdict('Joiner', joiner), renderVerdict('Managed NAP', nap)),
  );
  return answer[target].ready ? EXIT.ok : EXIT.no;
}

function renderStatus(status: ClusterView): string {
  const { name, mode, configuredMode, standingDown, hourlyCost, launches, moves } = status;
  return sections(
    fields({
      Cluster: name,
      Mode: mode === configuredMode ? mode : `${mode} (set to ${configuredMode})`,
      'Standing down': standingDown.join('; '),
      'Breaker open': status.breaker,
      "Joiner's nodes": status.nodes,
      'Their cost': `${dollarsAnHour(hourlyCost)} (about $${monthly(hourlyCost)} a month)`,
      'Pending pods': status.pendingPods,
      'Old images in': status.stalePools.map(({ agentPool }) => agentPool).join(', '),
    }),
    renderNodePools(status.nodePools),
    list('Under way', [
      ...launches.map(({ size, nodes, ready, shortfall }) =>
        [`Launching ${counted(nodes, 'node')} of ${size}, ${ready} ready`, shortfall].filter(Boolean).join(': '),
      ),
      ...moves.map(({ reason, phase, nodes }) => `Removing ${abridged(nodes, 3)} (${reason}): ${phase}`),
    ]),
    list('Warnings', status.warnings),
  );
}

async function renderActivity(session: Session, { pendingPods }: ClusterView): Promise<string> {
  const query = { limit: PENDING_SHOWN_MAX };
  const [{ workflows }, pending] = await Promise.all([
    session.client.json(workflowsView, await session.path('workflows')),
    pendingPods > 0 ? session.client.json(pendingPodsView, await session.path('pods'), { query }) : undefined,
  ]);
  const pods = pending?.pods ?? [];
  const more = (pending?.total ?? 0) - pods.length;
  return sections(
    list('Pending', [
      ...pods.map(({ pod, summary }) => `${pod}: ${summary}`),
      ...(more > 0 ? [`and ${more} more`] : []),
    ]),
    renderWorkflows(workflows.filter(({ status }) => status === 'running')),
  );
}

function renderNodePools(nodePools: readonly NodePoolView[]): string {
  if (nodePools.length === 0) return 'The cluster has no NodePool, so Joiner buys nothing.';
  const used =
    (resource: string) =>
    ({ resources, limits }: NodePoolView): string =>
      [resources[resource] ?? 0, limits[resource]].filter((amount) => amount !== undefined).join(' of ');
  return sections(
    table(nodePools, {
      NODEPOOL: ({ name }) => name,
      MODE: ({ mode }) => mode,
      HEALTHY: ({ healthy }) => (healthy ? 'yes' : 'no'),
      '>READY': ({ readyNodes }) => readyNodes,
      '>NODES': used('nodes'),
      '>CPU': used('cpu'),
      '>MEMORY': used('memory'),
    }),
    ...nodePools.map(({ name, issues }) => list(`Issues of ${name}`, issues.map(describeReason))),
  );
}

function renderVerdict(subject: string, { ready, checks }: Verdict): string {
  return list(
    `${subject} ${ready ? 'can' : 'cannot'} run on this cluster`,
    checks.map(
      ({ status, code, message, fix }) =>
        `${status.padEnd(9)}${code}: ${message}${fix ? `\n${' '.repeat(9)}Fix: ${fix}` : ''}`,
    ),
  );
}
