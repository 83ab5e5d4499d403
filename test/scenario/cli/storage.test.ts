import { withStorage } from '../../../shared/reporting/repack/storage.js';
import { plan } from '../../../shared/scheduling/planner.js';
import { aPod } from '../../support/objects.js';
import { aClaim, inputOf, mounting } from '../../support/scheduling.js';

function planWith(...objects: object[]) {
  const input = inputOf([aPod({ spec: mounting('data') }), ...objects]);
  const remarks: string[] = [];
  return { ...plan({ ...input, cluster: withStorage(input.cluster, (remark) => remarks.push(remark)) }), remarks };
}

it.each([undefined, 'managed-csi', 'managed-csi-premium', 'azurefile-csi'])('places a claim of class %s', (name) => {
  expect(planWith(aClaim('data', { storageClassName: name }))).toMatchObject({ launch: [{}], remarks: [] });
});

it('does not place a claim of a class that AKS does not install', () => {
  expect(planWith(aClaim('data', { storageClassName: 'gp3' })).unschedulable).toHaveLength(1);
});

it('assumes a claim that is not in the input, and says so', () => {
  expect(planWith()).toMatchObject({ launch: [{}], remarks: [expect.stringContaining('default/data')] });
});
