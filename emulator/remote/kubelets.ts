import pLimit from 'p-limit';
import { type KubernetesApi, pathOf } from '../../shared/kubernetes/api.js';
import type { EmulatorClock } from '../clock.js';
import {
  csiNodeManifest,
  type NodeHealth,
  nodeConditions,
  nodeManifest,
  nodeResources,
  redescribed,
} from '../kubernetes/kubelet/node-objects.js';
import { conditionOf, isReady, type Node, type Pod } from '../kubernetes/state/objects.js';
import type { BootedMachine, Kubelets } from '../machine.js';
import { RemotePods } from './pods.js';

const POLL_MS = 500;
const NOT_READY_MS = 20_000;
const HEARTBEAT_MS = 10_000;
const CLOUD_CONTROLLER_MS = 5_000;
/** Marks the Nodes that an emulator made, so that the next run can clear them away. */
const EMULATED = 'emulator.joiner/machine';

interface Kubelet {
  machine: BootedMachine;
  /** The description that the Node shows so far. */
  shown: BootedMachine;
  registeredAtMs?: number;
  heartbeatAtMs?: number;
  stoppedAtMs?: number;
}

/** Plays the kubelets and the cloud controller against a real control plane. */
export class RemoteKubelets implements Kubelets {
  private readonly kubelets = new Map<string, Kubelet>();
  private readonly pods: RemotePods;

  constructor(
    private readonly api: KubernetesApi,
    private readonly clock: EmulatorClock,
    private readonly warn: (message: string) => void,
  ) {
    this.pods = new RemotePods(api, clock);
  }

  start(machine: BootedMachine): void {
    this.kubelets.set(machine.name, { machine, shown: machine });
  }

  update(machine: BootedMachine): void {
    const kubelet = this.kubelets.get(machine.name);
    if (kubelet) kubelet.machine = machine;
  }

  stop(machineName: string): void {
    const kubelet = this.kubelets.get(machineName);
    if (kubelet) kubelet.stoppedAtMs ??= this.clock.nowMs();
  }

  /** Their machines went with the run that made them. */
  async removeStaleNodes(): Promise<void> {
    const { nodes, pods } = await this.read();
    for (const { metadata } of nodes.filter((node) => node.metadata.annotations?.[EMULATED])) {
      await this.api.request('PATCH', pathOf('Node', metadata), { metadata: { finalizers: null } }, [404]);
      await this.api.request('DELETE', pathOf('Node', metadata), undefined, [404]);
      await this.api.request('DELETE', pathOf('CSINode', metadata), undefined, [404]);
      await this.pods.removeAll(pods.filter(({ spec }) => spec.nodeName === metadata.name));
    }
  }

  /** Ends when the clock stops. */
  async run(): Promise<never> {
    for (let lastTrouble = ''; ; await this.clock.sleep(POLL_MS)) {
      const trouble = await this.syncAll().then(() => '', String);
      if (trouble && trouble !== lastTrouble) this.warn(trouble);
      lastTrouble = trouble;
    }
  }

  private async read(): Promise<{ nodes: Node[]; pods: Pod[] }> {
    return { nodes: (await this.api.list('Node')) as Node[], pods: (await this.api.list('Pod')) as Pod[] };
  }

  private async syncAll(): Promise<void> {
    const { nodes, pods } = await this.read();
    const results = await pLimit(8).map([...this.kubelets.values()], (kubelet) => {
      const { name } = kubelet.machine;
      const node = nodes.find(({ metadata }) => metadata.name === name);
      const own = pods.filter(({ spec }) => spec.nodeName === name);
      return this.sync(kubelet, node, own).catch((error: unknown) => error);
    });
    const failure = results.find(Boolean);
    if (failure) throw failure;
  }

