import { isReady } from '../../emulator/kubernetes/state/objects.js';
import { DO_NOT_DISRUPT, isProtected, REVISION } from './facts.js';
import { GROUP, randomReplicas } from './node-pools.js';
import type { Stage } from './stage.js';
import { randomBarePod, randomJob, randomWorkflowStep, type Workload } from './workloads.js';

export interface Change {
  readonly name: string;
  /** How often it is drawn, against the others. */
  readonly weight: number;
  make(stage: Stage): unknown;
}

/** What a cluster's users do. */
export const CHANGES: readonly Change[] = [
  {
    name: 'a workload is scaled',
    weight: 10,
    make(stage) {
      const workload = stage.dice.pick(stage.workloads);
      scale(stage, workload, stage.dice.between(0, workload.replicasMax));
    },
  },
  {
    name: 'all workloads grow',
    weight: 1,
    make(stage) {
      for (const workload of stage.workloads) scale(stage, workload, workload.replicasMax);
    },
  },
  {
    name: 'all workloads shrink',
    weight: 2,
    make(stage) {
      for (const workload of stage.workloads)
        scale(stage, workload, stage.dice.between(0, Math.min(2, workload.replicasMax)));
    },
  },
  {
    name: 'a Job starts',
    weight: 2,
    make: ({ dice, witness }) => witness.kubernetes.apply(randomJob(dice, `job-${witness.nowMs().toString(36)}`)),
  },
  {
    name: 'a bare pod starts',
    weight: 1,
    make: ({ dice, witness }) => witness.kubernetes.apply(randomBarePod(dice, `bare-${witness.nowMs().toString(36)}`)),
  },
  {
    name: 'a workflow step starts',
    weight: 2,
    make: ({ dice, witness }) =>
      witness.kubernetes.apply(randomWorkflowStep(dice, `step-${witness.nowMs().toString(36)}`)),
  },
  { name: 'a release rolls out', weight: 2, make: (stage) => release(stage, 'good') },
  { name: 'a rollout sticks', weight: 2, make: (stage) => release(stage, 'stuck') },
  { name: 'a release keeps crashing', weight: 1, make: (stage) => release(stage, 'crashing') },
  {
    name: 'kubectl delete node',
    weight: 2,
    make({ dice, witness, note }) {
      const node = dice.pick(witness.ownNodes().filter(isReady));
      if (!node) return;
      note(`node ${node.metadata.name} is deleted`);
      witness.kubernetes.delete('Node', node.metadata.name);
    },
  },
  {
    name: 'do-not-disrupt is switched on a node',
    weight: 1,
    make({ dice, witness, note }) {
      const node = dice.pick(witness.ownNodes());
      if (!node) return;
      const metadata = { name: node.metadata.name, annotations: { [DO_NOT_DISRUPT]: String(!isProtected(node)) } };
      note(JSON.stringify(metadata));
      witness.kubernetes.apply({ apiVersion: 'v1', kind: 'Node', metadata });
    },
  },
  {
    name: 'a node group is scaled',
    weight: 3,
    make({ dice, witness, nodePools, note }) {
      const group = nodePools.find(({ metadata }) => metadata.name === GROUP);
      if (!group || !witness.nodePool(GROUP)) return;
      const replicas = randomReplicas(dice);
      Object.assign(group.spec, { replicas });
      note(`NodePool ${GROUP} has ${replicas} replicas`);
      witness.kubernetes.apply(group);
    },
  },
  {
    name: 'a template label changes',
    weight: 1,
    make({ dice, witness, nodePools, note }) {
      const nodePool = dice.pick(nodePools);
      if (!witness.nodePool(nodePool.metadata.name)) return;
      const labels = { [REVISION]: witness.nowMs().toString(36) };
      Object.assign(nodePool.spec.template, { metadata: { labels } });
      note(`NodePool ${nodePool.metadata.name} has the labels ${JSON.stringify(labels)}`);
      witness.kubernetes.apply(nodePool);
    },
  },
  {
    name: 'consolidation is requested',
    weight: 1,
    make: ({ witness }) => witness.world.http('POST', '/api/clusters/demo/workflows', { type: 'consolidate' }),
  },
];

export function scale({ witness, note }: Stage, workload: Workload, replicas: number): void {
  note(`${workload.name} has ${replicas} replicas`);
  workload.replicas = replicas;
  witness.kubernetes.apply(...workload.manifests());
}

/** In the end the owners of a broken release replace it. */
export function rollBack(stage: Stage): void {
  for (const workload of stage.workloads) if (workload.release.kind !== 'good') release(stage, 'good', workload);
}

function release(
  { dice, witness, workloads, note }: Stage,
  kind: Workload['release']['kind'],
  workload = dice.pick(workloads.filter(({ rolls }) => rolls)),
): void {
  note(`${workload.name} gets a ${kind} release`);
  workload.release = { kind, serial: workload.release.serial + 1 };
  witness.kubernetes.apply(...workload.manifests());
}
