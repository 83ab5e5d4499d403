import { compareText, sumOf } from '../../shared/model/collections.js';
import { NO_ZONE } from '../../shared/model/labels.js';
import { abridged, counted } from '../../shared/model/text.js';
import { HOURS_A_MONTH } from '../../shared/model/time.js';
import type { Launch, Report } from '../../shared/provisioning/plan-report.js';
import { columns, groups } from './columns.js';

const WARNINGS_SHOWN_MAX = 50;

export function renderTable(report: Report, assumptions: readonly string[]): string {
  const sections = [
    renderLaunches(report.launch),
    renderUnschedulable(report),
    renderWarnings(report),
    [renderOutcome(report), renderCost(report.hourlyCost), ...assumptions].join('\n'),
  ];
  return sections.filter(Boolean).join('\n\n');
}

export function renderLaunches(launches: readonly Launch[]): string {
  if (launches.length === 0) return '';
  const sorted = launches.toSorted((a, b) => compareText(a.nodePool, b.nodePool) || b.hourlyCost - a.hourlyCost);
  const kinds = groups(sorted, (node) => [node.nodePool, node.size, node.zone, node.capacityType, node.hourlyCost]);
  const rows = kinds.map((alike) => {
    const [{ nodePool, size, zone, capacityType, allocatable, hourlyCost }] = alike;
    return [
      alike.length,
      nodePool,
      size,
      zone === NO_ZONE ? 'none' : zone,
      capacityType,
      (allocatable.cpuMillis / 1000).toFixed(2),
      `${(allocatable.memoryMiB / 1024).toFixed(1)}Gi`,
      hourlyCost.toFixed(4),
      podsOn(alike),
    ];
  });
  return columns(
    {
      NODES: 'right',
      NODEPOOL: 'left',
      SIZE: 'left',
      ZONE: 'left',
      CAPACITY: 'left',
      CPU: 'right',
      MEMORY: 'right',
      '$/H EACH': 'right',
      PODS: 'right',
    },
    rows,
  );
}

export function renderUnschedulable({ unschedulable }: Report): string {
  return groups(unschedulable, ({ reasons }) => reasons)
    .map((alike) => {
      const pods = alike.map(({ pod }) => pod);
      const heading = `Cannot place ${counted(pods.length, 'pod')}: ${abridged(pods, 3)}`;
      return [heading, ...alike[0].reasons.map(describeReason)].join('\n  ');
    })
    .join('\n\n');
}

export function describeReason({
  code,
  message,
  nodePool,
}: {
  code: string;
  message: string;
  nodePool?: string;
}): string {
  return `${code}${nodePool ? ` (${nodePool})` : ''}: ${message}`;
}

export function renderCost({ before, after }: Report['hourlyCost']): string {
  return `Cost an hour: $${before.toFixed(3)} before, $${after.toFixed(3)} after (about $${monthly(after)} a month).`;
}

export function renderWarnings({ warnings }: Report): string {
  return abridged(
    warnings.map((warning) => `warning: ${warning}`),
    WARNINGS_SHOWN_MAX,
    '\n',
  );
}

export function renderOutcome({ launch, placed, remove, unschedulable }: Report): string {
  const outcome = [
    remove.length > 0 && `Remove ${counted(remove.length, 'node')}.`,
    launch.length > 0
      ? `Launch ${counted(launch.length, 'node')} for ${podsOn(launch) > 0 ? counted(podsOn(launch), 'pod') : 'headroom, replicas or a minimum'}.`
      : 'Nothing to launch.',
    placed.length > 0 && `Existing nodes take ${counted(placed.length, 'pod')}.`,
    unschedulable.length > 0 && `${counted(unschedulable.length, 'pod')} cannot be placed.`,
  ];
  return outcome.filter(Boolean).join(' ');
}

export function monthly(hourlyCost: number): string {
  return Math.round(hourlyCost * HOURS_A_MONTH).toLocaleString('en-US');
}

function podsOn(launches: readonly Launch[]): number {
  return sumOf(launches, ({ pods }) => pods.length);
}