  private async sync(kubelet: Kubelet, node: Node | undefined, pods: Pod[]): Promise<void> {
    const { machine, registeredAtMs, stoppedAtMs } = kubelet;
    if (stoppedAtMs !== undefined) return this.clearAway(machine.name, stoppedAtMs, node, pods);
    if (registeredAtMs === undefined) return this.register(kubelet);
    // A kubelet registers once, so a deleted Node stays deleted.
    if (!node) return this.pods.removeAll(pods);

    if (kubelet.shown !== machine) return this.redescribe(kubelet, node);
    if (machine.silent)
      return conditionOf(node, 'Ready')?.status === 'Unknown' ? undefined : this.report(node, 'silent');

    await this.heartbeat(kubelet);
    const resources = nodeResources(machine, pods);
    const gainedDevices = Object.keys(resources.allocatable ?? {}).some((name) => !node.status.allocatable?.[name]);
    const booted = machine.preexisting || this.clock.nowMs() - registeredAtMs >= NOT_READY_MS;
    if (booted && (!isReady(node) || gainedDevices)) await this.report(node, 'ready', resources);
    await this.pods.advance(node, pods);
  }

  private async register(kubelet: Kubelet): Promise<void> {
    const manifest = nodeManifest(kubelet.machine, this.clock.nowMs());
    const marked = { ...manifest, metadata: { ...manifest.metadata, annotations: { [EMULATED]: 'true' } } };
    const { status, body } = await this.api.request('POST', pathOf('Node'), marked, [409]);
    kubelet.registeredAtMs = this.clock.nowMs();
    if (status !== 409)
      await this.api.request('POST', pathOf('CSINode'), csiNodeManifest(kubelet.machine, body as Node), [409]);
  }

  /** A conflict leaves the change to the next poll. */
  private async redescribe(kubelet: Kubelet, node: Node): Promise<void> {
    const { machine, shown } = kubelet;
    const path = pathOf('Node', node.metadata);
    const wanted = redescribed(node, shown, machine, this.clock.nowMs());
    const written = await this.api.request('PUT', path, { ...wanted, apiVersion: 'v1', kind: 'Node' }, [404, 409]);
    if (written.status !== 200) return;
    const patch = { status: { conditions: wanted.status.conditions } };
    await this.api.request('PATCH', `${path}/status`, patch, [404]);
    kubelet.shown = machine;
  }

  private async heartbeat(kubelet: Kubelet): Promise<void> {
    const nowMs = this.clock.nowMs();
    if (nowMs - (kubelet.heartbeatAtMs ?? 0) < HEARTBEAT_MS) return;
    kubelet.heartbeatAtMs = nowMs;
    const metadata = { namespace: 'kube-node-lease', name: kubelet.machine.name };
    // A lease's times have six fractional digits.
    const spec = { holderIdentity: metadata.name, renewTime: new Date(nowMs).toISOString().replace('Z', '000Z') };
    const { status } = await this.api.request('PATCH', pathOf('Lease', metadata), { spec }, [404]);
    if (status !== 404) return;
    await this.api.request('POST', pathOf('Lease', { namespace: metadata.namespace }), { metadata, spec }, [404, 409]);
  }

  private async report(node: Node, health: NodeHealth, resources: object = {}): Promise<void> {
    const status = { ...resources, conditions: nodeConditions(node.status.conditions, health, this.clock.nowMs()) };
    await this.api.request('PATCH', `${pathOf('Node', node.metadata)}/status`, { status }, [404]);
  }

  private async clearAway(name: string, stoppedAtMs: number, node: Node | undefined, pods: Pod[]): Promise<void> {
    if (!node) {
      await this.pods.removeAll(pods);
      this.kubelets.delete(name);
    } else if (isReady(node)) {
      await this.report(node, 'silent');
    } else if (!node.metadata.deletionTimestamp && this.clock.nowMs() - stoppedAtMs >= CLOUD_CONTROLLER_MS) {
      await this.api.request('DELETE', pathOf('Node', { name }), undefined, [404]);
    }
  }
}
