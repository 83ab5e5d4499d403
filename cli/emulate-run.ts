import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { AKS_AUDIENCE } from '../emulator/azure/identity.js';
import { kubeconfig } from '../emulator/azure/resources.js';
import type { Log } from '../emulator/host/worker.js';
import { attachCluster, type RemoteCluster } from '../emulator/remote/cluster.js';
import { defaultNodePool } from '../emulator/world/manifests.js';
import { DEFAULT_CLUSTER } from '../emulator/world/services.js';
import type { SocketOptions, SocketServices } from '../emulator/world/socket-services.js';
import { startSocketWorld } from '../emulator/world/socket-world.js';
import { Teardown } from '../emulator/world/teardown.js';
import { messageOf } from '../shared/model/errors.js';
import { kubeconfigSetting, SettingError } from '../shared/settings.js';
import { readCatalogRows } from './catalog-files.js';
import type { EmulateOptions } from './emulate.js';
import { InputError } from './exit.js';
import { printable } from './format.js';
import { readKubeconfig } from './live/kubeconfig.js';
import { isToldByTour, STUCK_APP } from './tour/scenes.js';
import { runTour, TOUR_SPEED, TOUR_VMS } from './tour/tour.js';

const DEFAULT_PORT = 7071;
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** Short boot times, since without the tour the clock runs in real time. */
const QUICK_VMS = { bootMs: [2000, 4000], newPoolMs: 1000, operationMs: 1000 } as const;

export async function emulate(options: EmulateOptions): Promise<void> {
  const catalog = await readCatalogRows(options);
  const key = process.env.JOINER_KEY || randomBytes(24).toString('base64url');
  const teardown = new Teardown();
  const signal = stopSignal(teardown);
  const keyToPrint = process.env.JOINER_KEY ? undefined : key;
  try {
    const remote = options.kubeconfig === undefined ? undefined : await attach(options.kubeconfig, teardown);
    const world = await start({
      ...catalog,
      key,
      port: options.port ?? (options.exit ? 0 : DEFAULT_PORT),
      clusters: [{ name: DEFAULT_CLUSTER, daemonSets: true, controlPlane: remote?.cluster }],
      settings: {
        ...(remote && { [kubeconfigSetting(DEFAULT_CLUSTER)]: remote.kubeconfig }),
        ...settingsFromEnvironment(),
      },
      log: (entry) => printLog(entry, Boolean(options.tour)),
      ...(options.tour ? { speed: TOUR_SPEED, behaviour: TOUR_VMS } : { behaviour: QUICK_VMS }),
    });
    teardown.add(world.stop);
    if (!remote) world.cluster().kubernetes.apply(...defaultNodePool());
    const kubeconfigPath = options.kubeconfig ?? (await writeKubeconfig(world, teardown));
    printAddresses(world, kubeconfigPath, keyToPrint);
    if (options.tour && !(await runTour(world, key, signal))) process.exitCode = 1;
    if (options.exit || process.exitCode || signal.aborted) return;
    printRelayCommand(world, kubeconfigPath);
    if (options.tour) printNextSteps(world, keyToPrint);
    console.log('\nRunning. Press Ctrl+C to stop.');
    await once(signal, 'abort');
  } finally {
    await teardown.run();
  }
}

async function attach(path: string, teardown: Teardown): Promise<{ cluster: RemoteCluster; kubeconfig: string }> {
  const kubeconfig = (await readKubeconfig(path)).exportConfig();
  try {
    const cluster = await attachCluster(kubeconfig, (message) =>
      console.error(printable(`warning kubelet: ${message}`)),
    );
    teardown.add(cluster.stop);
    return { cluster, kubeconfig };
  } catch (error) {
    throw new InputError(`${path}: ${messageOf(error)}`);
  }
}

/** The settings that change how the app behaves. The emulator sets the addresses of its services itself. */
function settingsFromEnvironment(): Record<string, string> {
  const passed = /^JOINER_(\w+_SCHEDULE|KUBECONFIG_DEMO)$/;
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) => (value && passed.test(name) ? [[name, value]] : [])),
  );
}

function stopSignal(teardown: Teardown): AbortSignal {
  const controller = new AbortController();
  const stop = (): void => controller.abort();
  for (const name of STOP_SIGNALS) {
    process.on(name, stop);
    teardown.add(() => process.off(name, stop));
  }
  return controller.signal;
}

async function start(options: SocketOptions): Promise<SocketServices> {
  try {
    return await startSocketWorld(options);
  } catch (error) {
    if (error instanceof SettingError) throw new InputError(error.message);
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (syscall !== 'listen') throw error;
    const cause = code === 'EADDRINUSE' ? 'is already in use' : `cannot be opened (${code})`;
    throw new InputError(`Port ${options.port} ${cause}. Choose another with --port, or any free one with --port 0.`);
  }
}

async function writeKubeconfig(world: SocketServices, teardown: Teardown): Promise<string> {
  const directory = await mkdtemp(join(tmpdir(), 'joiner-'));
  teardown.add(() => rm(directory, { recursive: true, force: true }));
  const path = join(directory, 'kubeconfig');
  const token = world.azure.identity.token(AKS_AUDIENCE);
  await writeFile(path, kubeconfig(world.cluster().azure, { token }), { mode: 0o600 });
  return path;
}

function printAddresses(world: SocketServices, kubeconfigPath: string, key?: string): void {
  console.log(`Joiner is running for the emulated cluster "${DEFAULT_CLUSTER}". Nothing reaches Azure.

  API         ${world.apiUrl}/api
  Key         ${key ?? 'from JOINER_KEY'}
  Dashboard   ${dashboardLink(world, key)}
  Event Grid  ${world.topicUrl}
  Kubeconfig  ${kubeconfigPath}
  Ledger      ${world.connections.storage ? 'in Azurite' : 'in memory (Azurite is not installed)'}`);
}

function printRelayCommand(world: SocketServices, kubeconfigPath: string): void {
  console.log(`
To try the relay, put the key in JOINER_TOPIC_KEY and run:
  joiner relay --cluster ${DEFAULT_CLUSTER} --topic ${world.topicUrl} --kubeconfig ${JSON.stringify(kubeconfigPath)}`);
}

/** During the tour, prints only warnings and errors, so that its own lines stay on the screen. */
function printLog({ level, functionName, message }: Parameters<Log>[0], touring: boolean): void {
  if (touring && isToldByTour(message)) return;
  if (/^(warn|error|critical)/.test(level)) console.error(printable(`${level} ${functionName}: ${message}`));
  else if (!touring && level.startsWith('info')) console.log(printable(`${functionName}: ${message}`));
}

/** `key` is absent when the user chose it: theirs is never printed. */
function dashboardLink({ apiUrl }: SocketServices, key?: string): string {
  return `${apiUrl}/api/dashboard${key ? `#key=${key}` : ''}`;
}

function printNextSteps(world: SocketServices, key?: string): void {
  const stuck = world
    .cluster()
    .kubernetes.list('Pod')
    .find(({ metadata }) => metadata.labels?.app === STUCK_APP)?.metadata;
  console.log(`
Open the dashboard:
  ${dashboardLink(world, key)}

In another terminal${key ? '' : ' that has JOINER_KEY'}, ask why a pod is pending, then move the cluster to fixed pools:
  export JOINER_URL=${world.apiUrl}${key ? ` JOINER_KEY=${key}` : ''}
  npx joiner explain pod ${stuck?.namespace}/${stuck?.name}
  npx joiner nap disable`);
}
