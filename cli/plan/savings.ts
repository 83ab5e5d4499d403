import { sumOf } from '../../shared/model/collections.js';
import { abridged, counted } from '../../shared/model/text.js';
import type { Report } from '../../shared/provisioning/plan-report.js';
import { columns, groups } from './columns.js';
import { type Comparison, hourlyCostOf, type PresentNode } from './comparison.js';
import { monthly, renderLaunches, renderOutcome, renderUnschedulable, renderWarnings } from './table.js';

const REASONS_SHOWN_MAX = 10;

/** The table for `--consolidate` and `--repack`. The answer comes last, where a terminal leaves it in view. */
export function renderSavings(report: Report, comparison: Comparison, assumptions: readonly string[]): string {
  const sections = [
    titled('Now', renderPresent(comparison.present)),
    titled('Launch', renderLaunches(report.launch)),
    titled('Nodes that stay', renderStays(report)),
    renderUnschedulable(report),
    titled('Assumed', assumptions.map((assumption) => `- ${assumption}`).join('\n')),
    renderWarnings(report),
    renderCosts(report, comparison),
    [renderOutcome(report), verdict(report, comparison), ...comparison.caveats].join('\n'),
  ];
  return sections.filter(Boolean).join('\n\n');
}

function titled(title: string, body: string): string {
  return body && `${title}\n${body.replace(/^/gm, '  ')}`;
}

function renderPresent(nodes: readonly PresentNode[]): string {
  if (nodes.length === 0) return '';
  const rows = groups(nodes, ({ pool, size, capacityType, hourlyCost }) => [pool, size, capacityType, hourlyCost]).map(
    (alike) => {
      const [{ pool, size, capacityType, hourlyCost }] = alike;
      const removed = alike.filter((node) => node.removed).length;
      const shares = ['cpu', 'memory'].map((resource) => shareRequested(alike, resource));
      return [alike.length, pool, size, capacityType, ...shares, hourlyCost?.toFixed(4) ?? 'unknown', removed];
    },
  );
  return columns(
    {
      NODES: 'right',
      POOL: 'left',
      SIZE: 'left',
      CAPACITY: 'left',
      'CPU REQUESTED': 'right',
      'MEMORY REQUESTED': 'right',
      '$/H EACH': 'right',
      REMOVE: 'right',
    },
    rows,
  );
}

function shareRequested(nodes: readonly PresentNode[], resource: string): string {
  const total = sumOf(nodes, ({ allocatable }) => allocatable[resource] ?? 0);
  const taken = sumOf(nodes, ({ requested }) => requested[resource] ?? 0);
  return total > 0 ? `${Math.round((100 * taken) / total)}%` : '';
}

function renderStays({ keep }: Report): string {
  const entries = keep.flatMap(({ node, reasons }) => reasons.map((reason) => ({ node, ...reason })));
  return groups(entries, ({ code }) => code)
    .map((sameCode) => {
      const lines = groups(sameCode, ({ message }) => message).map((alike) => {
        const nodes = alike.map(({ node }) => node);
        return `${abridged(nodes, 2)}: ${alike[0].message}`;
      });
      return titled(
        `${sameCode[0].code} (${counted(sameCode.length, 'node')})`,
        abridged(lines, REASONS_SHOWN_MAX, '\n'),
      );
    })
    .join('\n');
}

function renderCosts({ launch, hourlyCost: { before, after } }: Report, { present, stranded }: Comparison): string {
  const row = (label: string, nodes: number, cost: number): (string | number)[] => [
    label,
    nodes,
    cost.toFixed(3),
    monthly(cost),
  ];
  const nodesAfter = present.filter(({ removed }) => !removed).length + launch.length;
  const withStranded = row(
    'With Joiner, keeping their nodes',
    nodesAfter + stranded.length,
    after + hourlyCostOf(stranded),
  );
  return columns({ COST: 'left', NODES: 'right', '$/HOUR': 'right', '$/MONTH': 'right' }, [
    row('Now', present.length, before),
    ...(stranded.length > 0
      ? [row('With Joiner, less the unplaced pods', nodesAfter, after), withStranded]
      : [row('With Joiner', nodesAfter, after)]),
  ]);
}

function verdict({ hourlyCost: { before, after } }: Report, { stranded, priced }: Comparison): string {
  if (!priced)
    return 'The saving is unknown, as some removed nodes have no price; give --skus and --prices that cover them.';
  const saving = before - after - hourlyCostOf(stranded);
  const amount = `$${Math.abs(saving).toFixed(3)} an hour, about $${monthly(Math.abs(saving))} a month`;
  if (Math.abs(saving) < 0.0005) return 'There is no saving.';
  if (saving < 0) return `There is no saving: the plan costs ${amount}, more.`;
  const condition = stranded.length > 0 ? ", with the unplaced pods' nodes kept" : '';
  return `Saving: ${amount} (${Math.round((100 * saving) / before)}%)${condition}.`;
}
