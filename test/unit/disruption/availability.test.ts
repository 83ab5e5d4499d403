import { describe, expect, it } from '@jest/globals';
import { Availability } from '../../../shared/disruption/availability.js';
import { occupantsOf } from '../../../shared/disruption/drain/occupants.js';
import { planWave } from '../../../shared/disruption/drain/wave.js';
import { SURGED_LABEL } from '../../../shared/model/controller.js';
import { parseCluster } from '../../../shared/model/parse/cluster.js';
import { recentEvictions } from '../../../shared/state/evictions.js';
import { chance } from '../../bench/chance.js';
import { aDeployment, aNode, aPod, aPodDisruptionBudget, clusterOf } from '../../support/objects.js';

const NOW_MS = Date.parse('2026-03-01T12:00:00Z');
const UNREADY = { phase: 'Running', conditions: [{ type: 'Ready', status: 'False' }] };

const OVER_QUOTA = { type: 'ReplicaFailure', status: 'True', message: 'pods "web" is forbidden: exceeded quota: team' };

const live = (...objects) => parseCluster(objects.flat().map((body) => ({ body })));

function aWeb(spec = {}, kind = 'Deployment') {
  const deployment = aDeployment();
  return { ...deployment, kind, spec: { ...deployment.spec, ...spec } };
}

function replicas(count: number, { hash = 'a1', ...options } = {}) {
  const owner = { kind: 'ReplicaSet', name: `web-${hash}` };
  const labels = { app: 'web', 'pod-template-hash': hash };
  return Array.from({ length: count }, (_, index) =>
    aPod({ name: `web-${hash}-${index}`, nodeName: 'n', owner, labels, ...options }),
  );
}

/** Evicts for as long as the rule allows. */
function evictable(cluster, evictions = []): number {
  const availability = new Availability(cluster, NOW_MS, evictions);
  return cluster.pods.filter((pod) => {
    const goes = pod.ready && availability.exitOf(pod).kind === 'Evict';
    if (goes) availability.spend(pod);
    return goes;
  }).length;
}

const exitOfFirst = (cluster) => new Availability(cluster, NOW_MS).exitOf(cluster.pods[0]);

