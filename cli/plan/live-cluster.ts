import { isController, type Kind } from '../../shared/kubernetes/kinds.js';
import { EVERYTHING } from '../../shared/kubernetes/read.js';
import type { SourcedObject } from '../../shared/model/parse/cluster.js';
import { refOf } from '../../shared/model/parse/reader.js';
import { openKubernetes, unreadable } from '../live/kubernetes.js';
import type { KubeconfigOptions } from '../live/options.js';

interface LiveObjects {
  /** Stands where a file's name would. */
  readonly source: string;
  readonly objects: readonly SourcedObject[];
}

/** What the service reads, in its order: Nodes first, so that no pod on a listed node is missed. */
export async function readLiveObjects(options: KubeconfigOptions): Promise<LiveObjects> {
  const cluster = await openKubernetes(options);
  const source = `context ${cluster.context}`;
  const { Node: nodes, ...others } = EVERYTHING;
  const sourced = (body: object): SourcedObject => ({ body, file: source, hasPods: isController(refOf(body).kind) });
  try {
    const first = await cluster.api.list('Node', nodes);
    const rest = await Promise.all(Object.entries(others).map(([kind, only]) => cluster.api.list(kind as Kind, only)));
    return { source, objects: [first, ...rest].flat().map(sourced) };
  } catch (error) {
    throw unreadable(cluster, error);
  }
}
