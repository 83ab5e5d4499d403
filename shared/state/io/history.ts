import type { DecisionsView, DecisionView } from '../../api/views.js';
import { warnIn } from '../../model/errors.js';
import { BOUGHT } from '../../model/node.js';
import type { Entry, NumberedEntry } from '../../storage/decision-log.js';
import type { ClusterAccess, ClusterContext } from './context.js';

/** A slower write carries on behind the work. */
const WAIT_MAX_MS = 250;
const TEXT_LENGTH_MAX = 1024;
/** One object's decisions may be on any page. */
const PAGES_SEARCHED_AT_ONCE = 10;

export class BadCursor extends Error {}

interface DecisionQuery {
  readonly limit: number;
  readonly cursor?: string;
  readonly object?: { readonly kind: string; readonly name: string };
}

/** What an operator asked for. Without an `object` it concerns the cluster. */
export interface Change extends Pick<Entry, 'reason' | 'message' | 'requestedBy' | 'workflow'> {
  readonly object?: Entry['object'];
}

export async function readDecisions(
  { history }: ClusterAccess,
  { limit, cursor, object }: DecisionQuery,
): Promise<DecisionsView> {
  if (cursor !== undefined && !/^\d{1,15}$/.test(cursor)) throw new BadCursor('cursor: expected the `next` of a page');
  const decisions: DecisionView[] = [];
  for await (const entry of history.read(Number(cursor ?? Infinity), object ? PAGES_SEARCHED_AT_ONCE : 1)) {
    if (object && (entry.object.kind !== object.kind || entry.object.name !== object.name)) continue;
    if (decisions.length >= limit) return { decisions, next: String(entry.serial + 1) };
    decisions.push(viewOf(entry));
  }
  return { decisions };
}

/** Undefined for a node that Joiner did not buy. */
export async function whyBought(access: ClusterAccess, nodeName: string): Promise<string | undefined> {
  const { nodes } = await access.recentCluster();
  return nodes.find(({ name }) => name === nodeName)?.annotations[BOUGHT];
}

export async function recordChange(context: ClusterContext, change: Change): Promise<void> {
  const { reason, message, requestedBy, workflow, object = { kind: 'Cluster', name: context.settings.name } } = change;
  context.log.info(`${reason}: ${message}${requestedBy ? ` (asked by ${requestedBy})` : ''}`);
  await record(context, [{ type: 'Normal', reason, message, object, requestedBy, workflow }]);
}

/** Appends to the decision history. It never throws, and never holds the work up for long. */
export async function record(context: ClusterContext, decisions: readonly Omit<Entry, 'atMs'>[]): Promise<void> {
  if (decisions.length === 0) return;
  const { history, ports, log } = context;
  const entries = decisions.map((decision) => ({
    ...decision,
    atMs: context.nowMs(),
    message: decision.message.slice(0, TEXT_LENGTH_MAX),
    requestedBy: decision.requestedBy?.slice(0, TEXT_LENGTH_MAX),
    workflow: decision.workflow ?? context.workflow,
  }));
  const written = history.append(entries).catch(warnIn(log, 'The decision history was not written'));
  await Promise.race([written, ports.clock.sleep(WAIT_MAX_MS)]);
}

function viewOf({ serial, atMs, key: _, ...decision }: NumberedEntry): DecisionView {
  return { id: String(serial), at: new Date(atMs).toISOString(), ...decision };
}