describe('with no PodDisruptionBudget', () => {
  it.each([
    [10, undefined, 2],
    [3, undefined, 1],
    [20, 1, 1],
    [10, '50%', 5],
    [10, 0, 1],
    [4, '100%', 3],
  ])('of %i replicas with maxUnavailable %s, %i may go', (count, maxUnavailable, expected) => {
    const web = aWeb({ replicas: count, strategy: { rollingUpdate: { maxUnavailable } } });
    expect(evictable(live(web, replicas(count)))).toBe(expected);
  });

  it('replicas that are unready, missing or on a dead node use up the allowance', () => {
    const web = aWeb({ replicas: 16 });
    const unready = replicas(1, { hash: 'b2', status: UNREADY });
    const cutOff = replicas(1, { hash: 'c3', nodeName: 'dead' });
    const cluster = live(web, aNode({ name: 'dead', ready: false }), replicas(13), unready, cutOff);
    // One of the two is the pod on the dead node, which costs nothing.
    expect(evictable(cluster)).toBe(2);
  });

  it('a replica counts only once it has been Ready for minReadySeconds', () => {
    const lastTransitionTime = new Date(NOW_MS - 10_000).toISOString();
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True', lastTransitionTime }] };
    const pods = [...replicas(1), ...replicas(1, { hash: 'b2', status })];
    expect(exitOfFirst(live(aWeb({ replicas: 2, minReadySeconds: 30 }), pods)).kind).toBe('Wait');
    expect(exitOfFirst(live(aWeb({ replicas: 2, minReadySeconds: 5 }), pods)).kind).toBe('Evict');
  });

  it.each(['pod-template-hash', 'rollouts-pod-template-hash'])('ReplicaSets with %s are one workload', (label) => {
    const old = replicas(1, { labels: { [label]: 'a1' } });
    const crashing = replicas(1, { hash: 'b2', labels: { [label]: 'b2' }, status: UNREADY });
    expect(exitOfFirst(live(old, crashing))).toMatchObject({ kind: 'Wait', reason: { code: 'OnlyReadyReplica' } });
  });

  it('a StatefulSet, and a workload whose controller cannot be read, lose one pod at a time', () => {
    const owner = { kind: 'StatefulSet', name: 'web' };
    expect(evictable(live(aWeb({ replicas: 12 }, 'StatefulSet'), replicas(12, { owner })))).toBe(1);
    expect(evictable(live(replicas(12)))).toBe(1);
  });

  it("another move's evictions count before any snapshot shows them", () => {
    const evictions = [{ workload: 'default/Deployment/web', pods: ['default/web-a1-9'], replicas: 10, atMs: NOW_MS }];
    expect(evictable(live(aWeb({ replicas: 10 }), replicas(9)), evictions)).toBe(1);
    expect(evictable(live(replicas(9)), evictions)).toBe(0);
  });

  it('replicas that are not made again stay missed, though their controller cannot be read', () => {
    const evictions = [{ workload: 'default/Deployment/web', pods: [], replicas: 3, atMs: NOW_MS - 3_600_000 }];
    expect(evictable(live(replicas(2)), recentEvictions(evictions, NOW_MS))).toBe(0);
    const settled = (count: number) => new Availability(live(replicas(count)), NOW_MS).settled(evictions[0]).replicas;
    expect([settled(2), settled(3)]).toEqual([3, undefined]);
  });

  it("a rollout's extra pods are not missed afterwards", () => {
    const cluster = live(replicas(2, { hash: 'b2', status: UNREADY }), replicas(4));
    const availability = new Availability(cluster, NOW_MS);
    availability.spend(cluster.pods[0]);
    expect(evictable(live(replicas(4, { hash: 'c3' })), availability.evictions())).toBe(1);
  });

  it('a replica on a deleted Node stands in only for others like it', () => {
    const node = aNode({ name: 'deleted', metadata: { deletionTimestamp: '2026-03-01T11:00:00Z' } });
    const [reachable, skipped] = [replicas(1), replicas(1, { hash: 'b2', nodeName: 'deleted' })];
    expect(exitOfFirst(live(reachable, skipped, node)).kind).toBe('Wait');
    expect(exitOfFirst(live(skipped, reachable, node)).kind).toBe('Evict');
  });

  it('a replica is surged where only those on a deleted Node keep its workload at the floor', () => {
    const node = aNode({ name: 'deleted', metadata: { deletionTimestamp: '2026-03-01T11:00:00Z' } });
    const pods = [replicas(3), replicas(1, { hash: 'b2', nodeName: 'deleted' })];
    const kinds = [4, 5].map((desired) => exitOfFirst(live(aWeb({ replicas: desired }), ...pods, node)).kind);
    expect(kinds).toEqual(['Surge', 'Wait']);
  });

  it.each([
    ['n', 'Evict'],
    ['deleted', 'Wait'],
  ])('below the floor, a surged replica whose successor is on node %s has the exit %s', (nodeName, kind) => {
    const node = aNode({ name: 'deleted', metadata: { deletionTimestamp: '2026-03-01T11:00:00Z' } });
    const pods = [replicas(2), replicas(2, { hash: 'b2', nodeName: 'deleted' }), replicas(1, { hash: 'c3', nodeName })];
    const cluster = live(aWeb({ replicas: 4 }), ...pods, node);
    const aged = cluster.pods.map((pod, at) => ({ ...pod, createdAtMs: at }));
    aged[0].labels = { ...aged[0].labels, [SURGED_LABEL]: 'a1' };
    expect(exitOfFirst({ ...cluster, pods: aged }).kind).toBe(kind);
  });

  it.each([
    [-60_000, 10],
    [60_000, undefined],
  ])(
    'a smaller workload whose newest pod came %i ms after an eviction is remembered with %s replicas',
    (afterMs, size) => {
      const eviction = { workload: 'default/Deployment/web', pods: [], replicas: 10, atMs: NOW_MS - 600_000 };
      const cluster = live(replicas(5));
      const pods = cluster.pods.map((pod) => ({ ...pod, createdAtMs: eviction.atMs + afterMs }));
      expect(new Availability({ ...cluster, pods }, NOW_MS).settled(eviction).replicas).toBe(size);
    },
  );

  it('a drain does not count a Ready pod whose Node is gone', () => {
    const steps = (...nodes: string[]) => {
      const pods = [replicas(1), replicas(1, { hash: 'b2', nodeName: 'other' })];
      const cluster = live(...pods, ...nodes.map((name) => aNode({ name })));
      return planWave({ reason: 'Migrated', sources: [] }, cluster.pods.slice(0, 1), {
        ledger: {},
        cluster,
        nowMs: NOW_MS,
      }).steps;
    };
    expect([steps('n', 'other').length, steps('n').length]).toEqual([1, 0]);
  });

  it.each([
    ['Underutilized', {}, ['web-a1-0']],
    ['Drifted', {}, ['web-a1-0', 'small-0']],
    ['Drifted', { 'node/n': { times: 1 } }, ['web-a1-0']],
  ])('while a larger pod waits to leave, a drain for %s after the tries %j evicts %s', (reason, backoffs, expected) => {
    const small = [0, 1].map((index) =>
      aPod({ name: `small-${index}`, nodeName: 'n', cpu: '600m', owner: { kind: 'ReplicaSet', name: 'small' } }),
    );
    const cluster = live(aWeb({ replicas: 3 }), replicas(3, { cpu: '1' }), small, aNode({ name: 'n' }));
    const { steps } = planWave({ reason, sources: [{ node: 'n' }] }, cluster.pods, {
      ledger: { backoffs },
      cluster,
      nowMs: NOW_MS,
    });
    expect(steps.map(({ pod }) => pod.name)).toEqual(expected);
  });

  it.each([
    [0, []],
    [120, ['web-a1-0']],
  ])("%i s into a drain, beside another that moves a StatefulSet's larger pod, it evicts %j", (seconds, expected) => {
    const db = aPod({ name: 'db-0', nodeName: 'other', cpu: '1500m', owner: { kind: 'StatefulSet', name: 'db' } });
    const cluster = live(aWeb({ replicas: 3 }), replicas(3, { cpu: '1' }), db, aNode({ name: 'n' }));
    const move = { id: 'a', reason: 'Drifted', sources: [], drainStartedAtMs: NOW_MS - seconds * 1000 };
    const ledger = { moves: [move, { id: 'b', phase: 'Draining', sources: [{ node: 'other' }] }] };
    const { steps } = planWave(move, cluster.pods.slice(0, 3), { ledger, cluster, nowMs: NOW_MS });
    expect(steps.map(({ pod }) => pod.name)).toEqual(expected);
  });

  it('moves that share an old snapshot never take a workload below its floor together', () => {
    for (let seed = 1; seed <= 200; seed++) {
      const draw = chance(seed);
      const between = (low: number, high: number) => low + Math.floor(draw() * (high - low + 1));
      const [desired, maxUnavailable] = [between(2, 30), between(0, 12)];
      const ready = between(1, desired);
      const web = aWeb({ replicas: desired, strategy: { rollingUpdate: { maxUnavailable } } });
      const cluster = live(web, replicas(ready));
      const evictions = [];
      for (const move of [0, 1, 2]) {
        const availability = new Availability(cluster, NOW_MS, evictions);
        for (const pod of cluster.pods.filter((_, index) => index % 3 === move))
          if (availability.exitOf(pod).kind === 'Evict') availability.spend(pod);
        evictions.push(...availability.evictions());
      }
      const left = ready - evictions.flatMap(({ pods }) => pods).length;
      expect({ seed, left }).toEqual({
        seed,
        left: Math.min(ready, Math.max(1, desired - Math.max(1, maxUnavailable))),
      });
    }
  });
});

