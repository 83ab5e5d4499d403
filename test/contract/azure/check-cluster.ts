import { AssertionError } from 'node:assert';
import { MemoryStore } from '../../../emulator/memory-store.js';
import { openCluster } from '../../../functions/open-cluster.js';
import { CatalogSource, PRICE_PATIENCE_MS } from '../../../shared/azure/catalog-source.js';
import { parseClusterFeatures } from '../../../shared/azure/cluster-features.js';
import { messageOf } from '../../../shared/model/errors.js';
import type { Ports } from '../../../shared/ports.js';
import type { Environment, Settings } from '../../../shared/settings.js';
import type { ClusterAccess } from '../../../shared/state/io/context.js';
import { CHECKS, type Check } from './checks.js';
import { cleanUp } from './clean-up.js';
import { fence } from './fence.js';
import { cheapestOffering, MACHINES_MAX } from './offering.js';
import { Refused, settingsFor, WHAT_IT_DOES } from './request.js';
import { type Outset, Trial } from './trial.js';

export interface Surroundings {
  readonly environment: Environment;
  /** Called only once a cluster has been named and confirmed. */
  connect(
    subscriptionId: string,
  ): Pick<Ports, 'clock' | 'credential' | 'transport'> & Partial<Pick<Settings, 'endpoints'>>;
  /** Eight random hexadecimal digits. */
  readonly runId: string;
  /** Ends the checks early. The clean-up still runs. */
  readonly signal: AbortSignal;
  print(line: string): void;
}

/** Answers with the exit code: 0 when all holds and nothing is left, 2 for a refusal, and otherwise 1. */
export async function checkCluster(surroundings: Surroundings): Promise<number> {
  const { print } = surroundings;
  const outset = await prepare(surroundings).catch((error: unknown) => {
    print(error instanceof Refused ? `${WHAT_IT_DOES}\n\n${error.message}` : messageOf(error));
    print('Nothing was created.');
  });
  if (!outset) return 2;
  const { access, prefix, offering, signal } = outset;
  const dollars = (MACHINES_MAX * offering.hourlyCost).toFixed(2);
  print(`Checking ${access.settings.resourceId}`);
  print(`It gets agent pools named ${prefix}*, and a snapshot tagged joiner-installation=${prefix}.`);
  print(`Up to ${MACHINES_MAX} ${offering.size.name} VMs cost at most $${dollars} an hour, for about an hour.`);

  const trial = new Trial(outset);
  let held = 0;
  for (const [name, check] of Object.entries(CHECKS)) {
    if (signal.aborted) break;
    const fault = await faultOf(check, trial);
    print(`${name}: ${fault ?? 'holds'}`);
    if (!fault) held++;
  }
  print(`${held} of ${Object.keys(CHECKS).length} assumptions hold. Deleting what the test created.`);
  const obstacle = await cleanUp(access, prefix);
  print(obstacle ? `Delete the pools ${prefix}* and the snapshot yourself. ${obstacle}` : 'Nothing is left.');
  return held === Object.keys(CHECKS).length && !obstacle ? 0 : 1;
}

/** Only reads. */
async function prepare(surroundings: Surroundings): Promise<Outset> {
  const prefix = `jt${surroundings.runId}`;
  const access = open(surroundings, prefix);
  const cluster = await access.resource.read();
  if (cluster.napEnabled) throw new Refused('The cluster runs managed NAP, which might take the nodes for its own.');
  if (!parseClusterFeatures(cluster.wire).entra && !access.settings.acceptAdminCredential)
    throw new Refused('The cluster has no Entra integration.');
  if (cluster.wire.stopped) throw new Refused('The cluster is stopped.');
  if (cluster.state !== 'Succeeded') throw new Refused(`The cluster is ${cluster.state}.`);
  if (cluster.pools.some(({ name }) => name.startsWith(prefix))) throw new Refused(`A pool is named ${prefix}*.`);
  await access.kubernetes.list('Node');
  const catalog = await access.catalog.read(access.settings.subscriptionId, cluster.region);
  const traits = { ...cluster.traits, hardened: cluster.wire.body.properties.enableNodeHardening ?? false };
  const offering = cheapestOffering(catalog.catalog, traits, 'on-demand');
  if (!offering) {
    const shortage = `No D size with 2 vCPUs has a price, and quota for ${MACHINES_MAX} VMs.`;
    throw new Refused([shortage, ...catalog.warnings].join(' '));
  }
  return { access, prefix, cluster, catalog, offering, signal: surroundings.signal };
}

function open({ environment, connect }: Surroundings, prefix: string): ClusterAccess {
  const settings = settingsFor(environment);
  const cluster = settings.clusters[0]!;
  const { endpoints = settings.endpoints, ...user } = connect(cluster.subscriptionId);
  const ports = {
    ...user,
    transport: fence(user, prefix),
    store: new MemoryStore(),
    random: Math.random,
    queue: { sendMessages: () => Promise.reject(new Error('The test runs no workflow')) },
  };
  const app = { ...settings, endpoints, installation: prefix };
  return openCluster(cluster, app, ports, new CatalogSource(ports, endpoints, PRICE_PATIENCE_MS.command));
}

function faultOf(check: Check, trial: Trial): Promise<string | undefined> {
  return check(trial).then(
    () => undefined,
    (error: unknown) => `${error instanceof AssertionError ? 'DOES NOT HOLD' : 'NOT CHECKED'}. ${messageOf(error)}`,
  );
}
