import { decideMoves } from '../../../shared/disruption/consolidation/moves.js';
import type { DisruptionInput } from '../../../shared/disruption/types.js';
import type { Problem } from '../../../shared/model/cluster.js';
import { LABEL } from '../../../shared/model/labels.js';
import { NOW_MS } from '../../support/disruption.js';
import { decide, HOUR, movesOf, node, PINNED, pod, pool, scene, staysOf } from '../../support/disruption-scene.js';
import { aPodDisruptionBudget } from '../../support/objects.js';

const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
const WEB = { labels: { app: 'web' } };
const roomy = node('roomy', 16, PINNED);
const fateOf = (objects: object[], fields?: Partial<DisruptionInput>) =>
  staysOf(decide([roomy, ...objects], fields)).a ?? 'moves';

describe('pods', () => {
  const startedHoursAgo = (hours: number, duration: string) => ({
    annotations: { 'karpenter.sh/do-not-disrupt': duration },
    status: { phase: 'Running', startTime: new Date(NOW_MS - hours * HOUR).toISOString() },
  });

  const runsOnce = (kind: string, restartPolicy: string) => ({ owner: { kind, name: 'etl' }, spec: { restartPolicy } });

  it.each([
    ['a plain pod', 'moves', {}],
    ['do-not-disrupt', 'DoNotDisrupt', PINNED],
    ['do-not-disrupt for 1h30m, after an hour', 'DoNotDisrupt', startedHoursAgo(1, '1h30m')],
    ['do-not-disrupt for 1.5h, after two hours', 'moves', startedHoursAgo(2, '1.5h')],
    ['do-not-disrupt: "false"', 'moves', startedHoursAgo(0, 'false')],
    ['do-not-disrupt on a finished pod', 'moves', { ...PINNED, status: { phase: 'Succeeded' } }],
    ['safe-to-evict: "false"', 'DoNotDisrupt', { annotations: { [SAFE_TO_EVICT]: 'false' } }],
    [
      'safe-to-evict: "false" on a daemon',
      'moves',
      { annotations: { [SAFE_TO_EVICT]: 'false' }, owner: { kind: 'DaemonSet', name: 'agent' } },
    ],
    ['a bare pod', 'BarePod', { owner: undefined }],
    ['a bare pod that is safe to evict', 'moves', { owner: undefined, annotations: { [SAFE_TO_EVICT]: 'true' } }],
    ['a running Job', 'RunningJob', { owner: { kind: 'Job', name: 'batch' } }],
    ["a workflow's step", 'RunningJob', runsOnce('Workflow', 'Never')],
    ['a Spark executor', 'RunningJob', runsOnce('Pod', 'Never')],
    ['a CI runner', 'RunningJob', runsOnce('EphemeralRunner', 'OnFailure')],
    ['a pod that tolerates every taint', 'ToleratesDrain', { tolerations: [{ operator: 'Exists' }] }],
  ])('a node with %s: %s', (_, fate, options) => {
    expect(fateOf([node('a'), pod('p', 'a', 1, options)])).toBe(fate);
  });

  it.each([
    ['joiner/move-bare-pods', undefined],
    ['joiner/move-jobs', { kind: 'Job', name: 'batch' }],
  ])('%s lets such a pod move', (key, owner) => {
    expect(fateOf([pool({ annotations: { [key]: 'true' } }), node('a'), pod('p', 'a', 1, { owner })])).toBe('moves');
  });
});

describe('PodDisruptionBudgets', () => {
  const notIn = { matchExpressions: [{ key: 'app', operator: 'NotIn', values: ['db'] }] };

  it.each([
    ['allows none', 'PodDisruptionBudget', { disruptionsAllowed: 0 }],
    ['allows one', 'moves', { disruptionsAllowed: 1 }],
    ['can never allow one', 'PodDisruptionBudget', { maxUnavailable: 0 }],
    ['selects every pod', 'PodDisruptionBudget', { disruptionsAllowed: 0, spec: { selector: {} } }],
    ['selects by NotIn', 'PodDisruptionBudget', { disruptionsAllowed: 0, spec: { selector: notIn } }],
    ['selects other pods', 'moves', { disruptionsAllowed: 0, labels: { app: 'web', tier: 'back' } }],
    ['is in another namespace', 'moves', { disruptionsAllowed: 0, namespace: 'other' }],
  ])('one that %s: %s', (_, fate, options) => {
    expect(fateOf([node('a'), pod('p', 'a', 1, WEB), aPodDisruptionBudget(options)])).toBe(fate);
  });

  it('names a pod under two of them, and both, though each allows an eviction', () => {
    const budgets = [
      aPodDisruptionBudget({ name: 'web', disruptionsAllowed: 5 }),
      aPodDisruptionBudget({ name: 'all', disruptionsAllowed: 5, spec: { selector: {} } }),
    ];
    const { stays } = decide([roomy, node('a'), pod('p', 'a', 1, WEB), ...budgets]);
    expect(stays.get('a')?.message).toContain('pod default/p is under PodDisruptionBudgets all and web');
  });
});

