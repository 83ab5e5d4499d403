import { microservices } from '../../support/microservices.js';
import { shrinkAndSettle } from '../../support/settling.js';

it('settles near a fresh plan when 70% of the pods go, and then evicts nothing for a day', async () => {
  const { hourlyCost, laterEvictions, pending } = await shrinkAndSettle(microservices(500, 1), 24);

  expect(hourlyCost.settled).toBeLessThanOrEqual(1.1 * hourlyCost.fresh);
  expect({ laterEvictions, pending }).toEqual({ laterEvictions: 0, pending: 0 });
}, 600_000);
