import assert from 'node:assert/strict';
import type { FreshPool, WriteResult } from '../../../shared/azure/agent-pools.js';
import type { CatalogReading } from '../../../shared/azure/catalog-source.js';
import type { ClusterReading } from '../../../shared/azure/managed-cluster.js';
import type { NewPool } from '../../../shared/azure/pool-model.js';
import type { Offering } from '../../../shared/catalog/types.js';
import { readPoolNodes } from '../../../shared/kubernetes/read.js';
import { isBusy } from '../../../shared/model/agent-pool.js';
import type { Node } from '../../../shared/model/node.js';
import { MINUTE_MS, SECOND_MS } from '../../../shared/model/time.js';
import { poolSpecOf } from '../../../shared/provider/agent-pools/spec.js';
import type { ClusterAccess } from '../../../shared/state/io/context.js';

/** Its value is the prefix of the run's pools. They lack Joiner's own tags, so a deployed Joiner leaves them alone. */
export const RUN_TAG = 'joiner-test';

export const POLL_MS = 15 * SECOND_MS;
const PATIENCE_MINUTES = 20;
const SUFFIXES = { main: 'a', spare: 'b', spot: 'c', refused: 'd' } as const;

export type Role = keyof typeof SUFFIXES;

export interface Outset {
  readonly access: ClusterAccess;
  readonly prefix: string;
  readonly cluster: ClusterReading;
  readonly catalog: CatalogReading;
  readonly offering: Offering;
  readonly signal: AbortSignal;
}

/** The pools of one run, reached through Joiner's own adapters. */
export class Trial {
  constructor(readonly outset: Outset) {}

  get pools(): ClusterAccess['pools'] {
    return this.outset.access.pools;
  }

  name(role: Role = 'main'): string {
    return this.outset.prefix + SUFFIXES[role];
  }

  create(role: Role, count: number, changes: Partial<NewPool> = {}): Promise<WriteResult> {
    const { offering, prefix, cluster } = this.outset;
    const sibling = cluster.pools.find(({ system }) => system);
    const pool = { spec: poolSpecOf(offering, {}), count, tags: { [RUN_TAG]: prefix }, sibling, ...changes };
    return this.pools.create(this.name(role), pool);
  }

  async pool(role: Role = 'main'): Promise<FreshPool> {
    const pool = await this.pools.get(this.name(role));
    if (pool?.tags[RUN_TAG] !== this.outset.prefix) throw new Error(`This run has no agent pool ${this.name(role)}`);
    return pool;
  }

  async idlePool(role: Role = 'main'): Promise<FreshPool> {
    await this.until('the pool is idle', async () => !isBusy(await this.pool(role)));
    return this.pool(role);
  }

  machines(): Promise<string[]> {
    return this.pools.machines(this.name());
  }

  nodes(): Promise<readonly Node[]> {
    return readPoolNodes(this.outset.access.kubernetes, this.name());
  }

  /** The main pool with so many Ready nodes, however the last check left it. A failure here is no verdict on a check. */
  async withNodes(count: number): Promise<FreshPool> {
    try {
      if (!(await this.pools.get(this.name()))) await this.complete(() => this.create('main', count));
      const { count: present, state } = await this.idlePool();
      if (present !== count || state !== 'Succeeded') await this.resize(count);
      await this.untilReady(count);
      return await this.idlePool();
    } catch (error) {
      throw error instanceof assert.AssertionError ? new Error(`No pool to check it on: ${error.message}`) : error;
    }
  }

  resize(count: number, role: Role = 'main'): Promise<void> {
    return this.complete(async () => this.pools.setCount(await this.idlePool(role), count));
  }

  untilReady(count: number): Promise<void> {
    return this.until(`the pool has ${count} Ready nodes`, async () => {
      const nodes = await this.nodes();
      return nodes.length === count && nodes.every(({ ready }) => ready);
    });
  }

  /** Sends a write, again while somebody else's operation is in the way. */
  async send(write: () => Promise<WriteResult>): Promise<WriteResult> {
    let result!: WriteResult;
    await this.until('AKS takes a write', async () => {
      result = await write();
      return result.kind !== 'Conflict';
    });
    return result;
  }

  async complete(write: () => Promise<WriteResult>): Promise<void> {
    await this.follow(await this.send(write));
  }

  /** Fails unless the write was accepted with a status URL, and that ends in success. */
  async follow(result: WriteResult): Promise<void> {
    assert(result.kind === 'Accepted' && result.operationUrl, `AKS answered ${JSON.stringify(result)}`);
    const { operationUrl } = result;
    await this.until('the operation ends', async () => {
      const operation = await this.pools.operation(operationUrl);
      assert(operation.kind !== 'Failed', `The operation ended as ${JSON.stringify(operation)}`);
      return operation.kind === 'Succeeded';
    });
  }

  async until(what: string, holds: () => Promise<boolean>, minutes: number = PATIENCE_MINUTES): Promise<void> {
    const { access, signal } = this.outset;
    const { clock } = access.ports;
    const deadlineMs = clock.nowMs() + minutes * MINUTE_MS;
    for (signal.throwIfAborted(); !(await holds()); signal.throwIfAborted()) {
      assert(clock.nowMs() < deadlineMs, `Waited ${minutes} minutes until ${what}`);
      await clock.sleep(POLL_MS);
    }
  }
}
