import { registerFacts } from './facts.js';
import { startRealRig } from './real-rig.js';
import { describeContract, WORLD } from './suite.js';

/** What a killed engine held stays hidden for five minutes by default. Only the test that kills it shortens that. */
const SHORT_VISIBILITY = { controlQueueVisibilityTimeout: '00:01:00', workItemQueueVisibilityTimeout: '00:01:00' };

describeContract({
  async start() {
    const rig = await startRealRig(WORLD, registerFacts);
    return Object.assign(rig, { beforeCrash: () => rig.engine.reconfigure(SHORT_VISIBILITY) });
  },
  during: (work) => work,
});
