import type { ContainerServiceClient, AgentPool as SdkAgentPool } from '@azure/arm-containerservice';
import { createPipelineRequest, isRestError, type PipelineResponse } from '@azure/core-rest-pipeline';
import { z } from 'zod';
import {
  type AgentPool,
  type AzureFailure,
  RETIRED_TAGS,
  type TagsAndLabels,
  whyUnwritable,
} from '../model/agent-pool.js';
import { baseImageOf } from '../model/image-names.js';
import type { Labels } from '../model/labels.js';
import type { Ports } from '../ports.js';
import type { ClusterSettings } from '../settings.js';
import { type NewPool, newPoolModel, parseFailure, resizedPoolModel } from './pool-model.js';
import { isMachinesPool, parsePoolResource } from './pool-replies.js';
import { nextPageUrl, parseReply, readThroughSdk } from './replies.js';

/** How Azure answered a write. Throttling, server errors and lost replies are thrown, as the outcome is unknown. */
export type WriteResult =
  | { readonly kind: 'Accepted'; readonly operationUrl?: string }
  /** The pool changed or is locked. Read it again. */
  | { readonly kind: 'Conflict' }
  | { readonly kind: 'Refused'; readonly failure: AzureFailure };

export type Operation =
  { readonly kind: 'Running' | 'Succeeded' } | { readonly kind: 'Failed'; readonly failure: AzureFailure };

/** A pool fresh from `get`, the only thing that a write may be based on. */
export interface FreshPool extends AgentPool {
  /** This and the model are empty if they could not be read, and the pool is then in doubt. */
  readonly etag: string;
  readonly model: SdkAgentPool;
}

/** Far more than 100 pools or 1,000 machines take. AKS links even a last page to another, so the end is its word alone. */
const PAGES_MAX = 200;

const poolPage = z.object({ value: z.array(z.unknown()), nextLink: z.string().nullish() });
const operationStatus = z.object({ status: z.string(), error: z.unknown().optional() });

/** The agent pools of one cluster. No call waits for an operation to end. */
export class AgentPools {
  private readonly cluster: readonly [resourceGroup: string, resourceName: string];
  /** By pool, the machine names that had capitals when it was last listed. */
  private readonly spellings = new Map<string, string[]>();

  constructor(
    private readonly client: ContainerServiceClient,
    private readonly ports: Pick<Ports, 'transport'>,
    settings: Pick<ClusterSettings, 'resourceGroup' | 'resourceName'>,
  ) {
    this.cluster = [settings.resourceGroup, settings.resourceName];
  }

  async list(): Promise<AgentPool[]> {
    let { reply } = await readThroughSdk((options) =>
      this.client.agentPools
        .list(...this.cluster, options)
        .byPage()
        .next(),
    );
    const resources: unknown[] = [];
    for (let pages = 0; pages < PAGES_MAX; pages++) {
      const { value, nextLink } = parseReply(poolPage, reply, 'the list of agent pools');
      resources.push(...value);
      if (!nextLink) return resources.filter((each) => !isMachinesPool(each)).map(parsePoolResource);
      reply = await this.read(nextPageUrl(nextLink, reply.request.url));
    }
    throw new Error(`The list of agent pools has more than ${PAGES_MAX} pages`);
  }

  async get(name: string): Promise<FreshPool | undefined> {
    const reading = await readThroughSdk((options) => this.client.agentPools.get(...this.cluster, name, options)).catch(
      (error: unknown) => {
        if (isRestError(error) && error.statusCode === 404) return undefined;
        throw error;
      },
    );
    if (!reading) return undefined;
    const { reply, model } = reading;
    const pool = parsePoolResource(JSON.parse(reply.bodyAsText ?? ''));
    const doubt = pool.doubt ?? (model ? undefined : 'an unfamiliar setting');
    return { ...pool, doubt, etag: pool.etag ?? '', model: model ?? {} };
  }

  /** The pool's machine names, in lower case like their Nodes. */
  async machines(pool: string): Promise<string[]> {
    const names: string[] = [];
    let pages = 0;
    for await (const page of this.client.machines.list(...this.cluster, pool).byPage()) {
      if (++pages > PAGES_MAX) throw new Error(`The list of machines of ${pool} has more than ${PAGES_MAX} pages`);
      for (const { name } of page) {
        if (!name) throw new Error(`Azure listed a machine of agent pool ${pool} without a name`);
        names.push(name);
      }
    }
    const capitalised = names.filter((name) => name !== name.toLowerCase());
    if (capitalised.length > 0) this.spellings.set(pool, capitalised);
    else this.spellings.delete(pool);
    return names.map((name) => name.toLowerCase());
  }

  create(name: string, pool: NewPool): Promise<WriteResult> {
    return write((options) =>
      this.client.agentPools.createOrUpdate(...this.cluster, name, newPoolModel(pool), {
        ...options,
        ifNoneMatch: '*',
      }),
    );
  }

