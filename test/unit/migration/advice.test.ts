import { DISABLE_TAINT } from '../../../shared/model/taints.js';
import { checkTaints } from '../../../shared/scheduling/rules/taints.js';
import { aPod, clusterOf } from '../../support/objects.js';

const DEDICATED = { key: 'dedicated', value: 'db', effect: 'NoSchedule' } as const;
const [{ spec }] = clusterOf(aPod()).pods;

it.each([
  ['alone', [DISABLE_TAINT]],
  ['after a taint of its own', [DEDICATED, DISABLE_TAINT]],
])("advises no toleration for a NodePool that has a migration's taint %s", (_, taints) => {
  const { code, message } = checkTaints(spec, taints);

  expect([code, message]).toEqual(['Taint', expect.stringContaining('a migration has closed the NodePool')]);
  expect(message).not.toContain('tolerat');
});

it('advises a toleration for any other taint', () => {
  expect(checkTaints(spec, [DEDICATED]).message).toMatch(/dedicated=db:NoSchedule; add a toleration$/);
});
