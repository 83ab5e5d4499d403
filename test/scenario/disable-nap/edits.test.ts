import fc from 'fast-check';
import { patched } from '../../../emulator/kubernetes/api/patch.js';
import { type Edit, editPatch, original } from '../../../orchestrations/disable-nap/edits.js';
import { aNodePool } from '../../support/objects.js';

const GPU_TAINT = { key: 'gpu', value: 'yes', effect: 'NoSchedule' };

function edited(nodePool, edit: Edit) {
  const { annotations, spec } = editPatch(nodePool, edit) ?? {};
  return spec ? merge(nodePool, { metadata: { annotations }, spec }) : nodePool;
}
const merge = (object, patch) => patched(undefined, object, 'application/merge-patch+json', patch);

it('restores any NodePool as it was, however often it has been edited', () => {
  const nodePools = fc.record(
    {
      limits: fc.constantFrom({ cpu: 8 }, { cpu: '500m', memory: '1Gi' }, { cpu: 0 }, { nodes: 3 }),
      taints: fc.constantFrom([GPU_TAINT], [{ key: 'karpenter.azure.com/disable', effect: 'NoSchedule' }]),
      annotations: fc.constant({ team: 'shop' }),
      spec: fc.record({ replicas: fc.nat(2) }),
    },
    { requiredKeys: [] },
  );
  const edits = fc.array(fc.constantFrom<Edit>('limited', 'tainted'), { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(nodePools, edits, (options, all) => {
      const after = all.reduce(edited, aNodePool(options));
      expect(all.map((edit) => editPatch(after, edit)).filter(Boolean)).toEqual([]);
      expect(original(after)).toEqual(aNodePool(options));
    }),
    { seed: 1 },
  );
});

it('keeps what somebody else has changed since the edits', () => {
  const tainted = edited(aNodePool({ limits: { cpu: 8 } }), 'tainted');
  const taints = [...tainted.spec.template.spec.taints, GPU_TAINT];
  const changed = merge(tainted, { spec: { limits: { cpu: 16 }, template: { spec: { taints } } } });
  expect(original(changed)).toEqual(aNodePool({ limits: { cpu: 16 }, taints: [GPU_TAINT] }));
});

it('names the NodePool whose record of the edits is damaged', () => {
  const damaged = aNodePool({ annotations: { 'migration.joiner/undo': '{' } });
  expect(() => editPatch(damaged as never, 'limited')).toThrow(
    'NodePool default: the annotation migration.joiner/undo',
  );
});