  setCount(pool: FreshPool, count: number, tags: Labels = {}): Promise<WriteResult> {
    return writeTo(pool, (options) =>
      this.client.agentPools.createOrUpdate(...this.cluster, pool.name, resizedPoolModel(pool.model, count, tags), {
        ...options,
        ifMatch: pool.etag,
      }),
    );
  }

  /** The pool gets exactly these labels and tags, so they must be merged with those it has. */
  update(pool: FreshPool, count: number, { labels, tags }: TagsAndLabels): Promise<WriteResult> {
    return this.setCount({ ...pool, model: { ...pool.model, nodeLabels: labels, tags } }, count);
  }

  /** Deletes machines by name. AKS neither cordons nor drains them. */
  deleteMachines(pool: FreshPool, machines: readonly string[]): Promise<WriteResult> {
    const spellings = new Map(this.spellings.get(pool.name)?.map((name) => [name.toLowerCase(), name]));
    const machineNames = machines.map((name) => spellings.get(name) ?? name);
    return writeTo(pool, (options) =>
      this.client.agentPools.deleteMachines(...this.cluster, pool.name, { machineNames }, options),
    );
  }

  /** A System pool cannot lose its last node, so it becomes a User pool first. */
  demote(pool: FreshPool): Promise<WriteResult> {
    return this.setCount({ ...pool, model: { ...pool.model, mode: 'User' } }, pool.count, RETIRED_TAGS);
  }

  delete(pool: FreshPool): Promise<WriteResult> {
    return writeTo(pool, (options) =>
      this.client.agentPools.delete(...this.cluster, pool.name, { ...options, ifMatch: pool.etag }),
    );
  }

  /** The image that a new pool of the same lineage would get. */
  async latestImage(pool: string): Promise<string | undefined> {
    const { latestNodeImageVersion } = await this.client.agentPools.getUpgradeProfile(...this.cluster, pool);
    return latestNodeImageVersion && baseImageOf(latestNodeImageVersion);
  }

  /** AKS drains and reimages every node, and locks the pool meanwhile. The request has no body, so it suits single VMs too. */
  upgradeImage(pool: FreshPool): Promise<WriteResult> {
    const send: Send = (options) => this.client.agentPools.upgradeNodeImageVersion(...this.cluster, pool.name, options);
    return pool.singleVms ? write(send) : writeTo(pool, send);
  }

  abort(pool: FreshPool): Promise<WriteResult> {
    return writeTo(pool, (options) => this.client.agentPools.abortLatestOperation(...this.cluster, pool.name, options));
  }

  /** Read directly, because the SDK's poller drops the error's code and details. */
  async operation(url: string): Promise<Operation> {
    const { status, error } = parseReply(operationStatus, await this.read(url), "an operation's status");
    if (status === 'Succeeded') return { kind: 'Succeeded' };
    if (status !== 'Failed' && status !== 'Canceled') return { kind: 'Running' };
    return { kind: 'Failed', failure: parseFailure(error ?? { code: status }) };
  }

  private read(url: string): Promise<PipelineResponse> {
    return this.client.pipeline.sendRequest(this.ports.transport, createPipelineRequest({ url }));
  }
}

/** Recognises a locked pool by the message, because OperationNotAllowed also covers quota and lasting refusals. */
const LOCKED =
  /in.progress|another \w* ?operation|Provisioning State\(\w+ing\)|deletion was issued|EtagMismatch|Operation\w*Preempted|operation has been preempted/i;

type Send = (options: { onResponse: (response: PipelineResponse) => void }) => { submitted(): Promise<void> };

/** Every write to a pool that exists passes here, and none goes out that its reading cannot vouch for. */
async function writeTo(pool: FreshPool, send: Send): Promise<WriteResult> {
  const obstacle = whyUnwritable(pool);
  if (!obstacle) return write(send);
  return { kind: 'Refused', failure: { code: 'NotSent', message: `The request was not sent, because ${obstacle}` } };
}

async function write(send: Send): Promise<WriteResult> {
  let reply: PipelineResponse | undefined;
  try {
    await send({
      onResponse: (response) => {
        reply = response;
      },
    }).submitted();
  } catch (error) {
    const refusal = reply && refusalOf(reply);
    if (refusal) return refusal;
    // The SDK also throws on the shape of a pool in a reply that accepts.
    if (!reply || reply.status >= 300) throw error;
  }
  return { kind: 'Accepted', operationUrl: reply?.headers.get('azure-asyncoperation') };
}

/** The conflict or refusal in a reply. Undefined if the reply leaves the outcome unknown. */
export function refusalOf({ status, bodyAsText }: PipelineResponse): WriteResult | undefined {
  if (![400, 403, 404, 409, 412].includes(status)) return undefined;
  const failure = parseFailure(JSON.parse(bodyAsText || '{}'));
  const conflict = status === 412 || LOCKED.test(`${failure.code} ${failure.message}`);
  return conflict ? { kind: 'Conflict' } : { kind: 'Refused', failure };
}
