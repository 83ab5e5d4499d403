import { controllerOf, isReady } from '../../emulator/kubernetes/state/objects.js';
import { isDisrupted, isSpot, nodePoolOf, zoneOf } from './facts.js';
import { Tally } from './tally.js';
import type { Witness } from './witness.js';

/** A life's log and totals. */
export class Chronicle {
  readonly tally = new Tally();
  readonly rescues = new Set<string>();
  private readonly launched = new Set<string>();
  private readonly lines: { atMs: number; text: string }[] = [];

  constructor(private readonly witness: Witness) {
    witness.onChange('Node', ({ before, after, object }) => {
      const node = `node ${object.metadata.name}`;
      if (!after) this.note(`${node} is gone`);
      else if (before && isReady(before) && !isReady(after)) this.note(`${node} is NotReady`);
      else if (isReady(after) && !this.launched.has(after.metadata.name)) {
        this.launched.add(after.metadata.name);
        const size = after.metadata.labels?.['node.kubernetes.io/instance-type'];
        this.count(
          'nodes launched',
          `${node} is Ready: ${isSpot(after) ? 'spot ' : ''}${size} of ${nodePoolOf(after)} in ${zoneOf(after)}`,
        );
      } else if (isDisrupted(before) && !isDisrupted(after)) this.count('nodes given back', `${node} is untainted`);
    });
    witness.onAppChange('Node', ({ before, after }) => {
      if (!before || !after || !before.spec.unschedulable === !after.spec.unschedulable) return;
      const what = after.spec.unschedulable ? 'cordoned' : 'uncordoned';
      this.count(`nodes ${what}`, `node ${after.metadata.name} is ${what}`);
    });
    witness.onTaint((node) => {
      const reason = witness.reasonFor(node) ?? 'no reason';
      this.count(`nodes tainted: ${reason}`, `node ${node.metadata.name} is tainted as ${reason}`);
    });
    witness.onAppChange('Pod', ({ before, after }) => {
      if (!before || !after || !controllerOf(before) === !controllerOf(after)) return;
      const what = controllerOf(after) ? 'handed back' : 'released';
      this.count(`pods ${what}`, `pod ${after.metadata.name} is ${what}`);
    });
    witness.onPodRemoved(({ metadata, spec }) =>
      this.count('pods evicted', `pod ${metadata.name} is evicted from ${spec.nodeName}`),
    );
    witness.azure.beforeVmDeleted(({ name }, cause) => {
      if (cause === 'vanished' || cause === 'surgeRemoved') return;
      const node = witness.kubernetes.get('Node', name);
      this.tally.add(`VMs removed: ${node ? (witness.reasonFor(node) ?? 'no reason') : 'no Node'}`);
    });
  }

  readonly note = (text: string): void => {
    this.lines.push({ atMs: this.witness.nowMs(), text });
  };

  readonly count = (total: string, text = total): void => {
    this.tally.add(total);
    this.note(text);
  };

  /** Each kind is counted once in a life. */
  readonly rescue = (kind: string, text: string): void => {
    if (!this.rescues.has(kind)) this.tally.add(`lives rescued: ${kind}`);
    this.rescues.add(kind);
    this.note(`RESCUE: ${text}`);
  };

  /** The life's own lines, the app's log and the writes that AKS accepted, in order of time. */
  log(): string[] {
    const app = this.witness.world.logs.map(({ atMs, level, functionName, message }) => ({
      atMs,
      text: `  [${functionName}, ${level}] ${message}`,
    }));
    const aks = this.witness.azure.journal.map(({ atMs, action, pool, count, named = [] }) => ({
      atMs,
      text: `AKS: ${[action, pool, ...named].join(' ')}, count ${count}`,
    }));
    return [...this.lines, ...aks, ...app]
      .sort((a, b) => a.atMs - b.atMs)
      .map(({ atMs, text }) => `${timeOfDay(atMs)} ${text}`);
  }
}

export function timeOfDay(atMs: number): string {
  return new Date(atMs).toISOString().slice(11, 19);
}