describe('with a PodDisruptionBudget', () => {
  const aBudget = (spec, status) => ({ ...aPodDisruptionBudget(spec), status });

  it('it governs, except that one replica stays', () => {
    const budget = aBudget({ maxUnavailable: '100%' }, { disruptionsAllowed: 10 });
    expect(evictable(live(aWeb({ replicas: 10 }), replicas(10), budget))).toBe(9);
  });

  it.each([
    [{ currentHealthy: 2, desiredHealthy: 2 }, undefined, 'Evict'],
    [{ currentHealthy: 1, desiredHealthy: 2 }, undefined, 'Wait'],
    [{ currentHealthy: 0, desiredHealthy: 0 }, undefined, 'Wait'],
    [{ currentHealthy: 1, desiredHealthy: 2 }, 'AlwaysAllow', 'Evict'],
  ])('an unready pod under %j and policy %s: %s', (status, unhealthyPodEvictionPolicy, kind) => {
    const budget = aBudget({ spec: { unhealthyPodEvictionPolicy } }, { disruptionsAllowed: 0, ...status });
    expect(exitOfFirst(live(replicas(1, { status: UNREADY }), budget)).kind).toBe(kind);
  });

  it.each([
    [{ minAvailable: 1 }, 1, 'Surge'],
    [{ minAvailable: 2 }, 2, 'Wait'],
    [{ maxUnavailable: 0 }, 1, 'Wait'],
    [{ minAvailable: '100%' }, 1, 'Wait'],
  ])('a single replica under %j', (spec, desiredHealthy, kind) => {
    const budget = aBudget(spec, { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy });
    expect(exitOfFirst(live(aWeb(), replicas(1), budget)).kind).toBe(kind);
  });
});

