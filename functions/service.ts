import type { InvocationContext } from '@azure/functions';
import type { Ports } from '../shared/ports.js';
import type { ClusterAccess, ClusterContext } from '../shared/state/io/context.js';
import { plainLog } from '../shared/telemetry/logs.js';

/** What every trigger works with: the ports, and the clusters by name. */
export class Service {
  constructor(
    readonly ports: Ports,
    readonly clusters: readonly ClusterAccess[],
  ) {}

  cluster(name: string, invocation: InvocationContext, workflow?: string): ClusterContext | undefined {
    const access = this.clusters.find(({ settings }) => settings.name === name);
    const format = this.ports.logFormat ?? plainLog;
    const log = {
      info: (message: string): void => invocation.info(format({ cluster: name, workflow, message })),
      warn: (message: string): void => invocation.warn(format({ cluster: name, workflow, message })),
    };
    return access && { ...access, log, workflow };
  }

  everyCluster(invocation: InvocationContext): ClusterContext[] {
    return this.clusters.flatMap(({ settings }) => this.cluster(settings.name, invocation) ?? []);
  }
}
