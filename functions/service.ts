import type { InvocationContext } from '@azure/functions';
import type { LogFormat, Ports } from '../shared/ports.js';
import type { ClusterAccess, ClusterContext } from '../shared/state/io/context.js';

/** For a terminal. */
export const plainLog: LogFormat = ({ cluster, message }) => `[${cluster}] ${message}`;

/** For a log store, whose queries can pick the fields out. */
export const jsonLog: LogFormat = (record) => JSON.stringify(record);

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