describe('a single replica', () => {
  const mounting = { spec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] } };
  const aClaim = (mode: string) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: 'data' },
    spec: { accessModes: [mode] },
  });
  const shunning = (topologyKey: string) => {
    const term = { topologyKey, labelSelector: { matchLabels: { app: 'web' } } };
    return { spec: { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } } };
  };

  it.each([
    ['by default', [aWeb(), replicas(1)]],
    ['with a shared volume', [aWeb(), replicas(1, mounting), aClaim('ReadWriteMany')]],
    ['that shuns its like by hostname', [aWeb(), replicas(1, shunning('kubernetes.io/hostname'))]],
  ])('surges %s', (_, objects) => {
    expect(exitOfFirst(live(...objects))).toEqual({ kind: 'Surge' });
  });

  it.each([
    [/Recreate/, [aWeb({ strategy: { type: 'Recreate' } }), replicas(1)]],
    [/maxSurge: 0/, [aWeb({ strategy: { rollingUpdate: { maxSurge: 0 } } }), replicas(1)]],
    [/StatefulSet/, [aWeb({}, 'StatefulSet'), replicas(1, { owner: { kind: 'StatefulSet', name: 'web' } })]],
    [/volume data/, [aWeb(), replicas(1, mounting), aClaim('ReadWriteOnce')]],
    [/zone/, [aWeb(), replicas(1, shunning('topology.kubernetes.io/zone'))]],
    [/rbac.yaml/, [replicas(1)]],
    [
      /ResourceQuota/,
      [{ ...aWeb(), status: { conditions: [OVER_QUOTA] } }, replicas(1, { labels: { 'joiner/surged': 'a1' } })],
    ],
    [/no Prometheus/, [replicas(1, { owner: { kind: 'Prometheus', name: 'main' } })]],
  ])('cannot surge: %s', (obstacle, objects) => {
    expect(exitOfFirst(live(...objects))).toEqual({ kind: 'Restart', obstacle: expect.stringMatching(obstacle) });
  });

  it('in files it surges without its Deployment, and goes by that if it is there', () => {
    const pods = replicas(1, { labels: {} });
    expect(exitOfFirst(clusterOf(...pods)).kind).toBe('Surge');
    expect(exitOfFirst(clusterOf(...pods, aWeb({ strategy: { type: 'Recreate' } }))).kind).toBe('Restart');
  });
});

it.each([
  [85, 1],
  [95, 0],
])('%i s after the 30 s of grace of a pod on a Ready node ran out, a drain waits for %i pods', (seconds, count) => {
  const cluster = live(replicas(1), aNode({ name: 'n' }));
  const pods = cluster.pods.map((pod) => ({ ...pod, deletionAtMs: NOW_MS - seconds * 1000 }));
  const move = { reason: 'Empty', sources: [{ node: 'n' }], workloads: [] };
  expect(occupantsOf(move, { ...cluster, pods }, NOW_MS).leaving).toHaveLength(count);
});
