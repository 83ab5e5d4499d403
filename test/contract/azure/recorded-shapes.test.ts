import { beforeAll, expect, it } from '@jest/globals';
import { PREVIEW_API_VERSION } from '../../../shared/azure/preview.js';
import { all, createRig, DEMO, MINUTE } from '../../emulator/azure/rig.js';
import { describeRecorded, kindOf, RECORDED } from './recordings.js';

/** Fields of the emulator's that no recording has. They follow the API's specification. */
const UNRECORDED = {
  cluster: ['.properties.enableNodeHardening: boolean', '.tags: object'],
  'scale set': ['.scaleSetEvictionPolicy: string', '.scaleSetPriority: string', '.spotMaxPrice: number'],
  'single VMs': [': array', '[].maxCount: number', '[].minCount: number', '[].size: string', '[]: object'].map(
    (field) => `.virtualMachinesProfile.scale.autoscale${field}`,
  ),
  machine: ['.zones: array', '.zones[]: string'],
  snapshot: ['.properties.enableFIPS: boolean', '.systemData.createdAt: string', '.systemData: object'],
};

/** Maps whose keys are the user's. */
const FREE_KEYS = /\.(tags|nodeLabels|addonProfiles)$/;

/** Each field as `path: type`. A null says nothing of a type. */
function fieldsOf(value: unknown, path = ''): string[] {
  if (value === null) return [];
  if (Array.isArray(value)) return [`${path}: array`, ...value.flatMap((item) => fieldsOf(item, `${path}[]`))];
  if (typeof value !== 'object' || FREE_KEYS.test(path)) return [`${path}: ${typeof value}`];
  return [`${path}: object`, ...Object.entries(value).flatMap(([key, part]) => fieldsOf(part, `${path}.${key}`))];
}

/** The things that a reply describes. A pool is the same thing alone, in a list and in its cluster. */
function subjectsOf({ kind, status, body }): [subject: string, value: object][] {
  const asPool = (properties) => [properties.type === 'VirtualMachines' ? 'single VMs' : 'scale set', properties];
  if (status >= 300) return [[body.error ? 'wrapped error' : 'flat error', body]];
  if (kind === 'pools' || kind === 'machines')
    return body.value.flatMap((item) => subjectsOf({ kind: kind.slice(0, -1), status, body: item }));
  if (kind === 'pool') return [[kind, { ...body, properties: {} }], asPool(body.properties)];
  if (kind !== 'cluster') return [[kind, body]];
  const { agentPoolProfiles = [], ...properties } = body.properties;
  return [[kind, { ...body, properties }], ...agentPoolProfiles.map(({ name: _name, ...profile }) => asPool(profile))];
}

const shapesOf = (replies, subject: string) =>
  replies.flatMap(subjectsOf).flatMap(([each, value]) => (each === subject ? [fieldsOf(value)] : []));

/** What the emulator answers over a pool's life, at the stable and the preview version. */
async function emulatedReplies() {
  const replies = [];
  for (const options of [{ nap: true, virtualMachinesPool: true }, { virtualMachinesPool: 'autoscaled' }]) {
    const rig = createRig(options);
    let apiVersion: string | undefined;
    rig.aks.pipeline.addPolicy({
      name: 'record',
      async sendRequest(request, next) {
        const url = new URL(request.url);
        if (apiVersion) url.searchParams.set('api-version', apiVersion);
        const response = await next(Object.assign(request, { url: url.href }));
        const { status, bodyAsText } = response;
        if (bodyAsText) replies.push({ kind: kindOf(url.pathname), status, body: JSON.parse(bodyAsText) });
        return response;
      },
    });
    const { agentPools, managedClusters, snapshots } = rig.aks;
    const settings = {
      availabilityZones: ['1'],
      nodeLabels: { a: 'b' },
      nodeTaints: ['a=b:NoSchedule'],
      tags: { a: 'b' },
    };
    const { poller } = await rig.put(settings);
    await poller.poll();
    await rig.clock.advance(5 * MINUTE);
    await poller.poll();
    await agentPools.getUpgradeProfile(...DEMO, 'work');
    await rig.machines();
    const creationData = { sourceResourceId: `${rig.cluster.profile.resourceId}/agentPools/work` };
    await snapshots.createOrUpdate(DEMO[0], 'kept', { location: 'eastus', tags: { a: 'b' }, creationData });
    await rig.put({ scaleSetPriority: 'Spot', spotMaxPrice: 0.5 }, {}, 'spot');
    const growth = await rig.change({ count: 2 });
    await agentPools.abortLatestOperation(...DEMO, 'work').submitted();
    await rig.clock.advance(5 * MINUTE);
    // Refusals are what these are for, and the SDK fails on the preview's shapes.
    await Promise.allSettled([
      growth.poller.poll(),
      rig.get('none'),
      rig.put({ nodeTaints: ['a'] }, {}, 'wrong'),
      managedClusters.get(DEMO[0], 'none'),
    ]);
    for (apiVersion of [undefined, PREVIEW_API_VERSION])
      await Promise.allSettled([managedClusters.get(...DEMO), all(agentPools.list(...DEMO))]);
  }
  return replies;
}

const SUBJECTS = [
  'cluster',
  'pool',
  'scale set',
  'single VMs',
  'machine',
  'upgradeProfile',
  'snapshot',
  'operation',
  'flat error',
  'wrapped error',
];

describeRecorded("the emulator's replies, beside real AKS's", () => {
  let emulated: object[];
  beforeAll(async () => {
    emulated = await emulatedReplies();
  });

  it.each(SUBJECTS)('%s has no field that AKS lacks, or types otherwise', (subject) => {
    const real = new Set(shapesOf(RECORDED, subject).flat());
    const own = new Set(shapesOf(emulated, subject).flat());
    expect(own.size).toBeGreaterThan(0);
    expect([...own].filter((field) => !real.has(field)).sort()).toEqual(UNRECORDED[subject] ?? []);
  });

  it.each(SUBJECTS)('%s has every field that AKS always sends', (subject) => {
    const [first, ...others] = shapesOf(RECORDED, subject);
    const always = first.filter((field) => others.every((fields) => fields.includes(field)));
    const missing = shapesOf(emulated, subject).flatMap((fields) => always.filter((field) => !fields.includes(field)));
    expect([...new Set(missing)].sort()).toEqual([]);
  });
});
