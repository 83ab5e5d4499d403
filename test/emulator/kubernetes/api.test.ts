import fc from 'fast-check';
import { amountOf } from '../../../emulator/kubernetes/state/resources.js';
import { aBudget, aDeployment, aPod, aWorld, MERGE, PODS } from './support.js';

const names = (list) => list.body.items.map((item) => item.metadata.name);

describe('reading', () => {
  it('refuses a request with no bearer token', async () => {
    const request = { method: 'GET', url: new URL('https://127.0.0.1/version'), headers: {}, body: '' };
    expect((await aWorld().cluster.handle(request)).status).toBe(401);
  });

  it('names the kind on an object but not on list items', async () => {
    const { cluster, call } = aWorld();
    cluster.apply(aPod('a'));
    expect((await call('GET', `${PODS}/a`)).body).toMatchObject({ kind: 'Pod', apiVersion: 'v1' });
    const { body } = await call('GET', PODS);
    expect(body.kind).toBe('PodList');
    expect(Object.keys(body.items[0]).sort()).toEqual(['metadata', 'spec', 'status']);
    expect((await call('GET', `${PODS}/b`)).body).toMatchObject({ kind: 'Status', reason: 'NotFound', code: 404 });
    expect((await call('GET', '/api/v1/namespaces/default/status')).body.status.phase).toBe('Active');
  });

  it.each([
    ['labelSelector=app in (a,b),app!=a', ['b']],
    ['labelSelector=!app', ['c']],
    ['fieldSelector=spec.nodeName=', ['a', 'c']],
    ['fieldSelector=spec.nodeName!=,status.phase!=Failed', ['b']],
  ])('selects by %s', async (query, expected) => {
    const { cluster, call } = aWorld();
    cluster.apply(aPod('a'), aPod('b', { nodeName: 'n' }), aPod('c', { labels: {} }));
    expect(names(await call('GET', `/api/v1/pods?${query}`))).toEqual(expected);
  });

  it.each(['fieldSelector=spec.priority=1', 'labelSelector=a b', 'continue=nonsense', 'limit=x'])(
    'refuses %s',
    async (query) => {
      expect((await aWorld().call('GET', `${PODS}?${query}`)).status).toBe(400);
    },
  );

  it('pages through one snapshot until its token expires', async () => {
    const { cluster, call, seconds } = aWorld();
    cluster.apply(aPod('a'), aPod('b'), aPod('c'));
    const first = await call('GET', `${PODS}?limit=2`);
    cluster.delete('Pod', 'c');
    const next = `${PODS}?limit=2&continue=${first.body.metadata.continue}`;
    const second = await call('GET', next);
    expect([names(first), names(second), second.body.metadata.continue]).toEqual([['a', 'b'], ['c'], undefined]);
    await seconds(301);
    expect((await call('GET', next)).body).toMatchObject({ code: 410, reason: 'Expired' });
  });

  it('reads a quantity alike in every spelling', () => {
    const property = fc.property(fc.nat(1_000_000), (n) => {
      expect([amountOf('cpu', `${n}m`), amountOf('cpu', String(n / 1000))]).toEqual([n, n]);
      expect([amountOf('memory', `${n}Mi`), amountOf('memory', `${n}k`)]).toEqual([n * 2 ** 20, n * 1000]);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('writing', () => {
  it('copies limits into missing requests and adds the default tolerations', () => {
    const { cluster } = aWorld();
    cluster.apply(aPod('a', { limits: { 'nvidia.com/gpu': 1 }, priorityClassName: 'system-node-critical' }));
    const { spec } = cluster.get('Pod', 'a');
    expect(spec.containers[0].resources.requests['nvidia.com/gpu']).toBe('1');
    expect(spec.tolerations.map((toleration) => toleration.tolerationSeconds)).toEqual([300, 300]);
    expect(spec.priority).toBe(2_000_001_000);
  });

  it('names the field of a bad quantity', async () => {
    const { body } = await aWorld().call('POST', PODS, aPod('a', { cpu: 'lots' }));
    expect(body).toMatchObject({ code: 422, message: expect.stringContaining('resources.requests.cpu') });
  });

  it('applies again by dropping what the last manifest had and keeping what others wrote', async () => {
    const { cluster, call } = aWorld();
    cluster.apply(aPod('a', { labels: { old: '1' } }));
    await call('PATCH', `${PODS}/a`, { metadata: { labels: { other: '1' } } }, MERGE);
    cluster.apply(aPod('a', { labels: { new: '1' } }));
    expect(cluster.get('Pod', 'a').metadata.labels).toEqual({ other: '1', new: '1' });
  });

  it('refuses a patch that replaces the whole object with nothing', async () => {
    const { cluster, call } = aWorld();
    cluster.apply(aPod('a'));
    const patch = [{ op: 'replace', path: '', value: null }];
    expect((await call('PATCH', `${PODS}/a`, patch, 'application/json-patch+json')).status).toBe(400);
  });

  it('refuses stale versions, wrong uids and failed tests', async () => {
    const { cluster, call, seconds } = aWorld();
    cluster.apply(aPod('a'));
    const stale = cluster.get('Pod', 'a');
    await seconds(1);
    const { resourceVersion } = stale.metadata;
    const test = [{ op: 'test', path: '/metadata/resourceVersion', value: resourceVersion }];
    expect((await call('PUT', `${PODS}/a`, stale)).status).toBe(409);
    expect((await call('PATCH', `${PODS}/a`, { metadata: { resourceVersion } }, MERGE)).status).toBe(409);
    expect((await call('PATCH', `${PODS}/a`, test, 'application/json-patch+json')).status).toBe(422);
    expect((await call('DELETE', `${PODS}/a`, { preconditions: { uid: 'other' } })).status).toBe(409);
    expect((await call('POST', PODS, aPod('a'))).body.reason).toBe('AlreadyExists');
  });

  it('holds a deleted node until its finalizer is released', async () => {
    const { cluster, call, addNode } = aWorld();
    addNode('n');
    const finalize = (finalizers) => call('PATCH', '/api/v1/nodes/n', { metadata: { finalizers } }, MERGE);
    await finalize(['joiner/termination']);
    cluster.delete('Node', 'n');
    expect(cluster.get('Node', 'n').metadata.deletionTimestamp).toBe('2026-01-05T00:00:00Z');
    expect((await finalize(['joiner/termination', 'late'])).status).toBe(422);
    await finalize([]);
    expect(cluster.get('Node', 'n')).toBeUndefined();
  });

  it("keeps a pool's labels and taints on its nodes, and leaves other marks free", async () => {
    const { call, addNode } = aWorld();
    const own = { key: 'team', value: 'ml', effect: 'NoSchedule' };
    addNode('n', { labels: { team: 'ml' }, taints: [own] });
    const patch = async (body) => (await call('PATCH', '/api/v1/nodes/n', body, MERGE)).body.message;
    expect(await patch({ metadata: { labels: { team: 'web' } } })).toContain(
      'Label update/add request "team:web" refused',
    );
    expect(await patch({ spec: { taints: [] } })).toContain('Taint delete request');
    expect(await patch({ spec: { taints: [own, { key: 'joiner/placing', effect: 'NoSchedule' }] } })).toBeUndefined();
    expect(await patch({ spec: { taints: [own] } })).toBeUndefined();
  });

  it('finds events by source and object, checks their namespace and time, and drops them after an hour', async () => {
    const { call, seconds } = aWorld();
    const post = async (namespace, fields) => {
      const event = { metadata: { generateName: 'e-' }, involvedObject: { kind: 'Node', name: 'n' }, ...fields };
      return (await call('POST', `/api/v1/namespaces/${namespace}/events`, event)).status;
    };
    expect(await post('kube-system', {})).toBe(422);
    expect(await post('default', { eventTime: '2026-01-05T00:00:00.000Z' })).toBe(400);
    for (const fields of [{ source: { component: 'karpenter' } }, { reportingComponent: 'karpenter' }, {}])
      await post('default', fields);
    const found = async () => names(await call('GET', '/api/v1/events?fieldSelector=source=karpenter'));
    expect(await found()).toHaveLength(2);
    const about = async (name) => names(await call('GET', `/api/v1/events?fieldSelector=involvedObject.name=${name}`));
    expect([(await about('n')).length, await about('other')]).toEqual([3, []]);
    await seconds(3600);
    expect(await found()).toEqual([]);
  });

  it('serves a custom resource in all its versions once its CRD is installed', async () => {
    const { cluster, call } = aWorld();
    const path = '/apis/example.com/v1/widgets';
    expect((await call('GET', path)).status).toBe(404);
    const spec = {
      type: 'object',
      properties: { size: { type: 'integer' }, colour: { type: 'string', default: 'red' } },
    };
    const schema = {
      openAPIV3Schema: { properties: { spec, status: { 'x-kubernetes-preserve-unknown-fields': true } } },
    };
    const versions = ['v1', 'v1beta1'].map((name) => ({
      name,
      served: true,
      storage: name === 'v1',
      schema,
      subresources: { status: {} },
    }));
    cluster.apply({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'widgets.example.com' },
      spec: { group: 'example.com', scope: 'Cluster', names: { kind: 'Widget', plural: 'widgets' }, versions },
    });
    const created = await call('POST', path, {
      metadata: { name: 'w' },
      spec: { size: 1, typo: 2 },
      status: { ok: 1 },
    });
    expect([created.body.spec, created.body.status]).toEqual([{ size: 1, colour: 'red' }, undefined]);
    const both = { spec: { size: 2 }, status: { ok: 2 } };
    expect((await call('PATCH', `${path}/w/status`, both, MERGE)).body).toMatchObject({
      metadata: { generation: 1 },
      spec: { size: 1 },
      status: { ok: 2 },
    });
    expect((await call('PATCH', `${path}/w`, both, MERGE)).body.metadata.generation).toBe(2);
    expect((await call('PATCH', `${path}/w`, both, 'application/strategic-merge-patch+json')).status).toBe(415);
    expect((await call('GET', '/apis/example.com/v1beta1/widgets')).body.items).toMatchObject([
      { apiVersion: 'example.com/v1beta1', kind: 'Widget' },
    ]);
  });

  it('binds without checking the fit, but not a bound pod, a gated one or a wrong uid', async () => {
    const { cluster, bind } = aWorld();
    cluster.apply(aPod('a'), aPod('gated', { schedulingGates: [{ name: 'queue' }] }));
    const answers = [
      await bind('a', 'n', 'other'),
      await bind('a', 'n'),
      await bind('a', 'n'),
      await bind('gated', 'n'),
    ];
    expect(answers.map(({ status }) => status)).toEqual([409, 201, 409, 409]);
  });
});

describe('eviction', () => {
  async function threeReplicas(...budgets) {
    const world = aWorld();
    world.addNode('n');
    world.cluster.apply(aDeployment('web', 3), ...budgets);
    await world.seconds(5);
    return { ...world, pods: world.running().map((pod) => pod.metadata.name) };
  }

  it.each([{ maxUnavailable: 1 }, { minAvailable: 2 }, { minAvailable: '50%' }])(
    'lets one pod go at a time under %j',
    async (spec) => {
      const { cluster, evict, pods, seconds } = await threeReplicas(aBudget('b', 'web', spec));
      expect(cluster.get('PodDisruptionBudget', 'b').status).toMatchObject({ expectedPods: 3, disruptionsAllowed: 1 });
      expect((await evict(pods[1], {}, '?dryRun=All')).status).toBe(201);
      expect((await evict(pods[0])).status).toBe(201);
      const refused = await evict(pods[1], { dryRun: ['All'] });
      expect([refused.status, refused.body.details.causes[0].reason, refused.headers['retry-after']]).toEqual([
        429,
        'DisruptionBudget',
        undefined,
      ]);
      await seconds(5);
      expect((await evict(pods[0])).status).toBe(404);
      expect((await evict(pods[1], { preconditions: { uid: 'other' } })).status).toBe(409);
      expect((await evict(pods[1])).status).toBe(201);
      expect(cluster.evictions().map(({ pod, node }) => [pod, node])).toEqual(
        [0, 1].map((i) => [`default/${pods[i]}`, 'n']),
      );
    },
  );

  it('fails for a pod under two budgets', async () => {
    const { evict, pods } = await threeReplicas(...['a', 'b'].map((name) => aBudget(name, 'web', { minAvailable: 0 })));
    expect((await evict(pods[0])).status).toBe(500);
  });

  it.each([
    ['a pending pod', { cpu: '64' }, undefined, 201],
    ['an unready pod', {}, undefined, 429],
    ['an unready pod under AlwaysAllow', {}, 'AlwaysAllow', 201],
  ])('treats %s of a broken budget as Kubernetes does', async (_, spec, unhealthyPodEvictionPolicy, status) => {
    const { cluster, addNode, evict, seconds } = aWorld();
    addNode('n');
    const annotations = { 'emulator.joiner/never-ready': 'true' };
    cluster.apply(
      aPod('a', { annotations, ...spec }),
      aBudget('b', 'a', { minAvailable: 1, unhealthyPodEvictionPolicy }),
    );
    await seconds(5);
    expect((await evict('a')).status).toBe(status);
  });
});

describe('faults', () => {
  it.each([
    ['conflictRate', /409/],
    ['throttleRate', /429/],
    ['serverErrorRate', /50[03]/],
  ])('%s refuses a write before it is applied', async (rate, status) => {
    const { cluster, call } = aWorld();
    cluster.apply(aPod('a'));
    cluster.faults[rate] = 1;
    expect(String((await call('PATCH', `${PODS}/a`, { metadata: { labels: null } }, MERGE)).status)).toMatch(status);
    expect(cluster.get('Pod', 'a').metadata.labels).toEqual({ app: 'a' });
  });

  it('applies a write whose reply is lost, and none while unreachable', async () => {
    const { cluster, call } = aWorld();
    cluster.faults.lostReplyRate = 1;
    await expect(call('POST', PODS, aPod('a'))).rejects.toMatchObject({ code: 'ECONNRESET' });
    cluster.faults.unreachable = true;
    await expect(call('POST', PODS, aPod('b'))).rejects.toMatchObject({ code: 'ECONNREFUSED' });
    expect(cluster.list('Pod').map((pod) => pod.metadata.name)).toEqual(['a']);
  });
});
