import type { HttpResponseInit } from '@azure/functions';
import { explainNode } from '../../shared/reporting/explain/node.js';
import { explainPod } from '../../shared/reporting/explain/pods.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { readDecisions, whyBought } from '../../shared/state/io/history.js';
import { notFound } from './problem.js';
import type { Call } from './route.js';

const DECISIONS_SHOWN_MAX = 20;

export async function getNode(context: ClusterContext, { params, reads }: Call): Promise<HttpResponseInit> {
  const name = params.node ?? '';
  const node = explainNode(await reads.snapshot(context), name);
  if (!node) return notFound(context, 'node', name);
  const [bought, { decisions }] = await Promise.all([
    whyBought(context, name),
    readDecisions(context, { limit: DECISIONS_SHOWN_MAX, object: { kind: 'Node', name } }),
  ]);
  return { jsonBody: { ...node, bought, decisions } };
}

export async function getPod(context: ClusterContext, { params, reads }: Call): Promise<HttpResponseInit> {
  const key = `${params.namespace}/${params.pod}`;
  const pod = explainPod(await reads.snapshot(context), key);
  return pod ? { jsonBody: pod } : notFound(context, 'pod', key);
}

export async function listPendingPods(
  context: ClusterContext,
  { query, reads }: Call<{ readonly limit: number }>,
): Promise<HttpResponseInit> {
  const pods = await reads.pendingPods(context);
  return { jsonBody: { total: pods.length, pods: pods.slice(0, query.limit) } };
}
