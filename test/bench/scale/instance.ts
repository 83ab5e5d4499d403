// One function instance: it loads the app, runs one step against the server that it is given, and prints what that took.
import '../../../emulator/host/core.js';
import '../../../functions/app.js';
import { text } from 'node:stream/consumers';
import { MemoryStore } from '../../../emulator/memory-store.js';
import { loopbackTransport } from '../../../emulator/transport.js';
import { openCluster } from '../../../functions/open-cluster.js';
import { decideMoves } from '../../../orchestrations/consolidate/activities.js';
import { consolidationTick } from '../../../orchestrations/consolidate/tick.js';
import { housekeepingTick } from '../../../orchestrations/housekeep/tick.js';
import { decideLaunches } from '../../../orchestrations/provision/activities.js';
import { provisioningTick } from '../../../orchestrations/provision/tick.js';
import { CatalogSource } from '../../../shared/azure/catalog-source.js';
import { MINUTE_MS } from '../../../shared/model/time.js';
import { parseSettings } from '../../../shared/settings.js';

const job = JSON.parse(await text(process.stdin));
const settings = parseSettings(job.settings);
const store = new MemoryStore();
for (const [key, content] of Object.entries<string>(job.documents)) await store.overwrite(key, content);
const loopback = loopbackTransport();
const read = { bytes: 0, podPages: 0 };
const ports = {
  clock: { nowMs: () => job.nowMs, sleep: async () => {} },
  random: () => 0.5,
  credential: { getToken: async () => ({ token: 'replaced', expiresOnTimestamp: Infinity }) },
  store,
  queue: { sendMessages: async () => {} },
  transport: {
    async sendRequest(request) {
      const url = request.url.replace('https:/', job.server);
      const response = await loopback.sendRequest({ ...request, url, agent: undefined, allowInsecureConnection: true });
      read.bytes += response.bodyAsText?.length ?? 0;
      if (/\/pods\?fieldSelector=status/.test(url) && !url.includes('watch=')) read.podPages++;
      return { ...response, request };
    },
  },
};
const access = openCluster(settings.clusters[0], settings, ports, new CatalogSource(ports, settings.endpoints));
const context = { ...access, log: { info: () => {}, warn: console.error } };
const call = { cluster: 'demo', workflow: 'bench', attempt: 0 };

async function ticks() {
  for (const tick of [provisioningTick, consolidationTick, housekeepingTick]) await tick(context);
}

const STEPS = { provision: () => decideLaunches(context, call), consolidate: () => decideMoves(context, call), ticks };

// As on an instance that has been running, the catalog is at hand, and the timers have had a turn.
await access.catalog.read(access.settings.subscriptionId, (await access.managedCluster()).region);
if (job.step === 'ticks') await ticks();
job.nowMs += 10 * MINUTE_MS;
Object.assign(read, { bytes: 0, podPages: 0 });

const [startMs, cpuBefore] = [performance.now(), process.cpuUsage()];
await STEPS[job.step]();
const [wallMs, { user, system }] = [performance.now() - startMs, process.cpuUsage(cpuBefore)];
const ledger = await access.ledger.read();
const result = {
  ...read,
  wallMs,
  cpuMs: (user + system) / 1000,
  peakKiB: process.resourceUsage().maxRSS,
  launched: ledger.launches.flatMap(({ claims }) => claims).length,
  removed: ledger.moves.flatMap(({ sources }) => sources).length,
  ledgerBytes: JSON.stringify(ledger).length,
};
console.log(JSON.stringify(result));
