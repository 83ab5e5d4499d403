import { aScene } from '../../support/scene.js';
import { appTargets } from './app.js';
import { fuzz } from './target.js';

it('takes damaged requests, events and queue messages without an unplanned failure', async () => {
  const { world } = await aScene();
  for (const each of appTargets(world)) await fuzz(each);
});
