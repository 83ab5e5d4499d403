import type { InstanceView } from '../../../../emulator/host/durable/instance.js';
import { EventType } from '../../../../emulator/host/durable/protocol.js';
import type { World } from '../../../../emulator/world.js';

/** Notes everything that the app stores, under the name of the fixture that it is a candidate for. */
export class Witness {
  private readonly seen = new Map<string, Set<string>>();
  /** By their histories, which go on growing. An instance that continues as new has several. */
  private executions = new Map<InstanceView['history'], InstanceView>();

  watch(world: World): () => void {
    const { store, broker } = world;
    const [overwrite, enqueue] = [store.overwrite.bind(store), broker.enqueue.bind(broker)];
    store.overwrite = (key, text) => {
      this.noteBlob(key, JSON.parse(text));
      return overwrite(key, text);
    };
    broker.enqueue = (queue, message) => {
      this.note('messages', JSON.parse(message.text));
      return enqueue(queue, message);
    };
    return () => {
      for (const instance of world.host.instances()) this.executions.set(instance.history, instance);
      this.noteMarks(world);
    };
  }

  /** Keeps the executions that have ended, since only those say what a replay must lead to. */
  endScene(): void {
    const executions = [...this.executions.values()];
    for (const [index, { id, name, status, input, output, history }] of executions.entries()) {
      const successor = executions.find((each, at) => at > index && each.id === id);
      if (!successor && status !== 'Completed') continue;
      const ending = successor ? { status: 'ContinuedAsNew', input: successor.input } : { status, output };
      const events = history.filter((event) => event.EventType !== EventType.ExecutionCompleted);
      this.note(`histories/${name}`, { name, id, input, ending, events });
    }
    this.executions = new Map();
  }

  candidates(): [string, unknown[]][] {
    return [...this.seen].map(([name, texts]) => [name, [...texts].map((text) => JSON.parse(text))]);
  }

  private note(name: string, value: object): void {
    this.seen.set(name, (this.seen.get(name) ?? new Set<string>()).add(JSON.stringify(value)));
  }

  private noteBlob(key: string, content): void {
    // Whatever is stored elsewhere is a cache.
    const kind = /^clusters\/demo\/(\w+)/.exec(key)?.[1];
    if (!kind) return;
    if (kind === 'runs') {
      for (const run of content.runs) {
        this.note(`runs/${run.ended ? 'ended' : run.type}`, { key, content: { ...content, runs: [run] } });
      }
    } else this.note(`blobs/${kind}`, { key, content });
  }

  private noteMarks(world: World): void {
    const { kubernetes, azure } = world.cluster();
    const bare = ({ apiVersion, kind, metadata: { name, labels, annotations, finalizers }, spec }) => ({
      apiVersion,
      kind,
      metadata: { name, labels, annotations, finalizers },
      spec,
    });
    const templates = [...kubernetes.list('NodePool'), ...kubernetes.list('AKSNodeClass')].map(bare);
    if (templates.some(({ metadata }) => metadata.annotations?.['migration.joiner/undo'])) {
      this.note('marks/node-pools', templates[0]);
    } else {
      const nodes = kubernetes.list('Node').filter(({ metadata }) => metadata.annotations?.['joiner/template-hash']);
      for (const node of nodes) this.note('marks/nodes', { node: bare(node), templates });
    }
    for (const { name, tags } of azure.pools()) {
      if (tags?.['joiner-key'] || tags?.['migration-workflow']) this.note('marks/agent-pools', { name, tags });
    }
  }
}