describe('objects that could not be read', () => {
  const withProblem = (problem: Pick<Problem, 'object' | 'nodeName'>) => {
    const input = scene([roomy, node('a'), pod('p', 'a'), node('empty')]);
    const problems: Problem[] = [{ severity: 'error', field: 'spec', message: 'is wrong', ...problem }];
    const { roomy: _, ...stays } = staysOf(decideMoves({ ...input, cluster: { ...input.cluster, problems } }));
    return stays;
  };

  it('keeps the node of such a pod, though it looks empty', () => {
    expect(withProblem({ object: { kind: 'Pod', name: 'odd' }, nodeName: 'empty' })).toEqual({ empty: 'Unreadable' });
  });

  it.each([
    ['default', { a: 'Unreadable' }],
    ['other', {}],
  ])('keeps the nodes with pods in the namespace of such a PodDisruptionBudget (%s)', (namespace, stays) => {
    expect(withProblem({ object: { kind: 'PodDisruptionBudget', name: 'odd', namespace } })).toEqual(stays);
  });
});

describe('nodes', () => {
  const deleted = { deletionTimestamp: new Date(NOW_MS).toISOString() };
  const disabled = { 'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true' };
  const policy = (disruption: object) => ({ objects: [pool({ disruption })] });
  const quietFor = (hours: number) => ({
    ...policy({ consolidateAfter: '1h' }),
    fields: { quietSinceMs: new Map([['a', NOW_MS - hours * HOUR]]) },
  });
  type Case = { options?: Parameters<typeof node>[2]; objects?: object[]; fields?: Partial<DisruptionInput> };

  it.each<[string, string, string, Case]>([
    ['do-not-disrupt', 'DoNotDisrupt', 'DoNotDisrupt', { options: PINNED }],
    ['scale-down-disabled', 'DoNotDisrupt', 'DoNotDisrupt', { options: { annotations: disabled } }],
    ['not Ready', 'NotReady', 'NotReady', { options: { ready: false } }],
    ['cordoned', 'Cordoned', 'moves', { options: { spec: { unschedulable: true } } }],
    ['deleted', 'Leaving', 'Leaving', { options: { metadata: deleted } }],
    ['in a move', 'Leaving', 'Leaving', { fields: { leaving: new Set(['a']) } }],
    ['held', 'Resting', 'Resting', { fields: { holds: new Map([['a', { code: 'Resting', message: '' }]]) } }],
    ['no NodePool', 'NodePoolGone', 'moves', { options: { labels: { [LABEL.nodePool]: 'gone' } } }],
    ['no AKSNodeClass', 'NodePoolGone', 'moves', { objects: [pool({ nodeClass: 'gone' })] }],
    ['WhenEmpty', 'NotEmpty', 'moves', policy({ consolidationPolicy: 'WhenEmpty', consolidateAfter: '0s' })],
    ['Never', 'ConsolidationOff', 'ConsolidationOff', policy({ consolidateAfter: 'Never' })],
    ['within consolidateAfter', 'ConsolidateAfter', 'ConsolidateAfter', quietFor(0.9)],
    ['past consolidateAfter', 'moves', 'moves', quietFor(1)],
  ])('%s: %s with a pod, %s when empty', (_, busy, empty, { options, objects = [], fields }) => {
    expect(fateOf([node('a', 4, options), pod('p', 'a'), ...objects], fields)).toBe(busy);
    expect(fateOf([node('a', 4, options), ...objects], fields)).toBe(empty);
  });

  it("uses the room of a node that is not Joiner's, and neither removes nor reports it", () => {
    const decision = decide([node('a'), pod('p', 'a'), node('theirs')], { managed: new Set(['a']) });
    expect(movesOf(decision)).toEqual(['Underutilized a']);
    expect(decision.stays.size).toBe(0);
  });
});
